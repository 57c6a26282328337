"""A group of samples, as the grid's filters describe it, and how it divides by pattern and by ratio."""

import math
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet, TextField
from django.db.models.functions import Cast

from labeling.projects.types import Types
from labeling.review.models import NO_TYPE, Origin, Sample, State
from weaksup.errors import WeaksupError
from weaksup.tokens import fold

# Ratios spread over many powers of ten; a query's confidence seldom does.
STEPS = {
    Origin.ENTRY: (0, 1e-5, 1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7),
    Origin.QUERY: (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97),
}


class Pattern(NamedTuple):
    said: int
    wanted: int
    size: int


class Bar(NamedTuple):
    """`size` samples lie from `low` up to the next bar's, and `from_here` in this bar and those above it."""

    low: float
    size: int
    from_here: int


@dataclass(frozen=True)
class Group:
    """A `min_ratio` of 0 also takes the samples that have no ratio."""

    state: str = State.PENDING
    origin: str = Origin.ENTRY
    said: int | None = None
    wanted: int | None = None
    type: int | None = None
    min_ratio: float = 0
    text: str = ""

    def __post_init__(self) -> None:
        if not 0 <= self.min_ratio <= 1:
            raise WeaksupError("The lowest ratio must be from 0 to 1, not {ratio:g}.", ratio=self.min_ratio)

    def samples(self, types: Types) -> QuerySet[Sample]:
        rows = types.project.samples.filter(_from_ratio(self.min_ratio), state=self.state, origin=self.origin)
        if self.wanted is not None:
            rows = rows.filter(said=self.said or NO_TYPE, wanted=self.wanted)
        if self.type is not None:
            # Both databases spell a stored span "[0, 4, 7]", and SQLite cannot look inside JSON in any other way.
            endings = (Q(spelled__contains=f", {type_id}]") for type_id in types.every_id_of(self.type))
            rows = rows.alias(spelled=Cast("spans", TextField())).filter(reduce(or_, endings))
        return rows.filter(folded__contains=fold(self.text)) if self.text else rows

    def patterns(self, types: Types) -> list[Pattern]:
        """Of the group without its own pattern, the largest first."""
        counted = replace(self, wanted=None).samples(types).values_list("said", "wanted").annotate(Count("pk"))
        return sorted(map(Pattern._make, counted), key=lambda pattern: (-pattern.size, pattern))

    def histogram(self, types: Types) -> list[Bar]:
        """Of the group without its own lowest ratio."""
        steps = STEPS.get(Origin(self.origin), ())
        counts = {f"from_{at}": Count("pk", filter=_from_ratio(low) or None) for at, low in enumerate(steps)}
        above = [*replace(self, min_ratio=0).samples(types).aggregate(**counts).values(), 0]
        return [Bar(low, here - higher, here) for low, (here, higher) in zip(steps, pairwise(above), strict=True)]


def _from_ratio(low: float) -> Q:
    return Q(log_ratio__gte=math.log(low)) if low else Q()
