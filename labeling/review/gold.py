"""This module turns reviewed queries into gold: machine-labelled ones join train, and blind ones dev or test."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, QuerySet

from labeling.common.database import id_in, insert_rows
from labeling.corpus import selectors
from labeling.corpus.models import GOLD_SPLITS, DrawOrder, Query, Split, text_fields
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes, StoredSpans
from labeling.review.models import CURRENT, UNDECIDED, Origin, Sample, SampleState, unheld
from labeling.review.samples import retire
from weaksup.errors import WeaksupError, quoted

BLIND_DRAW_SIZE = 20
# Blind labels go to dev until it has this many, since promotion depends on dev and test is only reported.
MIN_DEV_QUERIES = 100


def sync_gold(sample: Sample, spans: StoredSpans | None, types: ProjectTypes) -> Query | None:
    """Make the gold query match the approved `spans`, or remove it if they are None. The raw query stays."""
    if sample.origin == Origin.ENTRY or (spans is None and sample.gold_id is None):
        return None
    # There is seldom a gold query, so check cheaply before the slow filter for visible rows.
    splits = Query.objects.filter(project_id=sample.project_id, key=sample.key).values_list("split", flat=True)
    old = _gold(sample.project).filter(key=sample.key).order_by("key").first() if {*splits} - {Split.RAW} else None
    if old and not _is_unchanged_since_review(old, sample, types):
        raise WeaksupError(
            "{text} has other gold labels by now; a reviewer can change them on the Queries page.",
            text=quoted(sample.text),
        )
    if old:
        old.delete()
    if spans is None:
        return None
    fields = text_fields(sample.text) | {
        "spans": spans,
        "frequency": sample.frequency,
        "newest_type_id": types.newest_id,
    }
    return Query.objects.create(project=sample.project, split=old.split if old else _split_for(sample), **fields)


def already_gold(project: Project, samples: Iterable[Sample]) -> list[int]:
    """Return the ids of the samples whose raw query is already gold."""
    keys = {sample.pk: sample.key for sample in samples if sample.origin in (Origin.QUERY, Origin.BLIND)}
    gold_keys = (
        set(_gold(project).filter(key__in=keys.values()).order_by().values_list("key", flat=True)) if keys else ()
    )
    return [pk for pk, key in keys.items() if key in gold_keys]


def _gold(project: Project) -> QuerySet[Query]:
    return selectors.queries(project, *GOLD_SPLITS)


def _is_unchanged_since_review(row: Query, sample: Sample, types: ProjectTypes) -> bool:
    if row.pk != sample.gold_id or (row.split == Split.TRAIN) != (sample.origin == Origin.QUERY):
        return False
    return types.from_stored(row.spans) == types.from_stored(sample.spans)


def _split_for(sample: Sample) -> str:
    if sample.origin == Origin.QUERY:
        return Split.TRAIN
    return (
        Split.TEST
        if sample.key % 2 and selectors.queries(sample.project, Split.DEV).count() >= MIN_DEV_QUERIES
        else Split.DEV
    )


def _weighted_draw(project: Project, free: QuerySet[Query]) -> list[tuple[int, str, int]]:
    # Query this separately from `free`, or the database would sort all the queries instead of using its index.
    ordered = Query.objects.filter(project=project, split=Split.RAW, frequency__gt=0).order_by(DrawOrder())
    limit = 4 * BLIND_DRAW_SIZE
    while True:
        ids = list(ordered.values_list("pk", flat=True)[:limit])
        rows = free.filter(id_in(ids)).order_by().values_list("pk", "key", "text", "frequency")
        by_id = {row[0]: row[1:] for row in rows}
        if len(by_id) >= BLIND_DRAW_SIZE or len(ids) < limit:
            return [by_id[pk] for pk in ids if pk in by_id][:BLIND_DRAW_SIZE]
        limit *= 4


def draw_blind(project: Project) -> None:
    """Fill the blind queue with raw queries, each as likely as it is frequent."""
    # Skip texts that are rejected (not real queries), already drawn, or leased (on someone's screen).
    query_samples = project.samples.filter(state__in=CURRENT).exclude(origin=Origin.ENTRY)
    reserved = query_samples.exclude(unheld(), UNDECIDED, origin=Origin.QUERY)
    free = selectors.unlabelled_queries(project).exclude(Exists(reserved.filter(key=OuterRef("key"))))
    drawn = _weighted_draw(project, free)
    with project.locked():
        taken = set(reserved.filter(key__in=[key for key, _, _ in drawn]).values_list("key", flat=True))
        new = {key: text_fields(text) | {"frequency": frequency} for key, text, frequency in drawn if key not in taken}
        # A bulk approval stands, though training leaves it out while its text is on the way to dev or test.
        retire(project.samples.filter(origin=Origin.QUERY, state=SampleState.PENDING, key__in=new))
        blank: dict[str, list] = {name: [] for name in ("prediction", "proposal", "rivals", "spans")}
        insert_rows(Sample, list(new.values()), project_id=project.pk, origin=Origin.BLIND, **blank)
