"""Queries that become gold by review: labelled ones join train, and blind ones dev and test."""

import heapq
import random

from labeling.corpus import reading
from labeling.corpus.models import GOLD_SPLITS, Query, Split, text_fields
from labeling.database import insert_rows
from labeling.projects.models import Project
from labeling.review.models import CURRENT, Origin, Sample, State, unheld
from labeling.review.samples import retire
from weaksup.errors import WeaksupError, quoted

BLIND_DRAW = 20
# Blind labels go to dev until it has this many, since dev decides and test only reports.
ENOUGH_DEV = 100


def follow(sample: Sample) -> None:
    """Make the gold agree with the sample's latest decision. The raw query stays in the log."""
    sample.refresh_from_db()
    earlier = twin_of(sample)
    if earlier and _is_as_review_left_it(earlier, sample):
        earlier.delete()
    elif earlier and (sample.gold_id or sample.state == State.APPROVED):
        raise WeaksupError(
            f"{quoted(sample.text)} has other gold labels by now; a reviewer can change them on the Queries page."
        )
    row = None
    if sample.state == State.APPROVED:
        split = earlier.split if earlier else _split_for(sample)
        fields = text_fields(sample.text) | {"spans": sample.spans, "frequency": sample.frequency}
        row = Query.objects.create(project=sample.project, split=split, **fields)
    Sample.objects.filter(pk=sample.pk).update(gold=row)


def twin_of(sample: Sample) -> Query | None:
    return reading.queries(sample.project, *GOLD_SPLITS).filter(key=sample.key).order_by("key").first()


def _is_as_review_left_it(row: Query, sample: Sample) -> bool:
    if row.pk != sample.gold_id or (row.split == Split.TRAIN) != (sample.origin == Origin.QUERY):
        return False
    return bool(row.spans == sample.decisions.get(revision=sample.revision - 1).spans)


def _split_for(sample: Sample) -> str:
    if sample.origin == Origin.QUERY:
        return Split.TRAIN
    return (
        Split.TEST if sample.key % 2 and reading.queries(sample.project, Split.DEV).count() >= ENOUGH_DEV else Split.DEV
    )


def draw_blind(project: Project) -> None:
    """Fill the blind queue with raw queries, each as likely as it is frequent (Efraimidis and Spirakis 2006)."""
    # A rejected text is no real query, a blind one is drawn already, and a held one is on someone's screen.
    about_queries = project.samples.filter(state__in=CURRENT).exclude(origin=Origin.ENTRY)
    spoken_for = about_queries.exclude(unheld(), origin=Origin.QUERY, state=State.PENDING).values("key")
    rows = reading.unlabelled(project).filter(frequency__gt=0).exclude(key__in=spoken_for).order_by()
    candidates = rows.values_list("key", "text", "frequency").iterator()
    drawn = heapq.nsmallest(BLIND_DRAW, candidates, key=lambda row: random.expovariate(row[2]))
    with project.locked():
        taken = set(spoken_for.filter(key__in=[key for key, _, _ in drawn]).values_list("key", flat=True))
        new = {
            key: {"key": key, "text": text, "frequency": frequency}
            for key, text, frequency in drawn
            if key not in taken
        }
        retire(project.samples.filter(origin=Origin.QUERY, key__in=new))
        blank: dict[str, list] = {name: [] for name in ("prediction", "proposal", "rivals", "spans")}
        insert_rows(Sample, list(new.values()), project_id=project.pk, origin=Origin.BLIND, **blank)
