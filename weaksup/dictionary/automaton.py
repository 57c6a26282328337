"""This module has an Aho-Corasick automaton over tokens, which is built from and searches many texts at once."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from ahocorasick_rs import BytesAhoCorasick, Implementation

from weaksup.dictionary.variants import SpellChecker
from weaksup.tokenized import IntArray, Tokenized, memoize, to_offsets
from weaksup.tokens import fold

TEXTS_PER_BLOCK = 2_000
_UNKNOWN_WORD = 0


class MatchArrays(NamedTuple):
    """Each match has the row searched, its tokens `first` up to `stop`, and the index of the text that it matched."""

    rows: IntArray
    firsts: IntArray
    stops: IntArray
    numbers: IntArray


class Automaton:
    """Each folded word is encoded as an id of a few bytes, which makes the trie a third as deep as letters would."""

    def __init__(self, texts: Sequence[str], *, forgives_typos: bool = False) -> None:
        vocabulary: dict[str, int] = {}
        word_id = memoize(lambda word: vocabulary.setdefault(fold(word), len(vocabulary) + 1))
        ids, counts = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for first in range(0, len(texts), TEXTS_PER_BLOCK):
            block = Tokenized(texts[first : first + TEXTS_PER_BLOCK])
            ids.append(np.fromiter(map(word_id, block.words), np.int64, len(block.words)))
            counts.append(np.diff(block.offsets))
        typos = SpellChecker(vocabulary if forgives_typos else {})
        self._word_id = memoize(lambda word: vocabulary.get(fold(word)) or typos.id_of(fold(word)) or _UNKNOWN_WORD)
        self._width = max(1, -(-len(vocabulary).bit_length() // 7))
        words, offsets = np.concatenate(ids), to_offsets(np.concatenate(counts))
        non_empty = np.flatnonzero(np.diff(offsets))
        # In descending order the trie builds twice as fast: neighbours share a path, and a new branch comes first.
        leading = [words.take(offsets[non_empty] + step, mode="clip") for step in range(3)]
        self._texts = non_empty[((leading[0] << 42) + (leading[1] << 21) + leading[2]).argsort()[::-1]]
        encoded = self._encode(words)
        starts, ends = ((self._width * offsets[self._texts + side]).tolist() for side in (0, 1))
        patterns = [encoded[start:end] for start, end in zip(starts, ends, strict=True)]
        self._automaton = BytesAhoCorasick(patterns, implementation=Implementation.ContiguousNFA)

    def __len__(self) -> int:
        return len(self._texts)

    def _encode(self, words: IntArray) -> bytes:
        """Pack word ids seven bits to a byte. The eighth marks a word's first byte, so no match begins inside one."""
        encoded = np.empty((len(words), self._width), np.uint8)
        for byte in range(self._width):
            encoded[:, byte] = words >> 7 * (self._width - 1 - byte) & 127 | (0 if byte else 128)
        return encoded.tobytes()

    def find(self, words: Sequence[str], offsets: IntArray | None = None) -> MatchArrays:
        """Find all matches in the concatenated rows that `offsets` delimits or, with no offsets, in a single row."""
        encoded = self._encode(np.fromiter(map(self._word_id, words), np.int64, len(words)))
        triples = self._automaton.find_matches_as_indexes(encoded, overlapping=True)
        patterns, starts, ends = np.fromiter(chain.from_iterable(triples), np.int64, 3 * len(triples)).reshape(-1, 3).T
        hits = MatchArrays(0 * patterns, starts // self._width, ends // self._width, self._texts[patterns])
        if offsets is None:
            return hits
        rows = np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])[hits.firsts]
        within = hits.stops <= offsets[rows + 1]
        return MatchArrays(
            rows[within],
            (hits.firsts - offsets[rows])[within],
            (hits.stops - offsets[rows])[within],
            hits.numbers[within],
        )
