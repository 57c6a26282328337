"""Assembling training data. Whatever the job, a text that equals a dev or test query is left out."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet

from labeling.corpus import selectors
from labeling.corpus.models import DictionaryEntry, Query, Split
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from labeling.registry.loaded_model import current_dictionary
from labeling.review.models import OPEN, UNDECIDED, Origin, Sample, SampleState
from labeling.training import data
from weaksup.dictionary.matching import Dictionary
from weaksup.formats.jsonl import span_objects
from weaksup.spans import Entry, Record
from weaksup.tokens import Script, script_of
from weaksup.training.material import Material
from weaksup.training.recipes import SAMPLE_BUDGET

SOURCES = ("gold", "reviewed", "bulk", "raw")
# The most frequent raw queries that one fine-tune reads.
RAW_BUDGET = 5_000


@dataclass(frozen=True)
class TrainingSnapshot:
    """Records by source, each under the id of its query or sample, and the entries by theirs."""

    sources: dict[str, dict[int, Record]]
    entries: dict[int, Entry]
    approved: int
    dictionary: Dictionary | None
    excluded_keys: frozenset[int]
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
            self.excluded_keys,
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


def bulk_drawn(*, reviewed: int, bulk: int) -> int:
    return min(bulk, max(0, SAMPLE_BUDGET - reviewed))


def training_gold(project: Project) -> QuerySet[Query]:
    return selectors.queries(project, Split.TRAIN).exclude(key__in=selectors.evaluation_keys(project))


def approved_samples(project: Project) -> QuerySet[Sample]:
    """Corrected entries, and queries approved in bulk. A query that a person approved is gold by now."""
    is_labelled = Q(key__in=selectors.queries(project, Split.TRAIN).order_by().values("key"))
    approved = project.samples.filter(Q(origin=Origin.ENTRY) | (UNDECIDED & ~is_labelled), state=SampleState.APPROVED)
    return approved.exclude(key__in=selectors.evaluation_keys(project))


def training_entries(project: Project) -> QuerySet[DictionaryEntry]:
    """Not the unseen slice, and not those whose sample a person rejected, or edited until it lacked their type."""
    judged = project.samples.filter(
        origin=Origin.ENTRY, state__in=(SampleState.APPROVED, SampleState.REJECTED), bulk=None
    )
    types_of = (
        selectors.entries(project).filter(key__in=judged.values("key")).order_by().values_list("pk", "key", "type")
    )
    types = ProjectTypes(project)
    confirmed = {
        (key, type_id)
        for key, spans in judged.filter(state=SampleState.APPROVED).values_list("key", "spans")
        for _, _, type_id in types.canonical(spans)
    }
    confirmed_keys = {key for _, key, type_id in types_of if (key, type_id) in confirmed}
    refuted = [pk for pk, key, _ in types_of if key not in confirmed_keys]
    eligible = selectors.entries_not_held_out(project)
    return eligible.exclude(pk__in=refuted).exclude(key__in=selectors.evaluation_keys(project))


def training_queries(project: Project) -> QuerySet[Query]:
    """The raw queries that no person rejected and that are not on their way to dev or test."""
    barred = Q(state=SampleState.REJECTED) | Q(state__in=OPEN, origin=Origin.BLIND)
    return selectors.unlabelled_queries(project).exclude(key__in=project.samples.filter(barred).values("key"))


def take_snapshot(
    project: Project,
    types: ProjectTypes,
    *,
    with_samples: bool,
    with_dictionary: bool,
    seed: int,
    raw: int = RAW_BUDGET,
) -> TrainingSnapshot:
    def records(rows: Iterable[Query | Sample]) -> dict[int, Record]:
        return {row.pk: Record(row.text, types.from_stored(row.spans)) for row in rows}

    sources: dict[str, dict[int, Record]] = {source: {} for source in SOURCES}
    sources["gold"] = records(training_gold(project))
    in_bulk: list[int] = []
    if with_samples:
        approved = approved_samples(project).order_by("pk")
        sources["reviewed"] = records(approved.filter(bulk=None))
        in_bulk = list(approved.exclude(bulk=None).values_list("pk", flat=True))
        room = bulk_drawn(reviewed=len(sources["reviewed"]), bulk=len(in_bulk))
        sources["bulk"] = records(approved.filter(pk__in=random.Random(seed).sample(in_bulk, room)))
    entries = {}
    if with_dictionary:
        queries = training_queries(project).order_by("-frequency", "key").values_list("pk", "text")[:raw]
        sources["raw"] = {pk: Record(text) for pk, text in queries}
        rows = training_entries(project).values_list("pk", "text", "type_id", "frequency").iterator()
        entries = {pk: Entry(text, types.name(type_id), frequency) for pk, text, type_id, frequency in rows}
    dictionary = current_dictionary(project) if with_dictionary else None
    clicked = dict(project.clicked_phrases.values_list("text", "fields")) if with_dictionary else {}
    approved_count, excluded_keys = (
        len(sources["reviewed"]) + len(in_bulk),
        frozenset(selectors.evaluation_keys(project)),
    )
    return TrainingSnapshot(sources, entries, approved_count, dictionary, excluded_keys, clicked)


def gold_script(project: Project) -> Script:
    """With no gold, the raw queries' script."""
    texts = (
        rows.values_list("text", flat=True)[:1_000]
        for rows in (data.training_gold(project), selectors.unlabelled_queries(project))
    )
    return script_of(next(filter(None, texts), ()))
