"""Cutting texts into the windows that an encoder takes, and grouping those by length so that little is padding."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from weaksup.inference.subwords import SubwordTokenizer
from weaksup.tokenized import IntArray

MAX_WINDOW = 256


class WindowBatch(NamedTuple):
    """`ids`, `owners` and `mask` are (windows, length): each piece, its token or else -1, and whether it is no padding.

    The batch speaks for the pieces numbered `pieces`, which lie at `cells` of it when it is flattened.
    """

    ids: IntArray
    owners: IntArray
    mask: np.ndarray
    cells: IntArray
    pieces: IntArray


class Windows:
    """Overlapping windows that speak for each piece once and give it context on both sides."""

    def __init__(
        self, subwords: SubwordTokenizer, positions: int | None, words: Sequence[str], offsets: IntArray
    ) -> None:
        self._subwords = subwords
        self._ids, self.piece_offsets = subwords.split(words)
        self.piece_counts = np.diff(self.piece_offsets)
        self._owners = np.arange(len(words)).repeat(self.piece_counts)
        self._markers = len(subwords.prefix) + len(subwords.suffix)
        # RoBERTa spends two of its positions on padding.
        room = min(MAX_WINDOW, positions - 2 if positions else MAX_WINDOW) - self._markers
        firsts, stops = self.piece_offsets[offsets[:-1]], self.piece_offsets[offsets[1:]]
        # Each row: the pieces that a window holds, and those that it speaks for.
        table = np.stack([firsts, stops, firsts, stops], axis=1)
        is_long = stops - firsts > room
        cut = [window for first, stop, _, _ in table[is_long].tolist() for window in _cut(first, stop, room)]
        table = np.concatenate([table[~is_long & (stops > firsts)], np.array(cut, np.int64).reshape(-1, 4)])
        self._table = table[(table[:, 1] - table[:, 0]).argsort(kind="stable")]

    def batches(self, *, budget: int, padding: int = 0) -> list[WindowBatch]:
        """Each has at most `budget` positions, or one window, and at most `padding` of them are padding."""
        lengths = (self._table[:, 1] - self._table[:, 0] + self._markers).tolist()
        return [self._batch(self._table[first:stop]) for first, stop in _groups(lengths, budget, padding)]

    def _batch(self, table: IntArray) -> WindowBatch:
        prefix, suffix = self._subwords.prefix, self._subwords.suffix
        first, stop, spoken_first, spoken_stop = table.T[:, :, None]
        places = first + np.arange(-len(prefix), (stop - first).max() + len(suffix))
        is_piece = (places >= first) & (places < stop)
        ids = np.where(is_piece, self._ids.take(places, mode="clip"), self._subwords.padding)
        ids[:, : len(prefix)] = prefix
        for offset, marker in enumerate(suffix):
            ids[places == stop + offset] = marker
        owners = np.where(is_piece, self._owners.take(places, mode="clip"), -1)
        cells = np.flatnonzero((places >= spoken_first) & (places < spoken_stop))
        return WindowBatch(ids, owners, places < stop + len(suffix), cells, places.take(cells))


def _cut(first: int, stop: int, room: int) -> Iterator[tuple[int, int, int, int]]:
    spoken, margin = first, room // 4
    while spoken < stop:
        start = max(first, min(spoken - margin, stop - room))
        limit = stop if start + room == stop else start + room - margin
        yield start, start + room, spoken, limit
        spoken = limit


def _groups(lengths: Sequence[int], budget: int, padding: int) -> Iterator[tuple[int, int]]:
    """Of lengths in ascending order."""
    first = filled = 0
    for position, length in enumerate(lengths):
        padded = length * (position - first + 1)
        if position > first and (padded > budget or padded - filled - length > padding):
            yield first, position
            first, filled = position, 0
        filled += length
    yield first, len(lengths)
