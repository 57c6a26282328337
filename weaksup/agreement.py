"""How well people agree. Span F1 is the usual measure, as kappa needs a count of non-entities that text lacks."""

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
    """Given each text's opinions by person: for each two people, in order of name, on the texts that they share."""
    shared: dict[tuple[str, str], list[tuple[Opinion, Opinion]]] = defaultdict(list)
    for opinions in texts:
        for one, other in combinations(sorted(opinions), 2):
            shared[one, other].append((opinions[one], opinions[other]))
    return {people: _agreement(pairs) for people, pairs in sorted(shared.items())}


def _agreement(pairs: list[tuple[Opinion, Opinion]]) -> Agreement:
    sets = [(set(one or ()), set(other or ())) for one, other in pairs]
    both, marked = sum(len(one & other) for one, other in sets), sum(len(one) + len(other) for one, other in sets)
    exact_match = sum(one == other for one, other in pairs)
    return Agreement(len(pairs), 2 * both / marked if marked else None, exact_match / len(pairs))
