"""An Aho-Corasick automaton over tokens, which is built from many texts at once and searches many at once."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from ahocorasick_rs import BytesAhoCorasick, Implementation

from weaksup.tokenized import IntArray, Tokenized, memoize, to_offsets
from weaksup.tokens import fold

TEXTS_PER_BLOCK = 2_000
_NO_WORD = 0


class MatchArrays(NamedTuple):
    """For each match: the row searched, its tokens `first` up to `stop`, and the number of the text that it is."""

    rows: IntArray
    firsts: IntArray
    stops: IntArray
    numbers: IntArray


class Automaton:
    """A folded word is spelled as a number of a few bytes, which makes the trie a third as deep as letters would."""

    def __init__(self, texts: Sequence[str]) -> None:
        known: dict[str, int] = {}
        number_of = memoize(lambda word: known.setdefault(fold(word), len(known) + 1))
        numbers, counts = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for first in range(0, len(texts), TEXTS_PER_BLOCK):
            block = Tokenized(texts[first : first + TEXTS_PER_BLOCK])
            numbers.append(np.fromiter(map(number_of, block.words), np.int64, len(block.words)))
            counts.append(np.diff(block.offsets))
        self._number_of = memoize(lambda word: known.get(fold(word), _NO_WORD))
        self._width = max(1, -(-len(known).bit_length() // 7))
        words, offsets = np.concatenate(numbers), to_offsets(np.concatenate(counts))
        filled = np.flatnonzero(np.diff(offsets))
        # In descending order the trie builds twice as fast: neighbours share a path, and a new branch comes first.
        leading = [words.take(offsets[filled] + step, mode="clip") for step in range(3)]
        self._texts = filled[((leading[0] << 42) + (leading[1] << 21) + leading[2]).argsort()[::-1]]
        spelled = self._spelled(words)
        starts, ends = ((self._width * offsets[self._texts + side]).tolist() for side in (0, 1))
        patterns = [spelled[start:end] for start, end in zip(starts, ends, strict=True)]
        self._automaton = BytesAhoCorasick(patterns, implementation=Implementation.ContiguousNFA)

    def __len__(self) -> int:
        return len(self._texts)

    def _spelled(self, words: IntArray) -> bytes:
        """Seven bits to a byte. The eighth marks a word's first, so that no match can begin inside one."""
        spelled = np.empty((len(words), self._width), np.uint8)
        for place in range(self._width):
            spelled[:, place] = words >> 7 * (self._width - 1 - place) & 127 | (0 if place else 128)
        return spelled.tobytes()

    def find(self, words: Sequence[str], offsets: IntArray | None = None) -> MatchArrays:
        """In rows that lie end to end or, with no edges, in one."""
        spelled = self._spelled(np.fromiter(map(self._number_of, words), np.int64, len(words)))
        triples = self._automaton.find_matches_as_indexes(spelled, overlapping=True)
        patterns, starts, ends = np.fromiter(chain.from_iterable(triples), np.int64, 3 * len(triples)).reshape(-1, 3).T
        found = MatchArrays(0 * patterns, starts // self._width, ends // self._width, self._texts[patterns])
        if offsets is None:
            return found
        rows = np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])[found.firsts]
        within = found.stops <= offsets[rows + 1]
        return MatchArrays(
            rows[within],
            (found.firsts - offsets[rows])[within],
            (found.stops - offsets[rows])[within],
            found.numbers[within],
        )
