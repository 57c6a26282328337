"""How many samples a group has, and how it divides by pattern and by ratio."""

import math
from bisect import bisect_right
from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from django.db.models import QuerySet

from labeling.corpus.search import Search
from labeling.paging import COUNTED, first
from labeling.projects.types import Types
from labeling.review import finding
from labeling.review.groups import Group
from labeling.review.models import NO_TYPE, Origin, Sample, SampleTally
from labeling.tallies import total, totals

# Ratios spread over many powers of ten; a query's confidence seldom does. The tally's triggers have these too.
STEPS = {
    Origin.ENTRY: (0, 1e-5, 1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7),
    Origin.QUERY: (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97),
    Origin.BLIND: (),
}
# So few samples are quicker to read than to search.
FEW = 3_000


class Pattern(NamedTuple):
    said: int
    wanted: int
    size: int


class Bar(NamedTuple):
    """`size` samples lie from `low` up to the next bar's, and `from_here` in this bar and those above it."""

    low: float
    size: int
    from_here: int


class Census:
    """From the tallies where they can tell. Otherwise it finds the samples, and stops at `COUNTED` unless `in_full`."""

    def __init__(self, group: Group, types: Types, *, in_full: bool = False) -> None:
        self.group, self.types, self.in_full = group, types, in_full
        self.steps = STEPS[Origin(group.origin)]
        self.is_tallied = not group.text and group.type is None and group.min_ratio in (0, *self.steps)

    def of(self, group: Group) -> "Census":
        return self if group == self.group else Census(group, self.types, in_full=self.in_full)

    @property
    def is_whole(self) -> bool:
        """If not, each figure is only the least that it can be."""
        return self.is_tallied or self.in_full or len(self._found) < COUNTED

    @cached_property
    def patterns(self) -> list[Pattern]:
        """The largest first."""
        if self.is_tallied:
            counted = totals(self._tallies, "said", "wanted")
        else:
            counted = Counter((said, wanted) for _, said, wanted, _ in self._found)
        patterns = (Pattern(said, wanted, size) for (said, wanted), size in counted.items())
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
            part = replace(self.group, said=pattern.said, wanted=pattern.wanted)
            return list(part.samples(self.types).order_by("pk")[:count])
        ids = [pk for pk, said, wanted, _ in self._found if (said, wanted) == pattern[:2]]
        return list(Sample.objects.filter(pk__in=ids[:count]).order_by("pk"))

    @cached_property
    def search(self) -> Search | None:
        """For the group's samples, where that is quicker than reading them in turn."""
        return None if self.is_tallied or self.ceiling <= FEW else finding.search(self.group, self.types)

    @property
    def ceiling(self) -> int:
        """The most that the group's size can be, by the tallies alone."""
        return total(self._tallies)

    @property
    def _tallies(self) -> QuerySet[SampleTally]:
        """Of the smallest tallied group that holds this one."""
        group = self.group
        rows = SampleTally.objects.filter(project_id=self.types.project.pk, state=group.state, origin=group.origin)
        if group.wanted is not None:
            rows = rows.filter(said=group.said or NO_TYPE, wanted=group.wanted)
        return rows.filter(bar__gte=bisect_right(self.steps, group.min_ratio) - 1)

    @cached_property
    def _found(self) -> list[tuple[int, int, int, float | None]]:
        rows = self.group.samples(self.types).order_by("pk").values_list("pk", "said", "wanted", "log_ratio")
        return list(rows) if self.in_full else first(rows, COUNTED, self.search)
