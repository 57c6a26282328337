"""This module measures how alike two short texts are, and finds the texts nearest to a given one."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise

from weaksup.tokens import fold, tokenize

MAX_CHARACTERS = 200
# A term in more texts than this says little, so only this many of those texts are looked at.
MAX_TEXTS_PER_TERM = 40
MIN_SHARE = 0.2


@lru_cache(maxsize=2_000)
def _words(text: str) -> tuple[str, ...]:
    return tuple(token.text for token in tokenize(fold(text[:MAX_CHARACTERS])))


@lru_cache(maxsize=2_000)
def _pairs(text: str) -> frozenset[tuple[str, str]]:
    return frozenset(pairwise(["", *_words(text), ""]))


def similarity(left: str, right: str) -> float:
    """Return the Dice coefficient of the two texts' token bigrams, from 0 to 1."""
    left_pairs, right_pairs = _pairs(left), _pairs(right)
    return 2 * len(left_pairs & right_pairs) / (len(left_pairs) + len(right_pairs))


@lru_cache(maxsize=2_000)
def _terms(text: str) -> frozenset[str]:
    """Return the text's words, and in Chinese the pairs of characters that stand in for them."""
    words = _words(text)
    pairs = (left + right for left, right in pairwise(words) if len(left) == len(right) == 1)
    return frozenset([*(word for word in words if len(word) > 1), *pairs])


class SimilarityIndex:
    def __init__(self, texts: Mapping[int, str]) -> None:
        self._texts = texts
        self._postings: dict[str, list[int]] = defaultdict(list)
        for key, text in texts.items():
            for term in _terms(text):
                self._postings[term].append(key)

    def nearest(self, text: str, count: int, *, newer: Mapping[int, str]) -> list[int]:
        """Return the keys of the texts, indexed or `newer`, that share most of its terms. Rare terms weigh more."""
        postings = {term: self._postings.get(term, []) for term in _terms(text)}
        weights = {term: math.log(1 + (1 + len(self._texts)) / (1 + len(keys))) for term, keys in postings.items()}
        rarest_first = sorted(postings.values(), key=len)  # which settles ties
        shared = Counter(key for keys in rarest_first for key in keys[:MAX_TEXTS_PER_TERM])
        candidates = {key: self._texts[key] for key, _ in shared.most_common(3 * count)} | dict(newer)
        threshold = MIN_SHARE * sum(weights.values())
        scored = [
            (weight, -len(other), key)
            for key, other in candidates.items()
            if (weight := sum(weights[term] for term in _terms(text) & _terms(other))) > threshold
        ]
        return [key for *_, key in heapq.nlargest(count, scored)]
