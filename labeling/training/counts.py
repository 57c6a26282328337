"""This module counts the training data for the overview and the forms, without reading whole tables."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Q, QuerySet

from labeling.common.tallies import totals
from labeling.corpus import selectors
from labeling.corpus.models import Split
from labeling.projects.models import Project
from labeling.review import samples
from labeling.review.models import Origin, SampleState
from labeling.training.data import RAW_BUDGET, bulk_drawn, training_gold, training_proposals, training_queries


class ApprovedCounts(NamedTuple):
    reviewed: int
    bulk: int


def approved(project: Project) -> ApprovedCounts:
    """Count `data.approved_samples` from the tallies, less the few samples whose text is gold or drawn blind."""
    tallies = samples.tallies(project).filter(Q(origin=Origin.ENTRY) | Q(in_bulk=True), state=SampleState.APPROVED)
    counts = {False: 0, True: 0} | totals(tallies, "in_bulk")

    def approved_among(keys: QuerySet) -> dict[int, tuple[str, bool]]:
        rows = project.samples.filter(key__in=keys)
        # Filter in Python: given the state, SQLite would scan all approved samples instead of looking up the keys.
        values = rows.values_list("pk", "state", "origin", "bulk")
        return {pk: (origin, bulk is not None) for pk, state, origin, bulk in values if state == SampleState.APPROVED}

    if any(counts.values()):
        train = selectors.queries(project, Split.TRAIN).order_by().values("key")
        taken = approved_among(train) | approved_among(samples.blind_keys(project))
        labelled = {pk: source for pk, source in taken.items() if source[0] != Origin.ENTRY}
        for origin, in_bulk in (approved_among(selectors.evaluation_keys(project)) | labelled).values():
            counts[in_bulk] -= origin == Origin.ENTRY or in_bulk
    return ApprovedCounts(counts[False], counts[True])


@dataclass(frozen=True)
class TrainingCounts:
    """These counts say how many examples each source has for training."""

    gold: int
    reviewed: int
    bulk: int
    raw: int
    proposals: int

    @property
    def bulk_drawn(self) -> int:
        return bulk_drawn(reviewed=self.reviewed, bulk=self.bulk)

    @property
    def approved(self) -> int:
        return self.reviewed + self.bulk


def training_counts(project: Project) -> TrainingCounts:
    raw = training_queries(project).order_by()[:RAW_BUDGET].count()
    proposals = training_proposals(project)[:RAW_BUDGET].count()
    return TrainingCounts(training_gold(project).count(), *approved(project), raw, proposals)
