"""How many samples a group has, and how it divides by pattern and by ratio."""

import math
from bisect import bisect_right
from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from django.db.models import QuerySet

from labeling.common.paging import COUNT_LIMIT
from labeling.common.tallies import total, totals
from labeling.projects.types import ProjectTypes
from labeling.review.groups import SampleGroup
from labeling.review.models import NO_TYPE, Origin, Sample, SampleTally

# Ratios spread over many powers of ten; a query's confidence seldom does. The tally's triggers have these too.
STEPS = {
    Origin.ENTRY: (0, 1e-5, 1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7),
    Origin.QUERY: (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97),
    Origin.BLIND: (),
}


class Pattern(NamedTuple):
    predicted_type: int
    target_type: int
    size: int


class Bar(NamedTuple):
    """`size` samples lie from `low` up to the next bar's, and `from_here` in this bar and those above it."""

    low: float
    size: int
    from_here: int


class FacetCounts:
    """The counts come from the tallies if possible. A search stops at `COUNT_LIMIT` unless it is `in_full`."""

    def __init__(self, group: SampleGroup, types: ProjectTypes, *, in_full: bool = False) -> None:
        self.group, self.types, self.in_full = group, types, in_full
        self.steps = STEPS[Origin(group.origin)]
        self.is_tallied = not group.text and group.type is None and group.min_ratio in (0, *self.steps)

    def of(self, group: SampleGroup) -> "FacetCounts":
        return self if group == self.group else FacetCounts(group, self.types, in_full=self.in_full)

    @property
    def is_whole(self) -> bool:
        """If not, each figure is only the least that it can be."""
        return self.is_tallied or self.in_full or len(self._found) < COUNT_LIMIT

    @cached_property
    def patterns(self) -> list[Pattern]:
        """The largest first."""
        if self.is_tallied:
            counted = totals(self._tallies, "predicted_type", "target_type")
        else:
            counted = Counter((predicted_type, target_type) for _, predicted_type, target_type, _ in self._found)
        patterns = (
            Pattern(predicted_type, target_type, size) for (predicted_type, target_type), size in counted.items()
        )
        return sorted(patterns, key=lambda pattern: (-pattern.size, pattern))

    @property
    def size(self) -> int:
        return sum(pattern.size for pattern in self.patterns)

    @cached_property
    def bars(self) -> list[Bar]:
        if self.is_tallied:
            counted = totals(self._tallies, "bar")
        else:
            edges = [math.log(low) for low in self.steps[1:]]
            counted = Counter(0 if ratio is None else bisect_right(edges, ratio) for *_, ratio in self._found)
        sizes = [counted.get(at, 0) for at in range(len(self.steps))]
        return [Bar(low, sizes[at], sum(sizes[at:])) for at, low in enumerate(self.steps)]

    def preview(self, pattern: Pattern, count: int) -> list[Sample]:
        """Its first samples."""
        if self.is_tallied:
            part = replace(self.group, predicted_type=pattern.predicted_type, target_type=pattern.target_type)
            return list(part.samples(self.types).order_by("pk")[:count])
        ids = [pk for pk, predicted_type, target_type, _ in self._found if (predicted_type, target_type) == pattern[:2]]
        return list(Sample.objects.filter(pk__in=ids[:count]).order_by("pk"))

    @property
    def ceiling(self) -> int:
        """The most that the group's size can be, by the tallies alone."""
        return total(self._tallies)

    @property
    def _tallies(self) -> QuerySet[SampleTally]:
        """Of the smallest tallied group that holds this one."""
        group = self.group
        rows = SampleTally.objects.filter(project_id=self.types.project.pk, state=group.state, origin=group.origin)
        if group.target_type is not None:
            rows = rows.filter(predicted_type=group.predicted_type or NO_TYPE, target_type=group.target_type)
        return rows.filter(bar__gte=bisect_right(self.steps, group.min_ratio) - 1)

    @cached_property
    def _found(self) -> list[tuple[int, int, int, float | None]]:
        rows = (
            self.group.samples(self.types)
            .order_by("pk")
            .values_list("pk", "predicted_type", "target_type", "log_ratio")
        )
        return list(rows if self.in_full else rows[:COUNT_LIMIT])
