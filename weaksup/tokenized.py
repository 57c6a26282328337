"""This module tokenizes many texts into flat arrays: the same tokens as `tokenize`, with no Python step for each."""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from weaksup.tokens import Token, tokenize

IntArray = NDArray[np.int64]
FloatArray = NDArray[np.float32]
Item = TypeVar("Item")

MEMO_SIZE = 200_000

UNCLASSIFIED, SPACE, ALONE, LETTER, DIGIT, JOINING = range(6)
_kinds = np.zeros(sys.maxunicode + 1, np.uint8)


def _kind_of(character: str) -> int:
    """Classify a character by probing `tokenize`, which defines a token. Marks and emoji modifiers are JOINING."""
    counts = "".join(str(len(tokenize(frame.replace("_", character)))) for frame in ("a_a", "1_1", "中_中", "__"))
    return {"2220": SPACE, "3332": ALONE, "1331": LETTER, "3131": DIGIT}.get(counts, JOINING)


def _kinds_of(codes: NDArray[np.uint32]) -> NDArray[np.uint8]:
    kinds = _kinds.take(codes)
    if kinds.all():
        return kinds
    for code in np.unique(codes[kinds == UNCLASSIFIED]).tolist():
        _kinds[code] = _kind_of(chr(code))
    return _kinds.take(codes)


def to_offsets(lengths: Sequence[int] | IntArray) -> IntArray:
    """Return where each of the consecutive ranges of these lengths begins, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=offsets[1:], dtype=np.int64)
    return offsets


class _Memo(dict[str, Item]):
    def __init__(self, compute: Callable[[str], Item]) -> None:
        self._compute = compute

    def __missing__(self, word: str) -> Item:
        if len(self) >= MEMO_SIZE:
            self.clear()
        self[word] = value = self._compute(word)
        return value


def memoize(compute: Callable[[str], Item]) -> Callable[[str], Item]:
    """Cache a function that is called on every word, where `lru_cache` would cost twice as much."""
    return _Memo(compute).__getitem__


def split_at(items: Sequence[Item], offsets: IntArray) -> list[Sequence[Item]]:
    return [items[first:stop] for first, stop in pairwise(offsets.tolist())]


class Tokenized:
    """Row i is `texts[i]`. It has tokens `offsets[i]` up to `offsets[i + 1]`.

    `starts` and `ends` are the tokens' positions in the newline-joined texts, where row i begins at `text_starts[i]`.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self.text_starts = to_offsets(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
        self._codes = np.frombuffer("\n".join([*texts, ""]).encode("utf-32-le", "surrogatepass"), np.uint32)
        kinds = _kinds_of(self._codes)
        self._in_token = kinds != SPACE
        self._continues = np.zeros(len(kinds) + 1, bool)  # whether a character is in the token of the one before it
        self._continues[1:-1] = (kinds[1:] == kinds[:-1]) & (kinds[1:] >= LETTER)
        if kinds.max(initial=0) == JOINING:
            for row in np.unique(self.text_starts.searchsorted(np.flatnonzero(kinds == JOINING), "right") - 1).tolist():
                self._tokenize_by_graphemes(row)
        self.starts = (self._in_token > self._continues[:-1]).nonzero()[0]
        self.ends = (self._in_token > self._continues[1:]).nonzero()[0] + 1
        self.offsets = self.starts.searchsorted(self.text_starts)

    def _tokenize_by_graphemes(self, row: int) -> None:
        offset, stop = self.text_starts[row : row + 2].tolist()
        self._continues[offset:stop] = False
        for start, end, _ in tokenize(self.texts[row]):
            self._in_token[offset + start : offset + end] = True
            self._continues[offset + start + 1 : offset + end] = True

    @cached_property
    def words(self) -> list[str]:
        indices = self._in_token.nonzero()[0]
        separated = np.full(len(indices) + len(self.starts), ord("\n"), np.uint32)  # no token holds a line end
        separated[np.arange(len(indices)) + (~self._continues.take(indices)).cumsum()] = self._codes.take(indices)
        return separated.tobytes().decode("utf-32-le", "surrogatepass").split("\n")[1:]

    def tokens(self, row: int) -> list[Token]:
        """Return the tokens of one text, with offsets in that text."""
        first, stop = self.offsets[row : row + 2].tolist()
        starts, ends = ((bounds[first:stop] - self.text_starts[row]).tolist() for bounds in (self.starts, self.ends))
        return list(map(Token, starts, ends, self.words[first:stop]))
