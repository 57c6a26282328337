"""The labelling job: the active model and the dictionary read the raw queries, which become samples."""

import math
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from labeling.corpus import reading
from labeling.corpus.models import Query
from labeling.database import insert_rows
from labeling.jobs import chunks
from labeling.jobs.dispatch import Order
from labeling.jobs.run import Run
from labeling.pipeline.correcting import version_for
from labeling.projects.models import Project
from labeling.projects.types import Types
from labeling.registry.models import ModelVersion
from labeling.registry.reader import Reader
from labeling.review import queue, samples
from labeling.review.models import CURRENT, NO_TYPE, UNDECIDED, Origin, Sample
from weaksup.dictionary.fusion import Prediction
from weaksup.errors import WeaksupError
from weaksup.phrases import Phrase

QUERIES_PER_CHUNK = 500
DEFAULT_LIMIT = 10_000


def order_labelling(project: Project, *, limit: int = DEFAULT_LIMIT) -> Order:
    if limit < 1:
        raise WeaksupError("The limit must be 1 or more.")
    if not reading.unlabelled(project).exists():
        raise WeaksupError("There are no raw queries to label. Load some with `weaksup load PROJECT queries FILE`.")
    return Order(project, "label", Phrase("Label raw queries"), {"limit": limit})


def due(version: ModelVersion) -> QuerySet[Query]:
    """The raw queries that this version has not labelled, no person has judged, and the blind queue has not drawn."""
    current = version.project.samples.filter(state__in=CURRENT).exclude(origin=Origin.ENTRY)
    settled = current.exclude(UNDECIDED, origin=Origin.QUERY, version__in=_others(version))
    return reading.unlabelled(version.project).exclude(Exists(settled.filter(key=OuterRef("key"))))


def _others(version: ModelVersion) -> QuerySet[ModelVersion]:
    return version.project.versions.exclude(pk=version.pk)


def label_queries(run: Run) -> None:
    run.stage(Phrase("Choosing queries"))
    version = version_for(run)
    keys = due(version).order_by("-frequency", "key").values_list("key", flat=True)[: run.params["limit"]]
    chunks.split(run, dict.fromkeys(keys), size=QUERIES_PER_CHUNK)
    work_on_chunks(run, leading=True)
    _, made = chunks.totals(run)
    run.finish(
        Phrase("{version} labelled {made:,} queries.", version=version, made=made),
        "review",
    )


def work_on_chunks(run: Run, *, leading: bool = False) -> None:
    project, version = run.project, version_for(run)
    reader = Reader(version)
    for chunk in chunks.take(run, stage=Phrase("Labelling queries"), unit=Phrase("queries"), leading=leading):
        # Of several spellings, the most frequent stands for them all.
        rows = reading.unlabelled(project).filter(key__in=chunk.ids).order_by("frequency")
        queries = list({query.key: query for query in rows}.values())
        predictions = reader.annotate([query.text for query in queries], with_dictionary=True)
        with project.locked():
            types = Types(project)
            earlier = samples.standing_for(project, Origin.QUERY, chunk.ids)
            still_due = set(due(version).filter(key__in=chunk.ids).values_list("key", flat=True))
            still_due -= {key for key, old in earlier.items() if old.is_held}
            samples.supersede(old for key, old in earlier.items() if key in still_due)
            new = [_row(*pair, types) for pair in zip(queries, predictions, strict=True) if pair[0].key in still_due]
            insert_rows(Sample, new, project_id=project.pk, version_id=version.pk, origin=Origin.QUERY, rivals=[])
            chunks.complete(run, chunk, made=len(new))


def _row(query: Query, prediction: Prediction, types: Types) -> dict[str, Any]:
    spans = types.store(prediction.spans)
    least_sure = min(prediction.findings, key=lambda finding: finding.confidence or 0, default=None)
    return {
        "text": query.text,
        "folded": query.folded,
        "wanted": types.ids[least_sure.span.label] if least_sure else NO_TYPE,
        "log_ratio": math.log(prediction.confidence) if prediction.confidence else None,
        "key": query.key,
        "frequency": query.frequency,
        "prediction": spans,
        "proposal": spans,
        "spans": spans,
        "findings": [finding[1:] for finding in prediction.findings],
        "rank": queue.rank(doubt=1 - prediction.confidence, frequency=query.frequency),
    }
