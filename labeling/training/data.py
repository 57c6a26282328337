"""This module builds the training data. Every job leaves out the texts that equal a dev or test query."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from django.db.models import Q, QuerySet

from labeling.corpus import selectors
from labeling.corpus import sources as label_sources
from labeling.corpus.models import GOLD_SPLITS, DictionaryEntry, Proposal, Query, Split
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from labeling.proposals.source_scores import judged_gold
from labeling.registry.loaded_model import current_dictionary
from labeling.review.models import UNDECIDED, Origin, Sample, SampleState
from labeling.review.relabelling import unknown_ranges
from labeling.review.samples import blind_keys, set_aside_keys
from weaksup.dictionary.matching import Dictionary
from weaksup.formats.jsonl import span_objects
from weaksup.sources import Proposals
from weaksup.spans import Entry, Record
from weaksup.tokens import Script, script_of
from weaksup.training.material import Material
from weaksup.training.recipes import SAMPLE_BUDGET

SOURCES = ("gold", "reviewed", "bulk", "raw")
# The most frequent raw queries that one fine-tune reads.
RAW_BUDGET = 5_000
PROPOSAL_BUDGET = 50_000


@dataclass(frozen=True)
class TrainingSnapshot:
    """A snapshot holds records by source and then by query or sample id, and entries by their id."""

    sources: dict[str, dict[int, Record]]
    entries: dict[int, Entry]
    approved: int
    dictionary: Dictionary | None
    excluded_keys: frozenset[int]
    clicked: dict[str, dict[str, float]]
    proposals: dict[str, Proposals]
    gold_proposals: dict[str, Proposals]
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
            proposals=self.proposals,
            gold_proposals=self.gold_proposals,
        )

    @property
    def counts(self) -> dict[str, int]:
        counts = {source: len(records) for source, records in self.sources.items()}
        counts["proposed"] = len(self.proposals)
        return counts | {"entries": len(self.entries), "approved": self.approved, "generated": len(self.generated)}

    def manifest(self) -> Iterator[dict[str, Any]]:
        for text, proposals in self.proposals.items():
            for name, spans in proposals.items():
                yield {"text": text, "spans": span_objects(spans), "source": "proposal", "by": name}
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
    """Return approved entry samples and bulk-approved queries. A query approved by a person is already gold."""
    is_labelled = Q(key__in=selectors.queries(project, Split.TRAIN).order_by().values("key"))
    is_labelled |= Q(key__in=blind_keys(project))
    approved = project.samples.filter(Q(origin=Origin.ENTRY) | (UNDECIDED & ~is_labelled), state=SampleState.APPROVED)
    return approved.exclude(key__in=selectors.evaluation_keys(project))


def training_entries(project: Project) -> QuerySet[DictionaryEntry]:
    """Return the entries except the held-out ones and those whose sample a person rejected or gave another type."""
    reviewed = project.samples.filter(
        origin=Origin.ENTRY, state__in=(SampleState.APPROVED, SampleState.REJECTED), bulk=None
    )
    entry_types = (
        selectors.entries(project).filter(key__in=reviewed.values("key")).order_by().values_list("pk", "key", "type")
    )
    types = ProjectTypes(project)
    confirmed = {
        (key, type_id)
        for key, spans in reviewed.filter(state=SampleState.APPROVED).values_list("key", "spans")
        for _, _, type_id in types.canonical(spans)
    }
    confirmed_keys = {key for _, key, type_id in entry_types if (key, type_id) in confirmed}
    refuted = [pk for pk, key, _ in entry_types if key not in confirmed_keys]
    eligible = selectors.entries_not_held_out(project)
    return eligible.exclude(pk__in=refuted).exclude(key__in=selectors.evaluation_keys(project))


def training_queries(project: Project) -> QuerySet[Query]:
    """Return the raw queries that no person rejected and that are not in the blind queue for dev or test."""
    return selectors.unlabelled_queries(project).exclude(key__in=set_aside_keys(project))


def training_proposals(project: Project) -> QuerySet[Proposal]:
    """Return the proposals of the sources that teach, for texts that are neither gold nor set aside."""
    gold_keys = selectors.queries(project, *GOLD_SPLITS).order_by().values("key")
    rows = label_sources.proposals(project).filter(source__in=label_sources.teaching(project))
    return rows.exclude(key__in=gold_keys).exclude(key__in=set_aside_keys(project))


def _proposals(types: ProjectTypes) -> tuple[dict[str, Proposals], dict[str, Proposals]]:
    """Return the proposals to learn from, and those for the gold."""
    teaching = label_sources.teaching(types.project)
    if not teaching:
        return {}, {}
    rows = training_proposals(types.project).order_by("-frequency", "key").values_list("key", "text")
    texts = dict(rows[: PROPOSAL_BUDGET * len(teaching)]).values()
    judged = {record.text: proposals for record, proposals in judged_gold(types, teaching)}
    return label_sources.proposals_for(types, islice(texts, PROPOSAL_BUDGET), teaching), judged


def take_snapshot(
    project: Project,
    types: ProjectTypes,
    *,
    with_samples: bool,
    with_dictionary: bool,
    seed: int,
    raw: int | None = RAW_BUDGET,
) -> TrainingSnapshot:
    def records(rows: Iterable[Sample]) -> dict[int, Record]:
        return {row.pk: Record(row.text, types.from_stored(row.spans)) for row in rows}

    sources: dict[str, dict[int, Record]] = {source: {} for source in SOURCES}
    unknown = unknown_ranges(project)
    sources["gold"] = {
        row.pk: Record(row.text, types.from_stored(row.spans), unknown=unknown.get(row.pk, ()))
        for row in training_gold(project)
    }
    bulk_ids: list[int] = []
    if with_samples:
        approved = approved_samples(project).order_by("pk")
        sources["reviewed"] = records(approved.filter(bulk=None))
        bulk_ids = list(approved.exclude(bulk=None).values_list("pk", flat=True))
        bulk_size = bulk_drawn(reviewed=len(sources["reviewed"]), bulk=len(bulk_ids))
        sources["bulk"] = records(approved.filter(pk__in=random.Random(seed).sample(bulk_ids, bulk_size)))
    entries = {}
    if with_dictionary:
        queries = training_queries(project).order_by("-frequency", "key").values_list("pk", "text")[:raw]
        sources["raw"] = {pk: Record(text) for pk, text in queries}
        rows = training_entries(project).values_list("pk", "text", "type_id", "frequency").iterator()
        entries = {pk: Entry(text, types.name(type_id), frequency) for pk, text, type_id, frequency in rows}
    dictionary = current_dictionary(project) if with_dictionary else None
    clicked = dict(project.clicked_phrases.values_list("text", "fields")) if with_dictionary else {}
    approved_count = len(sources["reviewed"]) + len(bulk_ids)
    excluded_keys = frozenset(selectors.evaluation_keys(project))
    proposals = _proposals(types) if with_dictionary else ({}, {})
    return TrainingSnapshot(sources, entries, approved_count, dictionary, excluded_keys, clicked, *proposals)


def gold_script(project: Project) -> Script:
    """Return the writing script of the gold queries or, if there are none, of the raw queries."""
    texts = (
        rows.values_list("text", flat=True)[:1_000]
        for rows in (training_gold(project), selectors.unlabelled_queries(project), training_proposals(project))
    )
    return script_of(next(filter(None, texts), ()))
