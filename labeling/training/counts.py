"""What the overview and the forms say of the work ahead, without reading whole tables."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Q

from labeling.common.tallies import totals
from labeling.corpus import selectors
from labeling.corpus.models import Split
from labeling.projects.models import Project
from labeling.review import samples
from labeling.review.models import Origin, SampleState
from labeling.training.data import RAW_BUDGET, bulk_drawn, training_gold, training_queries


class Approved(NamedTuple):
    reviewed: int
    bulk: int


def approved(project: Project) -> Approved:
    """The size of `data.approved_samples`: the tallies, less the few samples whose text is gold."""
    learned = samples.tallies(project).filter(Q(origin=Origin.ENTRY) | Q(in_bulk=True), state=SampleState.APPROVED)
    counted = {False: 0, True: 0} | totals(learned, "in_bulk")

    def approved_among(*splits: str) -> dict[int, tuple[str, bool]]:
        rows = project.samples.filter(key__in=selectors.queries(project, *splits).order_by().values("key"))
        # Sifted here: given the state, SQLite would walk all the approved samples instead of looking up the keys.
        listed = rows.values_list("pk", "state", "origin", "bulk")
        return {pk: (origin, bulk is not None) for pk, state, origin, bulk in listed if state == SampleState.APPROVED}

    if any(counted.values()):
        labelled = {pk: how for pk, how in approved_among(Split.TRAIN).items() if how[0] != Origin.ENTRY}
        for origin, in_bulk in (approved_among(Split.DEV, Split.TEST) | labelled).values():
            counted[in_bulk] -= origin == Origin.ENTRY or in_bulk
    return Approved(counted[False], counted[True])


@dataclass(frozen=True)
class TrainingCounts:
    """How much there is to train on."""

    gold: int
    reviewed: int
    bulk: int
    raw: int

    @property
    def bulk_drawn(self) -> int:
        return bulk_drawn(reviewed=self.reviewed, bulk=self.bulk)

    @property
    def approved(self) -> int:
        return self.reviewed + self.bulk


def training_counts(project: Project) -> TrainingCounts:
    raw = training_queries(project).order_by()[:RAW_BUDGET].count()
    return TrainingCounts(training_gold(project).count(), *approved(project), raw)
