"""This module counts a group's samples, in total, by pattern and by ratio."""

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

# Lower edges of the histogram's bars, repeated in the tally triggers. Entry ratios span many powers of ten.
BAR_EDGES = {
    Origin.ENTRY: (0, 1e-5, 1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7),
    Origin.QUERY: (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97),
    Origin.BLIND: (),
    Origin.GOLD: (),
}


class Pattern(NamedTuple):
    predicted_type: int
    target_type: int
    size: int


class Bar(NamedTuple):
    """A histogram bar has `size` samples from `low` up to the next bar, and `from_here` in it and all above it."""

    low: float
    size: int
    from_here: int


class FacetCounts:
    """Facet counts come from the tallies if possible, else from a scan that stops at `COUNT_LIMIT` unless `in_full`."""

    def __init__(self, group: SampleGroup, types: ProjectTypes, *, in_full: bool = False) -> None:
        self.group, self.types, self.in_full = group, types, in_full
        self.steps = BAR_EDGES[Origin(group.origin)]
        self.is_tallied = not group.text and group.type is None and group.min_ratio in (0, *self.steps)

    def for_group(self, group: SampleGroup) -> "FacetCounts":
        return self if group == self.group else FacetCounts(group, self.types, in_full=self.in_full)

    @property
    def is_exact(self) -> bool:
        """Return whether the counts are exact. If not, each is a lower bound."""
        return self.is_tallied or self.in_full or len(self._rows) < COUNT_LIMIT

    @cached_property
    def patterns(self) -> list[Pattern]:
        """Return the group's patterns, the largest first."""
        if self.is_tallied:
            counts = totals(self._tallies, "predicted_type", "target_type")
        else:
            counts = Counter((predicted_type, target_type) for _, predicted_type, target_type, _ in self._rows)
        patterns = (Pattern(predicted, target, size) for (predicted, target), size in counts.items())
        return sorted(patterns, key=lambda pattern: (-pattern.size, pattern))

    @property
    def size(self) -> int:
        return sum(pattern.size for pattern in self.patterns)

    @cached_property
    def bars(self) -> list[Bar]:
        if self.is_tallied:
            counts = totals(self._tallies, "bar")
        else:
            edges = [math.log(low) for low in self.steps[1:]]
            counts = Counter(0 if ratio is None else bisect_right(edges, ratio) for *_, ratio in self._rows)
        sizes = [counts.get(i, 0) for i in range(len(self.steps))]
        return [Bar(low, sizes[i], sum(sizes[i:])) for i, low in enumerate(self.steps)]

    def samples_of(self, pattern: Pattern) -> QuerySet[Sample]:
        part = replace(self.group, predicted_type=pattern.predicted_type, target_type=pattern.target_type)
        return part.samples(self.types)

    def preview(self, pattern: Pattern, count: int) -> list[Sample]:
        """Return the pattern's first `count` samples."""
        if self.is_tallied:
            return list(self.samples_of(pattern).order_by("pk")[:count])
        ids = [pk for pk, predicted_type, target_type, _ in self._rows if (predicted_type, target_type) == pattern[:2]]
        return list(Sample.objects.filter(pk__in=ids[:count]).order_by("pk"))

    @property
    def max_size(self) -> int:
        """Return an upper bound on the group's size, from the tallies alone."""
        return total(self._tallies)

    @property
    def _tallies(self) -> QuerySet[SampleTally]:
        """Return the tallies of the smallest tallied group that contains this one."""
        group = self.group
        rows = SampleTally.objects.filter(project_id=self.types.project.pk, state=group.state, origin=group.origin)
        if group.target_type is not None:
            rows = rows.filter(predicted_type=group.predicted_type or NO_TYPE, target_type=group.target_type)
        return rows.filter(bar__gte=bisect_right(self.steps, group.min_ratio) - 1)

    @cached_property
    def _rows(self) -> list[tuple[int, int, int, float | None]]:
        samples = self.group.samples(self.types).order_by("pk")
        rows = samples.values_list("pk", "predicted_type", "target_type", "log_ratio")
        return list(rows if self.in_full else rows[:COUNT_LIMIT])
