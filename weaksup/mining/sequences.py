"""The frequent word sequences of a corpus, counted a length at a time: one is frequent only if its parts are."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy import sparse

from weaksup.mining import Usage
from weaksup.mining.words import BREAK, JOINERS, Numbers, Vocabulary, Words
from weaksup.tokenized import IntArray

MAX_LENGTH = 8
NONE = -1
USAGES_KEPT = 4
# A sequence must be in two different texts, and in one in so many.
TEXTS_PER_MENTION = 100_000
CONTEXT_WORDS = 10


class Sequences:
    """Sequences are numbered by length, and each array has a row for each.

    `heads[:, k]` and `tails[:, k]` are the sequences of its first and last k + 1 words, or itself if it is no longer.
    `before` and `after` count its neighbours, by word number. `frequencies` also count each text's repeats.
    """

    def __init__(self, texts: Mapping[str, int]) -> None:
        self.vocabulary = Vocabulary()
        self.words = words = Words(list(texts), self.vocabulary)
        self._keys: list[IntArray] = []
        repeats, least = np.fromiter(texts.values(), float, len(texts)), max(2, len(texts) // TEXTS_PER_MENTION)
        places, found = np.flatnonzero(words.numbers != BREAK), np.zeros(len(words.numbers), np.int32)
        levels, first, draw = [], 0, np.random.default_rng(0)
        for length in range(1, MAX_LENGTH + 1):
            keys, groups = np.unique(_keys(found[places], words.numbers[places + length - 1]), return_inverse=True)
            order = groups.argsort(kind="stable")
            places, groups = places[order], groups[order]
            is_new_text = (np.diff(groups, prepend=NONE) != 0) | (np.diff(words.rows[places], prepend=NONE) != 0)
            spread = np.bincount(groups[is_new_text], minlength=len(keys))
            is_frequent = spread >= least
            places, groups = places[is_frequent[groups]], (is_frequent.cumsum() - 1)[groups[is_frequent[groups]]]
            self._keys.append(keys[is_frequent])
            size = len(self._keys[-1])
            counts = np.bincount(groups, minlength=size)
            spaced = (np.arange(USAGES_KEPT) + draw.random((size, 1))) * counts[:, None] / USAGES_KEPT
            shown = places[(counts.cumsum() - counts)[:, None] + spaced.astype(int)]
            levels.append(
                (
                    np.full(size, length),
                    counts,
                    spread[is_frequent],
                    np.bincount(groups, repeats[words.rows[places]], size),
                    shown,
                    found[shown[:, 0]],
                    found[shown[:, 0] + 1],
                    *(self._neighbours(groups, places + step, size) for step in (-1, length)),
                )
            )
            found = np.full_like(found, NONE)
            found[places] = first + groups
            places, first = np.flatnonzero((found[:-1] != NONE) & (found[1:] != NONE)), first + size
        *columns, before, after = zip(*levels, strict=True)
        self.lengths, self.counts, self.spread, self.frequencies, self._places, *parts = map(np.concatenate, columns)
        self.before, self.after = (sparse.vstack(side, "csr") for side in (before, after))
        self.heads, self.tails = map(self._chains, parts)

    def __len__(self) -> int:
        return len(self.lengths)

    def _neighbours(self, groups: IntArray, places: IntArray, size: int) -> sparse.csr_array:
        ones = np.ones(len(places), np.float32)
        return sparse.csr_array((ones, (groups, self.words.numbers[places])), (size, len(self.vocabulary)))

    def _chains(self, one_shorter: Numbers) -> Numbers:
        chains = np.arange(len(self), dtype=np.int32)[:, None].repeat(MAX_LENGTH, 1)
        for length in range(2, MAX_LENGTH + 1):
            rows = self.lengths == length
            chains[rows, : length - 1] = chains[one_shorter[rows], : length - 1]
        return chains

    @property
    def could_be_names(self) -> np.ndarray:
        """Those of more than one character, with no mark at an edge."""
        firsts = self._places[:, 0]
        words, lasts = self.words, firsts + self.lengths - 1
        has_no_mark = np.minimum(words.numbers[firsts], words.numbers[lasts]) > len(JOINERS)
        return np.asarray(has_no_mark & (words.ends[lasts] - words.starts[firsts] > 1))

    def within(self, other: Words) -> Iterator[tuple[IntArray, IntArray]]:
        """For each length from 1: where these sequences begin in other texts, and which they are."""
        places = np.flatnonzero(other.numbers != BREAK)
        found, first = np.zeros(len(places), np.int64), 0
        for step, known in enumerate(self._keys):
            keys = _keys(found, other.numbers[places + step])
            nearest = known.searchsorted(keys)
            hit = np.append(known, NONE)[nearest] == keys
            places, found = places[hit], first + nearest[hit]
            first += len(known)
            yield places, found

    def numbers_of(self, texts: Sequence[str]) -> IntArray:
        """The sequence that each text is, or NONE."""
        other, numbers = Words(texts, self.vocabulary), np.full(len(texts), NONE)
        for length, (places, found) in enumerate(self.within(other), 1):
            rows = other.rows[places]
            is_whole = (other.offsets[rows] == places) & (other.offsets[rows + 1] == places + length + 1)
            numbers[rows[is_whole]] = found[is_whole]
        return numbers

    def usages(self, number: int) -> tuple[Usage, ...]:
        """A few, from all over the corpus, with long texts cut down."""
        words, usages = self.words, []
        for first in self._places[number].tolist():
            row, last = words.rows[first], first + self.lengths[number] - 1
            low, high = (
                max(first - CONTEXT_WORDS, words.offsets[row]),
                min(last + CONTEXT_WORDS, words.offsets[row + 1] - 2),
            )
            # A break that stands for a space has no place of its own, so a neighbour is asked too.
            left = int(words.starts[low] if words.ends[low] else words.starts[low + 1])
            text = words.texts[row][left : max(words.ends[high], words.ends[high - 1] * (high > last))]
            usages.append(Usage(text, int(words.starts[first]) - left, int(words.ends[last]) - left))
        return tuple(dict.fromkeys(usages))


def _keys(shorter: np.ndarray, words: Numbers) -> IntArray:
    return shorter.astype(np.int64) << 32 | words
