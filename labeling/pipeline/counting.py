"""What the overview and the forms say of the work ahead, without reading whole tables."""

from typing import NamedTuple

from django.db.models import Avg, Q, QuerySet
from django.db.models.functions import Length

from labeling.corpus import reading
from labeling.corpus.models import DictionaryEntry, Query, Split
from labeling.database import id_among
from labeling.projects.models import Project
from labeling.review import samples
from labeling.review.models import Origin, State
from labeling.tallies import totals
from weaksup.splits import KEY_RANGE

# Rows that stand for all the others. Keys are hashes, so the lowest are a random draw.
PROBED = 500


class Approved(NamedTuple):
    reviewed: int
    bulk: int


def approved(project: Project) -> Approved:
    """The size of `material.approved_samples`: the tallies, less the few samples whose text is gold."""
    learned = samples.tallies(project).filter(Q(origin=Origin.ENTRY) | Q(in_bulk=True), state=State.APPROVED)
    counted = {False: 0, True: 0} | totals(learned, "in_bulk")

    def approved_among(*splits: str) -> dict[int, tuple[str, bool]]:
        rows = project.samples.filter(key__in=reading.queries(project, *splits).order_by().values("key"))
        # Sifted here: given the state, SQLite would walk all the approved samples instead of looking up the keys.
        listed = rows.values_list("pk", "state", "origin", "bulk")
        return {pk: (origin, bulk is not None) for pk, state, origin, bulk in listed if state == State.APPROVED}

    if any(counted.values()):
        labelled = {pk: how for pk, how in approved_among(Split.TRAIN).items() if how[0] != Origin.ENTRY}
        for origin, in_bulk in (approved_among(Split.DEV, Split.TEST) | labelled).values():
            counted[in_bulk] -= origin == Origin.ENTRY or in_bulk
    return Approved(counted[False], counted[True])


def mean_entry_length(project: Project) -> float:
    drawn = DictionaryEntry.objects.filter(project=project).order_by("key")[:PROBED]
    return float(drawn.aggregate(mean=Avg(Length("text"), default=0))["mean"])


def has_any(project: Project, raw: QuerySet[Query], *, among: int) -> bool | None:
    """Whether `raw`, a part of `among` raw queries, has a row. None if that is not known, but it has hardly any."""
    if among <= 2 * PROBED:
        return raw.exists()
    newest = Query.objects.filter(project=project, split=Split.RAW).order_by("-pk")[:PROBED]
    drawn = Query.objects.filter(project=project, key__lt=KEY_RANGE // among * PROBED)
    return any(raw.filter(id_among(some.values_list("pk", flat=True))).exists() for some in (newest, drawn)) or None
