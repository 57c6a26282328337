"""Assembling training data. Whatever the job, a text that equals a dev or test query is left out."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, QuerySet

from labeling.corpus import reading
from labeling.corpus.models import Query, Split
from labeling.projects.models import Project
from labeling.projects.types import Types
from labeling.review.models import Sample, State
from weaksup.formats.jsonl import span_objects
from weaksup.spans import Record
from weaksup.training.recipes import SAMPLE_BUDGET, Material


@dataclass(frozen=True)
class Supply:
    """How much there is to train on."""

    gold: int
    reviewed: int
    bulk: int

    @property
    def bulk_drawn(self) -> int:
        return min(self.bulk, max(0, SAMPLE_BUDGET - self.reviewed))

    @property
    def approved(self) -> int:
        return self.reviewed + self.bulk


@dataclass(frozen=True)
class Assembly:
    """Records by source, each under the id of its query or sample."""

    sources: dict[str, dict[int, Record]]
    approved: int = 0

    @property
    def material(self) -> Material:
        gold, *samples = (list(records.values()) for records in self.sources.values())
        return Material(gold, [record for records in samples for record in records])

    @property
    def counts(self) -> dict[str, int]:
        return {source: len(records) for source, records in self.sources.items()} | {"approved": self.approved}

    def manifest(self) -> Iterator[dict[str, Any]]:
        for source, records in self.sources.items():
            for pk, record in records.items():
                yield {"text": record.text, "spans": span_objects(record.spans), "source": source, "id": pk}


def training_gold(project: Project) -> QuerySet[Query]:
    return reading.queries(project, Split.TRAIN).exclude(key__in=reading.scoring_keys(project))


def approved_samples(project: Project) -> QuerySet[Sample]:
    return project.samples.filter(state=State.APPROVED).exclude(key__in=reading.scoring_keys(project))


def supply(project: Project) -> Supply:
    counted = approved_samples(project).aggregate(all=Count("pk"), bulk=Count("bulk"))
    return Supply(training_gold(project).count(), counted["all"] - counted["bulk"], counted["bulk"])


def assemble(project: Project, types: Types, *, with_samples: bool, seed: int) -> Assembly:
    def records(rows: QuerySet) -> dict[int, Record]:
        stored = rows.order_by("pk").values_list("pk", "text", "spans")
        return {pk: Record(text, types.spans(spans)) for pk, text, spans in stored}

    sources = {"gold": records(training_gold(project))}
    if not with_samples:
        return Assembly(sources)
    approved = approved_samples(project)
    sources["reviewed"] = records(approved.filter(bulk=None))
    in_bulk = list(approved.exclude(bulk=None).order_by("pk").values_list("pk", flat=True))
    available = Supply(len(sources["gold"]), len(sources["reviewed"]), len(in_bulk))
    sources["bulk"] = records(approved.filter(pk__in=random.Random(seed).sample(in_bulk, available.bulk_drawn)))
    return Assembly(sources, available.approved)
