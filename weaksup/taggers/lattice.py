"""This is the Lattice-LSTM of Zhang and Yang 2018, batched. It saves its lexicon of entries and click-log phrases."""

import heapq
import json
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from weaksup.dictionary.automaton import Automaton
from weaksup.taggers.base import StageRunner
from weaksup.taggers.crf_tagger import CrfTagger
from weaksup.taggers.examples import TrainingData
from weaksup.taggers.packing import Packing
from weaksup.taggers.words import WordInputs, WordTagger
from weaksup.tokenized import IntArray, to_offsets
from weaksup.tokens import fold

HIDDEN = 100
MAX_WORD_LENGTH = 12
MAX_ENTRIES = 200_000
# Gold's names are in the lexicon more often than new queries' are.
LEXICON_DROPOUT = 0.3
_LEXICON_FILE = "lexicon.json"

# For each text, the weight of each of its features: its types, and its click distribution over fields.
Lexicon = Mapping[str, Mapping[str, float]]


class LatticeTagger(WordTagger, CrfTagger):
    name = "lattice"

    def __init__(self, labels: Sequence[str], inputs: WordInputs, **options: Any) -> None:
        super().__init__(labels, inputs, 2 * HIDDEN, **options)
        self.lengths = nn.Embedding(MAX_WORD_LENGTH + 1, inputs.width)
        self.directions = nn.ModuleList(_Direction(inputs.width) for _ in range(2))
        self._set_lexicon({})

    def prepare(self, data: TrainingData, trainer: StageRunner) -> None:
        lexicon: dict[str, dict[str, float]] = {}
        for entry in heapq.nlargest(MAX_ENTRIES, data.entries, key=lambda entry: entry.frequency):
            lexicon.setdefault(fold(entry.text), {})[f"type {entry.type}"] = 1
        for text, shares in data.clicked.items():
            lexicon.setdefault(fold(text), {}).update({f"field {name}": share for name, share in shares.items()})
        self._set_lexicon(lexicon)

    def _set_lexicon(self, lexicon: Lexicon) -> None:
        names = sorted({name for features in lexicon.values() for name in features})
        rows = [[features.get(name, 0) for name in names] for features in lexicon.values()]
        self._lexicon, self._automaton = lexicon, Automaton(list(lexicon))
        self._features = np.array(rows, np.float32).reshape(len(lexicon), len(names))
        self.features = nn.Parameter(torch.randn(len(names), self.inputs.width, device=self.device))

    @classmethod
    def _from_config(cls, folder: Path, labels: Sequence[str], **options: Any) -> Self:
        tagger = super()._from_config(folder, labels, **options)
        tagger._set_lexicon(json.loads((folder / _LEXICON_FILE).read_bytes()))
        return tagger

    def _save_config(self, folder: Path) -> None:
        super()._save_config(folder)
        (folder / _LEXICON_FILE).write_text(json.dumps(self._lexicon))

    def _vectors(self, words: Sequence[str], offsets: IntArray, added: Tensor | None) -> Tensor:
        tokens, hits = self._embed(words, added), self._automaton.find(words, offsets)
        kept = hits.stops - hits.firsts <= MAX_WORD_LENGTH
        if self.training:
            kept &= torch.rand(len(kept)).numpy() > LEXICON_DROPOUT
        firsts, lasts = ((offsets[hits.rows] + index)[kept] for index in (hits.firsts, hits.stops - 1))
        lengths = lasts - firsts + 1
        lexical = self._tensor(self._features[hits.numbers[kept]]) @ self.features
        vectors = self.dropout(lexical + self.lengths(self._tensor(lengths)) / 2) + (tokens[firsts] + tokens[lasts]) / 2
        is_long = lengths > 1  # a word of one token needs no shortcut, so its features join that token's input
        tokens = tokens.index_add(0, self._tensor(firsts[~is_long]), lexical[np.flatnonzero(~is_long)])
        packing = Packing(offsets)
        passes = zip(self.directions, (packing.forward, packing.backward), (lasts, firsts), strict=True)
        shared = packing.sizes, vectors[np.flatnonzero(is_long)], lengths[is_long]
        return torch.cat([direction(tokens, order, ends[is_long], *shared) for direction, order, ends in passes], 1)


class _Direction(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.token_gates, self.word_gates = nn.Linear(width, 4 * HIDDEN), nn.Linear(width, 3 * HIDDEN)
        self.token_memory, self.word_memory = (nn.Linear(HIDDEN, 3 * HIDDEN, bias=False) for _ in range(2))
        self.link = nn.Linear(HIDDEN, HIDDEN, bias=False)

    def forward(
        self, tokens: Tensor, packed: IntArray, ends: IntArray, sizes: IntArray, words: Tensor, lengths: IntArray
    ) -> Tensor:
        """Run one direction. Each word has its own cell, from the state at its first token to the token at `ends`."""
        slots, offsets = packed.argsort(), to_offsets(sizes)
        order = slots[ends].argsort()
        ends, lengths = slots[ends][order], lengths[order]
        cuts = ends.searchsorted(offsets)
        tokens_by_step = self.token_gates(tokens[packed]).split(sizes.tolist())
        words_by_step = self.word_gates(words[order]).split(np.diff(cuts).tolist())
        by_step = zip(tokens_by_step, words_by_step, strict=True)
        hidden = cell = tokens.new_zeros(int(sizes[0]), HIDDEN)
        past, outputs = deque[Tensor](maxlen=MAX_WORD_LENGTH), []
        for step, (gates, ending) in enumerate(by_step):
            size = len(gates)
            input_gate, output_gate, new = (gates[:, :-HIDDEN] + self.token_memory(hidden[:size])).chunk(3, 1)
            input_gate, new = input_gate.sigmoid(), new.tanh()
            cell = torch.lerp(cell[:size], new, input_gate)
            if len(ending):
                here = slice(cuts[step], cuts[step + 1])
                rows, depth = torch.from_numpy(ends[here] - offsets[step]).to(cell.device), lengths[here].max() - 1
                start = torch.stack([state[:size] for state in list(past)[-depth:]])[1 - lengths[here], rows]
                write, forget, update = (ending + self.word_memory(start[:, :HIDDEN])).chunk(3, 1)
                word_cells = forget.sigmoid() * start[:, HIDDEN:] + write.sigmoid() * update.tanh()
                weights, weight = (gates[rows, -HIDDEN:] + self.link(word_cells)).sigmoid().exp(), input_gate.exp()
                mixed = (weight * new).index_add(0, rows, weights * word_cells) / weight.index_add(0, rows, weights)
                cell = torch.where(rows.bincount(minlength=size)[:, None] > 0, mixed, cell)
            hidden = output_gate.sigmoid() * cell.tanh()
            past.append(torch.cat([hidden, cell], 1))
            outputs.append(hidden)
        return torch.cat(outputs)[slots]
