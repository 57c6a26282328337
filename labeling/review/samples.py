"""This module counts, retires, supersedes and exports samples."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Q, QuerySet

from labeling.common.database import sql_list
from labeling.common.tallies import totals
from labeling.corpus import selectors
from labeling.corpus.models import GOLD_SPLITS
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from labeling.registry.models import ModelVersion
from labeling.review.models import CURRENT, OPEN, UNDECIDED, WITHOUT_MODEL, Origin, Sample, SampleState, SampleTally


def current(project: Project) -> QuerySet[Sample]:
    """Return the current samples except those that no model labelled."""
    return project.samples.filter(state__in=CURRENT).exclude(origin__in=WITHOUT_MODEL)


def tallies(project: Project) -> QuerySet[SampleTally]:
    return SampleTally.objects.filter(project_id=project.pk)


def state_counts(project: Project) -> dict[str, int]:
    counts = totals(tallies(project).exclude(origin__in=WITHOUT_MODEL), "state")
    return {state.value: counts.get(state, 0) for state in CURRENT}


def retire(samples: QuerySet[Sample]) -> None:
    samples.filter(state__in=CURRENT).update(state=SampleState.RETIRED, held_by=None, held_until=None)


def retire_stale_queries(project: Project) -> None:
    """Retire the open and bulk-approved samples whose query has become gold, or has left the log or the gold."""
    waiting = project.samples.filter(Q(state__in=OPEN) | UNDECIDED, origin__in=(Origin.QUERY, Origin.BLIND))
    retire(waiting.exclude(key__in=selectors.unlabelled_queries(project).order_by().values("key")))
    gold = selectors.queries(project, *GOLD_SPLITS).order_by().values("pk")
    retire(project.samples.filter(state__in=OPEN, origin=Origin.GOLD).exclude(gold__in=gold))


def blind_keys(project: Project) -> QuerySet:
    return project.samples.filter(state__in=OPEN, origin=Origin.BLIND).values("key")


def set_aside_keys(project: Project) -> QuerySet:
    """Return the keys of the texts that a person rejected, or that are in the blind queue for dev or test."""
    return project.samples.filter(Q(state=SampleState.REJECTED) | Q(state__in=OPEN, origin=Origin.BLIND)).values("key")


def as_objects(project: Project, rows: QuerySet[Sample]) -> Iterator[dict[str, Any]]:
    """Yield the samples as JSON records with extra keys."""
    types = ProjectTypes(project)
    numbers: dict[int | None, int] = dict(ModelVersion.with_deleted.filter(project=project).values_list("pk", "number"))

    def scored(spans: Any, log_ratio: float | None) -> dict[str, Any]:
        ratio = None if log_ratio is None else math.exp(log_ratio)
        return {"spans": types.as_objects(spans), "ratio": ratio, "log_ratio": log_ratio}

    for sample in rows.order_by("pk").iterator():
        yield {
            "text": sample.text,
            **scored(sample.spans, sample.log_ratio if sample.origin == Origin.ENTRY else None),
            "origin": sample.origin,
            "state": sample.state,
            "bulk": sample.bulk_id is not None,
            "model": numbers.get(sample.version_id),
            "strategy": sample.strategy,
            "prediction": types.as_objects(sample.prediction),
            "proposal": types.as_objects(sample.proposal),
            "rivals": [scored(*rival) for rival in sample.rivals],
        }


def lock_current_samples(project: Project, origin: str, keys: Iterable[int]) -> dict[int, Sample]:
    """Return the texts' current samples by key, locked so that no decision lands before they are superseded."""
    # Filter by key alone, or the planner would scan the state index while the table grows.
    rows = project.samples.filter(key__in=sql_list(keys)).select_for_update(no_key=True)
    samples = rows.only("key", "origin", "state", "bulk", "held_until", "version", "strategy")
    return {sample.key: sample for sample in samples if sample.origin == origin and sample.state in CURRENT}


def supersede(samples: Iterable[Sample]) -> None:
    replaced = Sample.objects.filter(pk__in=[sample.pk for sample in samples])
    replaced.update(state=SampleState.SUPERSEDED, held_by=None, held_until=None)
