"""An Aho-Corasick automaton over tokens, which is built from many texts at once and searches many at once."""

import unicodedata
from collections.abc import Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from ahocorasick_rs import BytesAhoCorasick, Implementation

from weaksup.tokenized import Integers, Tokenized

TEXTS_PER_BLOCK = 4_000
# Around each token, so that a match cannot begin or end inside one, and after each text. No token holds either.
_EDGE, _BREAK = "\x1f", "\x1e"


class Found(NamedTuple):
    """For each match: its text's number, its tokens `first` up to `stop` in that text, and its pattern's number."""

    rows: Integers
    firsts: Integers
    stops: Integers
    patterns: Integers


class Automaton:
    """Texts that differ only in case, width and spacing are one pattern; `pattern_of` has each text's, or -1."""

    def __init__(self, texts: Sequence[str]) -> None:
        blocks = (Tokenized(texts[first : first + TEXTS_PER_BLOCK]) for first in range(0, len(texts), TEXTS_PER_BLOCK))
        spelled = list(chain.from_iterable(_folded(_marked(block)).split(_BREAK.encode())[:-1] for block in blocks))
        # In order, neighbours share the start of their way through the trie, which keeps it in the cache.
        patterns = sorted(set(spelled) - {_EDGE.encode()})
        numbers = dict(zip(patterns, count())) | {_EDGE.encode(): -1}
        self.pattern_of = np.fromiter(map(numbers.__getitem__, spelled), np.int64, len(spelled))
        self.size = len(patterns)
        self._automaton = BytesAhoCorasick(patterns, implementation=Implementation.ContiguousNFA)

    def find(self, tokenized: Tokenized) -> Found:
        return self._find(_marked(tokenized), tokenized.edges[:-1] + np.arange(len(tokenized.texts)))

    def find_in_words(self, words: Sequence[str]) -> Found:
        return self._find(_EDGE.join(["", *words, ""]), np.zeros(1, np.int64))

    def _find(self, marked: str, row_firsts: Integers) -> Found:
        """`row_firsts` counts a break as a token."""
        folded = _folded(marked)
        triples = self._automaton.find_matches_as_indexes(folded, overlapping=True)
        patterns, starts, ends = np.fromiter(chain.from_iterable(triples), np.int64, 3 * len(triples)).reshape(-1, 3).T
        edges = (np.frombuffer(folded, np.uint8) == ord(_EDGE)).nonzero()[0]
        token_at = np.empty(len(folded), np.int32)
        token_at[edges] = np.arange(len(edges))
        firsts, stops = token_at[starts], token_at[ends - 1]
        rows = row_firsts.searchsorted(firsts, "right") - 1
        return Found(rows, firsts - row_firsts[rows], stops - row_firsts[rows], patterns)


def _marked(tokenized: Tokenized) -> str:
    """The tokens between edges, with a break as one more token after each text."""
    codes, kept = tokenized.codes.copy(), tokenized.in_token.copy()
    codes[tokenized.offsets[1:] - 1], kept[tokenized.offsets[1:] - 1] = ord(_BREAK), True
    places = kept.nonzero()[0]
    moved = np.arange(len(places)) + (~tokenized.continues.take(places)).cumsum()
    marked = np.full(moved[-1] + 2 if len(moved) else 0, ord(_EDGE), np.uint32)
    marked[moved] = codes.take(places)
    return marked.tobytes().decode("utf-32-le", "surrogatepass")


def _folded(marked: str) -> bytes:
    return unicodedata.normalize("NFKC", marked).casefold().encode("utf-8", "surrogatepass")
