"""How alike two short texts are, and which of many have most in common with one."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise

from weaksup.tokens import fold, tokenize

CHARACTERS_COMPARED = 200
# A term in more texts than this says little, so only this many of them are followed.
FOLLOWED = 40
MIN_SHARE = 0.2


@lru_cache(maxsize=2_000)
def _words(text: str) -> tuple[str, ...]:
    return tuple(token.text for token in tokenize(fold(text[:CHARACTERS_COMPARED])))


@lru_cache(maxsize=2_000)
def _pairs(text: str) -> frozenset[tuple[str, str]]:
    return frozenset(pairwise(["", *_words(text), ""]))


def similarity(one: str, other: str) -> float:
    """From 0 to 1: the Dice coefficient of their pairs of neighbouring tokens."""
    ones, others = _pairs(one), _pairs(other)
    return 2 * len(ones & others) / (len(ones) + len(others))


@lru_cache(maxsize=2_000)
def _terms(text: str) -> frozenset[str]:
    """Words, and in Chinese the pairs of characters that stand in for them."""
    words = _words(text)
    pairs = (one + other for one, other in pairwise(words) if len(one) == len(other) == 1)
    return frozenset([*(word for word in words if len(word) > 1), *pairs])


class SimilarityIndex:
    def __init__(self, texts: Mapping[int, str]) -> None:
        self._texts = texts
        self._holding: dict[str, list[int]] = defaultdict(list)
        for key, text in texts.items():
            for term in _terms(text):
                self._holding[term].append(key)

    def nearest(self, text: str, count: int, *, newer: Mapping[int, str]) -> list[int]:
        """The keys of the texts, indexed or `newer`, that hold most of this one's terms. Rare terms weigh more."""
        holding = {term: self._holding.get(term, []) for term in _terms(text)}
        weights = {term: math.log(1 + (1 + len(self._texts)) / (1 + len(keys))) for term, keys in holding.items()}
        rarest_first = sorted(holding.values(), key=len)  # which settles ties
        shared = Counter(key for keys in rarest_first for key in keys[:FOLLOWED])
        candidates = {key: self._texts[key] for key, _ in shared.most_common(3 * count)} | dict(newer)
        enough = MIN_SHARE * sum(weights.values())
        scored = [
            (weight, -len(other), key)
            for key, other in candidates.items()
            if (weight := sum(weights[term] for term in _terms(text) & _terms(other))) > enough
        ]
        return [key for *_, key in heapq.nlargest(count, scored)]
