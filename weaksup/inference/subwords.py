"""This module splits our tokens into an encoder's sub-word pieces."""

import json
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from tokenizers import Tokenizer

from weaksup.tokenized import IntArray, memoize, to_offsets
from weaksup.tokens import MASKED, fold

MAX_PIECES_PER_TOKEN = 12
SPECIAL_TOKENS = ("pad_token", "unk_token", "mask_token")
_TOKENIZER_FILE, _SPECIALS_FILE = "tokenizer.json", "tokenizer_config.json"


class SubwordTokenizer:
    """This splits each token on its own, so that no piece crosses a token boundary and every token has one."""

    def __init__(self, tokenizer: Tokenizer, specials: Mapping[str, str | None]) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self._tokenizer = tokenizer
        self._specials = {role: specials.get(role) for role in SPECIAL_TOKENS}
        padding, unknown, mask = (tokenizer.token_to_id(text) if text else None for text in self._specials.values())
        self.padding: int = padding or 0
        self._unknown: int = self.padding if unknown is None else unknown
        self._mask: int = self._unknown if mask is None else mask
        probe = tokenizer.encode(["a"], is_pretokenized=True)
        ordinary = [index for index, special in enumerate(probe.special_tokens_mask) if not special]
        self.prefix: list[int] = probe.ids[: ordinary[0]]
        self.suffix: list[int] = probe.ids[ordinary[-1] + 1 :]
        self.pieces = memoize(self._pieces)
        self._ends = memoize(self._packed_ends)

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._tokenizer.save(str(folder / _TOKENIZER_FILE))
        (folder / _SPECIALS_FILE).write_text(json.dumps(self._specials))

    @classmethod
    def load(cls, folder: Path) -> Self:
        tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER_FILE))
        return cls(tokenizer, json.loads((folder / _SPECIALS_FILE).read_bytes()))

    def split(self, words: Sequence[str]) -> tuple[IntArray, IntArray]:
        """Return the ids of all the pieces, and the offsets of each word's pieces."""
        pieces = list(map(self.pieces, words))
        offsets = to_offsets(np.fromiter(map(len, pieces), np.int64, len(pieces)))
        return np.fromiter(chain.from_iterable(pieces), np.int64, offsets[-1]), offsets

    def ends(self, words: Sequence[str]) -> np.ndarray:
        """Return the ids of each word's first and last piece; shape (words, 2)."""
        return np.fromiter(map(self._ends, words), np.int64, len(words)).view(np.int32).reshape(-1, 2)

    def _packed_ends(self, word: str) -> int:
        ids = self._pieces(word)
        return ids[0] | ids[-1] << 32

    def _pieces(self, word: str) -> list[int]:
        if word == MASKED:
            return [self._mask]
        ids = self._encode(word)
        if self._unknown in ids:  # bert-base-chinese, for one, knows few capitals and wide letters
            ids = self._encode(fold(word))
        if len(ids) > 1 and not self._tokenizer.decode(ids[:1], False).strip():  # SentencePiece's bare word mark
            ids = ids[1:]
        return ids[:MAX_PIECES_PER_TOKEN] or [self._unknown]

    def _encode(self, word: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode([word], is_pretokenized=True, add_special_tokens=False).ids
        return ids
