"""Assembling training data. Whatever the job, a text that equals a dev or test query is left out."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet

from labeling.corpus import reading
from labeling.corpus.models import DictionaryEntry, Query, Split
from labeling.pipeline import counting
from labeling.projects.models import Project
from labeling.projects.types import Types
from labeling.registry.reader import current_dictionary
from labeling.review.models import OPEN, UNDECIDED, Origin, Sample, State
from weaksup.dictionary.matching import Dictionary
from weaksup.formats.jsonl import span_objects
from weaksup.spans import Entry, Record
from weaksup.training.material import Material
from weaksup.training.recipes import SAMPLE_BUDGET

SOURCES = ("gold", "reviewed", "bulk", "raw")
# The most frequent raw queries that one fine-tune reads.
RAW_BUDGET = 5_000


@dataclass(frozen=True)
class Supply:
    """How much there is to train on."""

    gold: int
    reviewed: int
    bulk: int
    raw: int

    @property
    def bulk_drawn(self) -> int:
        return _bulk_drawn(reviewed=self.reviewed, bulk=self.bulk)

    @property
    def approved(self) -> int:
        return self.reviewed + self.bulk


@dataclass(frozen=True)
class Assembly:
    """Records by source, each under the id of its query or sample, and the entries by theirs."""

    sources: dict[str, dict[int, Record]]
    entries: dict[int, Entry]
    approved: int
    dictionary: Dictionary | None
    barred_keys: frozenset[int]
    clicked: dict[str, dict[str, float]]
    generated: Sequence[Record] = ()

    @cached_property
    def material(self) -> Material:
        gold, reviewed, bulk, raw = (list(self.sources[source].values()) for source in SOURCES)
        return Material(
            gold,
            reviewed + bulk,
            list(self.entries.values()),
            [record.text for record in raw],
            self.dictionary,
            self.barred_keys,
            clicked=self.clicked,
        )

    @property
    def counts(self) -> dict[str, int]:
        counts = {source: len(records) for source, records in self.sources.items()}
        return counts | {"entries": len(self.entries), "approved": self.approved, "generated": len(self.generated)}

    def manifest(self) -> Iterator[dict[str, Any]]:
        for source, records in self.sources.items():
            for pk, record in records.items():
                yield {"text": record.text, "spans": span_objects(record.spans), "source": source, "id": pk}
        for pk, entry in self.entries.items():
            yield {"text": entry.text, "type": entry.type, "source": "entry", "id": pk}
        for record in self.generated:
            yield {"text": record.text, "spans": span_objects(record.spans), "source": "generated"}


def _bulk_drawn(*, reviewed: int, bulk: int) -> int:
    return min(bulk, max(0, SAMPLE_BUDGET - reviewed))


def training_gold(project: Project) -> QuerySet[Query]:
    return reading.queries(project, Split.TRAIN).exclude(key__in=reading.scoring_keys(project))


def approved_samples(project: Project) -> QuerySet[Sample]:
    """Corrected entries, and queries approved in bulk. A query that a person approved is gold by now."""
    is_labelled = Q(key__in=reading.queries(project, Split.TRAIN).order_by().values("key"))
    approved = project.samples.filter(Q(origin=Origin.ENTRY) | (UNDECIDED & ~is_labelled), state=State.APPROVED)
    return approved.exclude(key__in=reading.scoring_keys(project))


def learnable_entries(project: Project) -> QuerySet[DictionaryEntry]:
    """Not the unseen slice, and not those whose sample a person rejected, or edited until it lacked their type."""
    judged = project.samples.filter(origin=Origin.ENTRY, state__in=(State.APPROVED, State.REJECTED), bulk=None)
    types_of = reading.entries(project).filter(key__in=judged.values("key")).order_by().values_list("pk", "key", "type")
    types = Types(project)
    confirmed = {
        (key, type_id)
        for key, spans in judged.filter(state=State.APPROVED).values_list("key", "spans")
        for _, _, type_id in types.current(spans)
    }
    confirmed_keys = {key for _, key, type_id in types_of if (key, type_id) in confirmed}
    refuted = [pk for pk, key, _ in types_of if key not in confirmed_keys]
    eligible = reading.teachable_entries(project)
    return eligible.exclude(pk__in=refuted).exclude(key__in=reading.scoring_keys(project))


def learnable_queries(project: Project) -> QuerySet[Query]:
    """The raw queries that no person rejected and that are not on their way to dev or test."""
    barred = Q(state=State.REJECTED) | Q(state__in=OPEN, origin=Origin.BLIND)
    return reading.unlabelled(project).exclude(key__in=project.samples.filter(barred).values("key"))


def supply(project: Project) -> Supply:
    raw = learnable_queries(project).order_by()[:RAW_BUDGET].count()
    return Supply(training_gold(project).count(), *counting.approved(project), raw)


def assemble(
    project: Project, types: Types, *, with_samples: bool, with_dictionary: bool, seed: int, raw: int = RAW_BUDGET
) -> Assembly:
    def records(rows: Iterable[Query | Sample]) -> dict[int, Record]:
        return {row.pk: Record(row.text, types.spans(row.spans)) for row in rows}

    sources: dict[str, dict[int, Record]] = {source: {} for source in SOURCES}
    sources["gold"] = records(training_gold(project))
    in_bulk: list[int] = []
    if with_samples:
        approved = approved_samples(project).order_by("pk")
        sources["reviewed"] = records(approved.filter(bulk=None))
        in_bulk = list(approved.exclude(bulk=None).values_list("pk", flat=True))
        room = _bulk_drawn(reviewed=len(sources["reviewed"]), bulk=len(in_bulk))
        sources["bulk"] = records(approved.filter(pk__in=random.Random(seed).sample(in_bulk, room)))
    entries = {}
    if with_dictionary:
        queries = learnable_queries(project).order_by("-frequency", "key").values_list("pk", "text")[:raw]
        sources["raw"] = {pk: Record(text) for pk, text in queries}
        rows = learnable_entries(project).values_list("pk", "text", "type_id", "frequency").iterator()
        entries = {pk: Entry(text, types.name(type_id), frequency) for pk, text, type_id, frequency in rows}
    dictionary = current_dictionary(project) if with_dictionary else None
    clicked = dict(project.clicked_phrases.values_list("text", "fields")) if with_dictionary else {}
    approved_count, barred_keys = len(sources["reviewed"]) + len(in_bulk), frozenset(reading.scoring_keys(project))
    return Assembly(sources, entries, approved_count, dictionary, barred_keys, clicked)
