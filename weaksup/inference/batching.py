"""This module cuts texts into encoder-sized windows, and batches them by length to keep padding low."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from weaksup.inference.subwords import SubwordTokenizer
from weaksup.tokenized import IntArray

MAX_WINDOW = 256


class WindowBatch(NamedTuple):
    """`ids`, `token_indices` and `mask` are (windows, length): each piece, its token or -1, and False on padding.

    The batch gives the output for the pieces numbered `pieces`, which are at `cells` in the flattened batch.
    """

    ids: IntArray
    token_indices: IntArray
    mask: np.ndarray
    cells: IntArray
    pieces: IntArray


class Windows:
    """The windows overlap, so each piece has context on both sides, but its output is taken from only one."""

    def __init__(
        self, subwords: SubwordTokenizer, positions: int | None, words: Sequence[str], offsets: IntArray
    ) -> None:
        self._subwords = subwords
        self._ids, self.piece_offsets = subwords.split(words)
        self.piece_counts = np.diff(self.piece_offsets)
        self._token_indices = np.arange(len(words)).repeat(self.piece_counts)
        self._special_count = len(subwords.prefix) + len(subwords.suffix)
        # RoBERTa spends two of its positions on padding.
        capacity = min(MAX_WINDOW, positions - 2 if positions else MAX_WINDOW) - self._special_count
        firsts, stops = self.piece_offsets[offsets[:-1]], self.piece_offsets[offsets[1:]]
        # Each row: the pieces that a window holds, and those whose output is taken from it.
        table = np.stack([firsts, stops, firsts, stops], axis=1)
        is_long = stops - firsts > capacity
        cut = [window for first, stop, _, _ in table[is_long].tolist() for window in _cut(first, stop, capacity)]
        table = np.concatenate([table[~is_long & (stops > firsts)], np.array(cut, np.int64).reshape(-1, 4)])
        self._table = table[(table[:, 1] - table[:, 0]).argsort(kind="stable")]

    def batches(self, *, budget: int, padding: int = 0) -> list[WindowBatch]:
        """Return batches of at most `budget` positions (or one window), of which at most `padding` are padding."""
        lengths = (self._table[:, 1] - self._table[:, 0] + self._special_count).tolist()
        return [self._batch(self._table[first:stop]) for first, stop in _groups(lengths, budget, padding)]

    def _batch(self, table: IntArray) -> WindowBatch:
        prefix, suffix = self._subwords.prefix, self._subwords.suffix
        first, stop, output_first, output_stop = table.T[:, :, None]
        indices = first + np.arange(-len(prefix), (stop - first).max() + len(suffix))
        is_piece = (indices >= first) & (indices < stop)
        ids = np.where(is_piece, self._ids.take(indices, mode="clip"), self._subwords.padding)
        ids[:, : len(prefix)] = prefix
        for offset, marker in enumerate(suffix):
            ids[indices == stop + offset] = marker
        token_indices = np.where(is_piece, self._token_indices.take(indices, mode="clip"), -1)
        cells = np.flatnonzero((indices >= output_first) & (indices < output_stop))
        return WindowBatch(ids, token_indices, indices < stop + len(suffix), cells, indices.take(cells))


def _cut(first: int, stop: int, capacity: int) -> Iterator[tuple[int, int, int, int]]:
    covered, margin = first, capacity // 4
    while covered < stop:
        start = max(first, min(covered - margin, stop - capacity))
        limit = stop if start + capacity == stop else start + capacity - margin
        yield start, start + capacity, covered, limit
        covered = limit


def _groups(lengths: Sequence[int], budget: int, padding: int) -> Iterator[tuple[int, int]]:
    """Yield each batch's (first, stop) range of `lengths`, which must be in ascending order."""
    first = unpadded = 0
    for position, length in enumerate(lengths):
        padded = length * (position - first + 1)
        if position > first and (padded > budget or padded - unpadded - length > padding):
            yield first, position
            first, unpadded = position, 0
        unpadded += length
    yield first, len(lengths)
