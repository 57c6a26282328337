"""This module counts a corpus's frequent word sequences, shortest first: one is frequent only if its parts are."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy import sparse

from weaksup.mining import Usage
from weaksup.mining.words import BREAK, JOINERS, Ids, Vocabulary, Words
from weaksup.tokenized import IntArray

MAX_LENGTH = 8
NONE = -1
MAX_USAGES = 4
# A sequence must be in two different texts, and in at least one text in this many.
TEXTS_PER_MENTION = 100_000
CONTEXT_WORDS = 10


class Sequences:
    """Sequences are numbered by length, and each array has a row for each.

    `heads[:, k]` and `tails[:, k]` are the sequences of its first and last k + 1 words, or itself if it is no longer.
    `before` and `after` count its neighbours, by word id. `frequencies` also count each text's repeats.
    """

    def __init__(self, texts: Mapping[str, int]) -> None:
        self.vocabulary = Vocabulary()
        self.words = words = Words(list(texts), self.vocabulary)
        self._keys: list[IntArray] = []
        repeats, min_texts = np.fromiter(texts.values(), float, len(texts)), max(2, len(texts) // TEXTS_PER_MENTION)
        starts, id_at = np.flatnonzero(words.ids != BREAK), np.zeros(len(words.ids), np.int32)
        levels, first_id, rng = [], 0, np.random.default_rng(0)
        for length in range(1, MAX_LENGTH + 1):
            keys, groups = np.unique(_keys(id_at[starts], words.ids[starts + length - 1]), return_inverse=True)
            order = groups.argsort(kind="stable")
            starts, groups = starts[order], groups[order]
            is_new_text = (np.diff(groups, prepend=NONE) != 0) | (np.diff(words.rows[starts], prepend=NONE) != 0)
            text_counts = np.bincount(groups[is_new_text], minlength=len(keys))
            is_frequent = text_counts >= min_texts
            starts, groups = starts[is_frequent[groups]], (is_frequent.cumsum() - 1)[groups[is_frequent[groups]]]
            self._keys.append(keys[is_frequent])
            size = len(self._keys[-1])
            counts = np.bincount(groups, minlength=size)
            spaced = (np.arange(MAX_USAGES) + rng.random((size, 1))) * counts[:, None] / MAX_USAGES
            sampled = starts[(counts.cumsum() - counts)[:, None] + spaced.astype(int)]
            levels.append(
                (
                    np.full(size, length),
                    counts,
                    text_counts[is_frequent],
                    np.bincount(groups, repeats[words.rows[starts]], size),
                    sampled,
                    id_at[sampled[:, 0]],
                    id_at[sampled[:, 0] + 1],
                    *(self._neighbours(groups, starts + step, size) for step in (-1, length)),
                )
            )
            id_at = np.full_like(id_at, NONE)
            id_at[starts] = first_id + groups
            starts, first_id = np.flatnonzero((id_at[:-1] != NONE) & (id_at[1:] != NONE)), first_id + size
        *columns, before, after = zip(*levels, strict=True)
        joined = map(np.concatenate, columns)
        self.lengths, self.counts, self.text_counts, self.frequencies, self._starts, *parts = joined
        self.before, self.after = (sparse.vstack(side, "csr") for side in (before, after))
        self.heads, self.tails = map(self._chains, parts)

    def __len__(self) -> int:
        return len(self.lengths)

    def _neighbours(self, groups: IntArray, positions: IntArray, size: int) -> sparse.csr_array:
        ones = np.ones(len(positions), np.float32)
        return sparse.csr_array((ones, (groups, self.words.ids[positions])), (size, len(self.vocabulary)))

    def _chains(self, one_shorter: Ids) -> Ids:
        chains = np.arange(len(self), dtype=np.int32)[:, None].repeat(MAX_LENGTH, 1)
        for length in range(2, MAX_LENGTH + 1):
            rows = self.lengths == length
            chains[rows, : length - 1] = chains[one_shorter[rows], : length - 1]
        return chains

    @property
    def could_be_names(self) -> np.ndarray:
        """Return a mask of the sequences that have more than one character, and no punctuation at either end."""
        firsts = self._starts[:, 0]
        words, lasts = self.words, firsts + self.lengths - 1
        has_no_mark = np.minimum(words.ids[firsts], words.ids[lasts]) > len(JOINERS)
        return np.asarray(has_no_mark & (words.ends[lasts] - words.starts[firsts] > 1))

    def find_in(self, other: Words) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield, for each length from 1, the positions where these sequences begin in other texts, and their ids."""
        starts = np.flatnonzero(other.ids != BREAK)
        matched, first_id = np.zeros(len(starts), np.int64), 0
        for step, level_keys in enumerate(self._keys):
            keys = _keys(matched, other.ids[starts + step])
            nearest = level_keys.searchsorted(keys)
            hit = np.append(level_keys, NONE)[nearest] == keys
            starts, matched = starts[hit], first_id + nearest[hit]
            first_id += len(level_keys)
            yield starts, matched

    def ids_of(self, texts: Sequence[str]) -> IntArray:
        """Return the id of the sequence that equals each text, or NONE."""
        other, ids = Words(texts, self.vocabulary), np.full(len(texts), NONE)
        for length, (starts, matched) in enumerate(self.find_in(other), 1):
            rows = other.rows[starts]
            is_whole = (other.offsets[rows] == starts) & (other.offsets[rows + 1] == starts + length + 1)
            ids[rows[is_whole]] = matched[is_whole]
        return ids

    def usages(self, sequence_id: int) -> tuple[Usage, ...]:
        """Return a few usages from all over the corpus, with long texts trimmed."""
        words, usages = self.words, []
        for first in self._starts[sequence_id].tolist():
            row, last = words.rows[first], first + self.lengths[sequence_id] - 1
            low = max(first - CONTEXT_WORDS, words.offsets[row])
            high = min(last + CONTEXT_WORDS, words.offsets[row + 1] - 2)
            # A break that stands for a space has no offsets of its own, so its neighbour's are used.
            left = int(words.starts[low] if words.ends[low] else words.starts[low + 1])
            text = words.texts[row][left : max(words.ends[high], words.ends[high - 1] * (high > last))]
            usages.append(Usage(text, int(words.starts[first]) - left, int(words.ends[last]) - left))
        return tuple(dict.fromkeys(usages))


def _keys(shorter: np.ndarray, words: Ids) -> IntArray:
    return shorter.astype(np.int64) << 32 | words
