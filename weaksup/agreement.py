"""This module scores annotator agreement by span F1, as kappa needs a count of non-entities that text lacks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations

from weaksup.spans import Span

# None where the person rejected the text, which gives it no spans.
Opinion = tuple[Span, ...] | None


@dataclass(frozen=True)
class Agreement:
    """`f1` is None where neither marked a span; `exact_match` is the share of texts with wholly equal opinions."""

    texts: int
    f1: float | None
    exact_match: float


def pairwise_agreement(texts: Iterable[Mapping[str, Opinion]]) -> dict[tuple[str, str], Agreement]:
    """Return the agreement of each pair of people (sorted by name) on shared texts, given each text's opinions."""
    shared: dict[tuple[str, str], list[tuple[Opinion, Opinion]]] = defaultdict(list)
    for opinions in texts:
        for first, second in combinations(sorted(opinions), 2):
            shared[first, second].append((opinions[first], opinions[second]))
    return {people: _agreement(pairs) for people, pairs in sorted(shared.items())}


def _agreement(pairs: list[tuple[Opinion, Opinion]]) -> Agreement:
    sets = [(set(first or ()), set(second or ())) for first, second in pairs]
    both = sum(len(first & second) for first, second in sets)
    marked = sum(len(first) + len(second) for first, second in sets)
    exact_match = sum(first == second for first, second in pairs)
    return Agreement(len(pairs), 2 * both / marked if marked else None, exact_match / len(pairs))
