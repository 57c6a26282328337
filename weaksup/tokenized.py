"""The tokens of many texts at once, in flat arrays: the same as `tokenize` gives, with no Python step for each."""

import sys
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from weaksup.tokens import Token, tokenize

Integers = NDArray[np.int64]
Floats = NDArray[np.float32]
Item = TypeVar("Item")

UNMET, SPACE, ALONE, LETTER, DIGIT, JOINING = range(6)
_kinds = np.zeros(sys.maxunicode + 1, np.uint8)


def _kind_of(character: str) -> int:
    """Found by asking `tokenize`, which alone defines a token. Marks, emoji modifiers and the like are JOINING."""
    counts = "".join(str(len(tokenize(frame.replace("_", character)))) for frame in ("a_a", "1_1", "中_中", "__"))
    return {"2220": SPACE, "3332": ALONE, "1331": LETTER, "3131": DIGIT}.get(counts, JOINING)


def _kinds_of(codes: NDArray[np.uint32]) -> NDArray[np.uint8]:
    kinds = _kinds.take(codes)
    if kinds.all():
        return kinds
    for code in np.unique(codes[kinds == UNMET]).tolist():
        _kinds[code] = _kind_of(chr(code))
    return _kinds.take(codes)


def edges_of(lengths: Sequence[int] | Integers) -> Integers:
    """Where each of some consecutive stretches begins, and where the last one ends."""
    edges = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=edges[1:], dtype=np.int64)
    return edges


def split_at(items: Sequence[Item], edges: Integers) -> list[Sequence[Item]]:
    return [items[first:stop] for first, stop in pairwise(edges.tolist())]


class Tokenized:
    """Row i is `texts[i]`. It begins at `offsets[i]` in `joined`, and has tokens `edges[i]` up to `edges[i + 1]`.

    `starts` and `ends` are the tokens' places in `joined`.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self.joined = "\n".join([*texts, ""])
        self.offsets = edges_of(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
        self.codes = np.frombuffer(self.joined.encode("utf-32-le", "surrogatepass"), np.uint32)
        kinds = _kinds_of(self.codes)
        self.in_token = kinds != SPACE
        self.continues = np.zeros(len(kinds) + 1, bool)  # whether a character is in the token of the one before it
        self.continues[1:-1] = (kinds[1:] == kinds[:-1]) & (kinds[1:] >= LETTER)
        if kinds.max(initial=0) == JOINING:
            for row in np.unique(self.offsets.searchsorted(np.flatnonzero(kinds == JOINING), "right") - 1).tolist():
                self._read_by_graphemes(row)
        self.starts = (self.in_token > self.continues[:-1]).nonzero()[0]
        self.ends = (self.in_token > self.continues[1:]).nonzero()[0] + 1
        self.edges = self.starts.searchsorted(self.offsets)

    def _read_by_graphemes(self, row: int) -> None:
        offset, stop = self.offsets[row : row + 2].tolist()
        self.continues[offset:stop] = False
        for start, end, _ in tokenize(self.texts[row]):
            self.in_token[offset + start : offset + end] = True
            self.continues[offset + start + 1 : offset + end] = True

    @cached_property
    def words(self) -> list[str]:
        joined = self.joined
        return [joined[start:end] for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True)]

    def tokens(self, row: int) -> list[Token]:
        """Of one text, with offsets in that text."""
        first, stop = self.edges[row : row + 2].tolist()
        starts, ends = ((places[first:stop] - self.offsets[row]).tolist() for places in (self.starts, self.ends))
        return list(map(Token, starts, ends, self.words[first:stop]))
