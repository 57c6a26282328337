"""The labelling job: the active model and the dictionary read the raw queries, which become samples."""

import math
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from labeling.corpus import reading
from labeling.corpus.models import Query
from labeling.database import among, insert_rows
from labeling.jobs import chunks
from labeling.jobs.dispatch import Order
from labeling.jobs.models import Chunk
from labeling.jobs.run import Run
from labeling.pipeline.correcting import version_for
from labeling.projects.models import Project
from labeling.registry.models import ModelVersion
from labeling.registry.reader import Reader, stored
from labeling.review import queue, samples
from labeling.review.finding import SAMPLES
from labeling.review.models import CURRENT, NO_TYPE, UNDECIDED, Origin, Sample
from weaksup.dictionary.fusion import Prediction, annotate
from weaksup.dictionary.matching import Dictionary
from weaksup.errors import WeaksupError
from weaksup.phrases import Phrase

if TYPE_CHECKING:
    from weaksup.inference.engine import Engine

QUERIES_PER_CHUNK = 1_000
DEFAULT_LIMIT = 10_000


class _Fetched(NamedTuple):
    engine: "Engine"
    dictionary: Dictionary
    queries: list[Query]


def order_labelling(project: Project, *, limit: int = DEFAULT_LIMIT) -> Order:
    if limit < 1:
        raise WeaksupError("The limit must be 1 or more.")
    if not reading.unlabelled(project).exists():
        raise WeaksupError("There are no raw queries to label. Load some first.")
    return Order(project, "label", Phrase("Label raw queries"), {"limit": limit})


def due(version: ModelVersion) -> QuerySet[Query]:
    """The raw queries that this version has not labelled, no person has judged, and the blind queue has not drawn."""
    current = version.project.samples.filter(state__in=CURRENT).exclude(origin=Origin.ENTRY)
    settled = current.exclude(UNDECIDED, origin=Origin.QUERY, version__in=_others(version))
    return reading.unlabelled(version.project).exclude(Exists(settled.filter(key=OuterRef("key"))))


def _others(version: ModelVersion) -> QuerySet[ModelVersion]:
    return ModelVersion.with_deleted.filter(project=version.project).exclude(pk=version.pk)


def label_queries(run: Run) -> None:
    run.stage(Phrase("Choosing queries"))
    version = version_for(run)
    keys = due(version).order_by("-frequency", "key").values_list("key", flat=True)[: run.params["limit"]]
    chunks.split(run, dict.fromkeys(keys), size=QUERIES_PER_CHUNK)
    work_on_chunks(run, leading=True)
    SAMPLES.catch_up()
    _, made = chunks.totals(run)
    run.finish(
        Phrase("{version} labelled {made:,} queries.", version=version, made=made),
        "review",
    )


def work_on_chunks(run: Run, *, leading: bool = False) -> None:
    project, version = run.project, version_for(run)
    # Both as they are at the start: a large dictionary takes too long to build again for each edit.
    tools = cache(lambda: (Reader(version).engine_on_ids(), reading.dictionary(project)))

    def fetch(chunk: Chunk) -> _Fetched:
        # Of several spellings, the most frequent stands for them all.
        rows = reading.unlabelled(project).filter(key__in=among(chunk.ids)).order_by("frequency").defer("spans")
        return _Fetched(*tools(), list({query.key: query for query in rows}.values()))

    def compute(given: _Fetched) -> list[Prediction]:
        return annotate(given.engine, [query.text for query in given.queries], given.dictionary)

    def store(chunk: Chunk, given: _Fetched, predictions: list[Prediction]) -> int:
        earlier = samples.standing_for(project, Origin.QUERY, chunk.ids)
        still_due = set(due(version).filter(key__in=among(chunk.ids)).values_list("key", flat=True))
        still_due -= {key for key, old in earlier.items() if old.is_held}
        samples.supersede(old for key, old in earlier.items() if key in still_due)
        new = [_row(*pair) for pair in zip(given.queries, predictions, strict=True) if pair[0].key in still_due]
        insert_rows(Sample, new, project_id=project.pk, version_id=version.pk, origin=Origin.QUERY, rivals=[])
        return len(new)

    chunks.work(run, fetch, compute, store, stage=Phrase("Labelling queries"), unit=Phrase("queries"), leading=leading)


def _row(query: Query, prediction: Prediction) -> dict[str, Any]:
    spans = stored(prediction.spans)
    least_sure = min(prediction.findings, key=lambda finding: finding.confidence or 0, default=None)
    return {
        "text": query.text,
        "folded": query.folded,
        "wanted": int(least_sure.span.label) if least_sure else NO_TYPE,
        "log_ratio": math.log(prediction.confidence) if prediction.confidence else None,
        "key": query.key,
        "frequency": query.frequency,
        "prediction": spans,
        "proposal": spans,
        "spans": spans,
        "findings": [finding[1:] for finding in prediction.findings],
        "rank": queue.rank(doubt=1 - prediction.confidence, frequency=query.frequency),
    }
