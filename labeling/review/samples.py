"""Counting, retiring and exporting samples."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Q, QuerySet

from labeling.common.database import sql_list
from labeling.common.tallies import totals
from labeling.corpus import selectors
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from labeling.registry.models import ModelVersion
from labeling.review.models import CURRENT, OPEN, UNDECIDED, Origin, Sample, SampleState, SampleTally
from weaksup.formats.jsonl import span_objects


def current(project: Project) -> QuerySet[Sample]:
    """Blind ones are left out: no machine labelled them."""
    return project.samples.filter(state__in=CURRENT).exclude(origin=Origin.BLIND)


def tallies(project: Project) -> QuerySet[SampleTally]:
    return SampleTally.objects.filter(project_id=project.pk)


def state_counts(project: Project) -> dict[str, int]:
    counted = totals(tallies(project).exclude(origin=Origin.BLIND), "state")
    return {state.value: counted.get(state, 0) for state in CURRENT}


def retire(samples: QuerySet[Sample]) -> None:
    samples.filter(state__in=CURRENT).update(state=SampleState.RETIRED, held_by=None, held_until=None)


def retire_stale_queries(project: Project) -> None:
    """Those that are not gold by review though their query has become gold, or has left the log."""
    waiting = project.samples.filter(Q(state__in=OPEN) | UNDECIDED).exclude(origin=Origin.ENTRY)
    retire(waiting.exclude(key__in=selectors.unlabelled_queries(project).order_by().values("key")))


def as_objects(project: Project) -> Iterator[dict[str, Any]]:
    """The current samples as records with further keys."""
    types = ProjectTypes(project)
    numbers: dict[int | None, int] = dict(ModelVersion.with_deleted.filter(project=project).values_list("pk", "number"))

    def scored(spans: Any, log_ratio: float | None) -> dict[str, Any]:
        ratio = None if log_ratio is None else math.exp(log_ratio)
        return {"spans": span_objects(types.from_stored(spans)), "ratio": ratio, "log_ratio": log_ratio}

    for sample in current(project).order_by("pk").iterator():
        yield {
            "text": sample.text,
            **scored(sample.spans, sample.log_ratio if sample.origin == Origin.ENTRY else None),
            "origin": sample.origin,
            "state": sample.state,
            "bulk": sample.bulk_id is not None,
            "model": numbers[sample.version_id],
            "strategy": sample.strategy,
            "prediction": span_objects(types.from_stored(sample.prediction)),
            "proposal": span_objects(types.from_stored(sample.proposal)),
            "rivals": [scored(*rival) for rival in sample.rivals],
        }


def lock_current_samples(project: Project, origin: str, keys: Iterable[int]) -> dict[int, Sample]:
    """The texts' current samples, locked so that no decision can land before they are superseded."""
    # By key alone: while the table grows, the planner would else walk the index of states.
    rows = project.samples.filter(key__in=sql_list(keys)).select_for_update(no_key=True)
    found = rows.only("key", "origin", "state", "bulk", "held_until", "version", "strategy")
    return {sample.key: sample for sample in found if sample.origin == origin and sample.state in CURRENT}


def supersede(samples: Iterable[Sample]) -> None:
    replaced = Sample.objects.filter(pk__in=[sample.pk for sample in samples])
    replaced.update(state=SampleState.SUPERSEDED, held_by=None, held_until=None)
