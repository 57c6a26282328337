"""The recurrent taggers take as input a pretrained vector for each word, a learned one, and its characters."""

import json
import zlib
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor, nn

from weaksup.errors import WeaksupError, quoted
from weaksup.formats.readers import read_lines
from weaksup.inference.subwords import SubwordTokenizer
from weaksup.model_files import ENCODER_FOLDER, WEIGHTS_FILE
from weaksup.taggers.dropout import ByteDropout
from weaksup.taggers.idcnn import LEARNED_ROWS, WIDTH, reduced_embeddings_of
from weaksup.taggers.network import best_device
from weaksup.taggers.neural import NeuralTagger
from weaksup.taggers.packing import Packing
from weaksup.tokenized import memoize, to_offsets
from weaksup.tokens import fold

CHARACTER_ROWS = 1021
CHARACTER_WIDTH = 25
MAX_WORD_CHARACTERS = 20
# How often a word's learned vector is dropped in training, since an unseen word has none.
WORD_DROPOUT = 0.3
MAX_VECTORS = 200_000
_WORDS_FILE = "words.json"

_learned_row = memoize(lambda word: zlib.crc32(fold(word).encode(errors="replace")) % LEARNED_ROWS)


class WordInputs(nn.Module):
    """`rows` finds a word in `pretrained`: an encoder's tokenizer, or a list of the words in rows 1 onwards."""

    pretrained: Tensor

    def __init__(self, rows: SubwordTokenizer | list[str], pretrained: Tensor, *, characters: bool) -> None:
        super().__init__()
        self.rows = rows
        self._row_of = {} if isinstance(rows, SubwordTokenizer) else {word: row for row, word in enumerate(rows, 1)}
        self.register_buffer("pretrained", pretrained)
        self.learned = nn.Parameter(torch.zeros(LEARNED_ROWS, pretrained.size(1)))
        self.letters = nn.Embedding(CHARACTER_ROWS, CHARACTER_WIDTH) if characters else None
        self.spelling = nn.LSTM(CHARACTER_WIDTH, CHARACTER_WIDTH, bidirectional=True) if characters else None
        self.width = pretrained.size(1) + 2 * CHARACTER_WIDTH * characters

    def forward(self, words: Sequence[str]) -> Tensor:
        learned = self.learned[np.fromiter(map(_learned_row, words), np.int64, len(words))]
        learned = learned * nn.functional.dropout(learned.new_ones(len(words), 1), WORD_DROPOUT, self.training)
        if isinstance(self.rows, SubwordTokenizer):
            pretrained = self.pretrained[self.rows.ends(words).astype(np.int64)].sum(1)
        else:
            pretrained = self.pretrained[[self._row_of.get(fold(word), 0) for word in words]]
        if self.letters is None or self.spelling is None:
            return pretrained + learned
        index_of: dict[str, int] = {}
        word_indices = [index_of.setdefault(word[:MAX_WORD_CHARACTERS] or " ", len(index_of)) for word in words]
        codes = torch.tensor([ord(letter) % CHARACTER_ROWS for letter in "".join(index_of)], device=learned.device)
        offsets = to_offsets(list(map(len, index_of)))
        states = Packing(offsets).run(self.spelling, self.letters(codes))
        char_vectors = torch.cat([states[offsets[1:] - 1, :CHARACTER_WIDTH], states[offsets[:-1], CHARACTER_WIDTH:]], 1)
        return torch.cat([pretrained + learned, char_vectors[word_indices]], 1)


class WordTagger(NeuralTagger):
    """This is a small network on `WordInputs`. Little of it is pretrained, so it trains longer, and in float32."""

    learning_rate = 4e-3
    step_multiplier = 4
    supports_half_precision = False

    def __init__(self, labels: Sequence[str], inputs: WordInputs, width: int, **options: Any) -> None:
        super().__init__(labels, width, **options)
        self.inputs = inputs
        self.dropout = ByteDropout(0.4)

    @classmethod
    def create(cls, labels: Sequence[str], *, encoder: str, vectors: str = "encoder", **options: Any) -> Self:
        if vectors == "encoder":
            table: tuple[SubwordTokenizer | list[str], Tensor] = reduced_embeddings_of(encoder)
        else:
            table = ([], torch.zeros(1, WIDTH)) if vectors == "learned" else _read_vectors(vectors)
        return cls(labels, WordInputs(*table, characters=options.get("characters", True)), **options).to(best_device())

    @classmethod
    def _from_config(cls, folder: Path, labels: Sequence[str], **options: Any) -> Self:
        path = folder / _WORDS_FILE
        rows = json.loads(path.read_bytes()) if path.exists() else SubwordTokenizer.load(folder / ENCODER_FOLDER)
        with safe_open(folder / WEIGHTS_FILE, "pt") as file:
            pretrained = file.get_tensor("inputs.pretrained")
        return cls(labels, WordInputs(rows, pretrained, characters=options.get("characters", True)), **options)

    def _save_config(self, folder: Path) -> None:
        if isinstance(self.inputs.rows, SubwordTokenizer):
            self.inputs.rows.save(folder / ENCODER_FOLDER)
        else:
            (folder / _WORDS_FILE).write_text(json.dumps(self.inputs.rows))

    @property
    def input_width(self) -> int:
        return self.inputs.width

    def _embed(self, words: Sequence[str], added: Tensor | None) -> Tensor:
        embedded: Tensor = self.dropout(self.inputs(words) if added is None else self.inputs(words) + added)
        return embedded


def _read_vectors(path: str) -> tuple[list[str], Tensor]:
    """Read the text format of word2vec, GloVe and fastText: a word and its numbers on each line."""
    vectors: dict[str, np.ndarray] = {}
    width = 0
    for number, line in enumerate(islice(read_lines(path), MAX_VECTORS), 1):
        cells = line.split()
        if not cells or (number == 1 and len(cells) == 2 and all(map(str.isdecimal, cells))):  # the count and width
            continue
        width = width or len(cells) - 1
        try:
            vector = np.array(cells[-width:], np.float32).reshape(width)
        except ValueError:
            vector = np.array(np.nan)
        if not np.isfinite(vector).all():
            raise WeaksupError(
                "{path}, line {number}: expected a word and its numbers, not {line}.",
                path=path,
                number=number,
                line=quoted(line),
            )
        vectors.setdefault(fold(" ".join(cells[:-width])), vector)
    if not vectors:
        raise WeaksupError("{path} holds no word vectors.", path=path)
    table = torch.from_numpy(np.stack([np.zeros(width, np.float32), *vectors.values()]))
    return list(vectors), nn.functional.normalize(table, dim=1) * width**0.5
