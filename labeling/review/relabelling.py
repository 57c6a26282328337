"""This module sends gold back to people: for a type that was added after it, or because its labels are suspect.

Either way a sample of the origin `GOLD` points to the gold row, and keeps the row's labels in `old_spans`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import Replace

from labeling.common.database import batched, id_in, sql_list
from labeling.common.tallies import totals
from labeling.corpus import editing, selectors
from labeling.corpus.models import GOLD_KINDS, GOLD_SPLITS, DictionaryEntry, Load, Query, Split
from labeling.projects.models import EntityType, Project
from labeling.projects.types import ProjectTypes, StoredSpans
from labeling.review.models import (
    CURRENT,
    FOR_ANYONE,
    FOR_REVIEWERS,
    NEW_TYPE,
    OPEN,
    SUSPECT,
    NewTypeMatch,
    Origin,
    Sample,
    SampleState,
)
from labeling.review.samples import retire, supersede, tallies
from weaksup.dictionary.matching import Dictionary
from weaksup.errors import WeaksupError, quoted
from weaksup.spans import Entry
from weaksup.tokens import fold, tokenize

# For up to this many entries the database searches the gold, so that a page need not read it all.
MAX_SEARCHED_ENTRIES = 200

# These are matches as (start, end, type id, entry's key), by the id of their gold query.
Matches = dict[int, list[tuple[int, int, int, int]]]


class WaitingCounts(NamedTuple):
    """These count the gold queries that wait. `reviewers_queue` names a queue that has some of those to settle."""

    to_label: int
    to_settle: int
    reviewers_queue: str | None


def waiting_counts(project: Project) -> WaitingCounts:
    counts = totals(tallies(project).filter(origin=Origin.GOLD, state__in=OPEN), "state")
    to_label, to_settle = (sum(counts.get(state, 0) for state in states) for states in (FOR_ANYONE, FOR_REVIEWERS))
    return WaitingCounts(to_label, to_settle, next((state for state in FOR_REVIEWERS if counts.get(state)), None))


def find_matches(project: Project, entries: QuerySet[DictionaryEntry]) -> Matches:
    """Return the entries' matches in the gold that was labelled before their type existed."""
    first_ids = _first_ids(ProjectTypes(project))
    used = set(entries.filter(type__in=first_ids).order_by().values_list("type", flat=True).distinct())
    if not used:
        return {}
    old_gold = _gold(project).filter(newest_type_id__lt=max(first_ids[type_id] for type_id in used))
    if not old_gold.exists():
        return {}
    rows = list(entries.filter(type__in=used).order_by().values_list("text", "type", "key"))
    if len(rows) <= MAX_SEARCHED_ENTRIES:
        holds = (Q(unspaced__contains=fold(text).replace(" ", "")) for text, _, _ in rows)
        old_gold = old_gold.alias(unspaced=Replace("folded", Value(" "), output_field=TextField())).filter(
            reduce(or_, holds)
        )
    # Each entry's label is its index, which leads back to its type and key.
    dictionary = Dictionary(Entry(text, str(index)) for index, (text, _, _) in enumerate(rows))
    found: Matches = defaultdict(list)
    for pk, text, spans, newest in old_gold.values_list("pk", "text", "spans", "newest_type_id").iterator():
        tokens = tokenize(text)
        for match in dictionary.matches(tokens):
            start, end, _ = match.as_span(tokens)
            for _, type_id, key in (rows[int(label)] for label in match.types):
                if first_ids[type_id] > (newest or 0) and [start, end, type_id] not in spans:
                    found[pk].append((start, end, type_id, key))
    return found


def _first_ids(types: ProjectTypes) -> dict[int, int]:
    """Map each type that no gold file brought to the oldest id among it and the types that were merged into it."""
    loads = types.project.loads.filter(kind__in=GOLD_KINDS, state=Load.State.VISIBLE)
    from_gold = {type_id for ids in loads.values_list("new_type_ids", flat=True) for type_id in ids}
    families = {row.pk: types.ids_including_merged(row.pk) for row in types.by_id.values()}
    return {type_id: min(ids) for type_id, ids in families.items() if from_gold.isdisjoint(ids)}


def offer(project: Project, matches: Matches) -> int:
    """Offer the matches' gold queries for review, each once for a type, and return how many got a new match."""
    types, offered = ProjectTypes(project), 0
    for ids in batched(matches):
        with project.locked():
            rows = list(_gold(project).filter(id_in(ids)))
            samples = _samples_by_gold(project, rows)
            earlier = NewTypeMatch.objects.filter(sample__in=[s.pk for group in samples.values() for s in group])
            known = set(earlier.values_list("sample", "start", "end", "type", "key"))
            seen_types = {(sample_id, type_id) for sample_id, _, _, type_id, _ in known}
            for row in rows:
                waiting = next((sample for sample in samples[row.pk] if _is_waiting(sample, row, types)), None)
                closed = [sample.pk for sample in samples[row.pk] if sample.state not in OPEN]
                new = [
                    (start, end, type_id, key)
                    for start, end, type_id, key in matches[row.pk]
                    if not any((pk, type_id) in seen_types for pk in closed)
                    and not (waiting and (waiting.pk, start, end, type_id, key) in known)
                ]
                if new:
                    sample = waiting or _create_sample(row, NEW_TYPE, replacing=samples[row.pk])
                    NewTypeMatch.objects.bulk_create(
                        NewTypeMatch(sample=sample, start=start, end=end, type_id=type_id, key=key)
                        for start, end, type_id, key in new
                    )
                    offered += 1
    return offered


def withdraw_offers(project: Project) -> None:
    """Drop the waiting matches whose entry is gone, and retire the samples that are left with none."""
    waiting = project.samples.filter(state__in=OPEN, origin=Origin.GOLD)
    entry = selectors.entries(project).filter(key=OuterRef("key"), type=OuterRef("type"))
    NewTypeMatch.objects.filter(~Exists(entry), sample__in=waiting).delete()
    retire(waiting.filter(~Exists(NewTypeMatch.objects.filter(sample=OuterRef("pk"))), strategy=NEW_TYPE))


def merge_offers(absorbed: EntityType, survivor: EntityType) -> None:
    """Withdraw the offers for two merged types, except for the gold that is older than both."""
    NewTypeMatch.objects.filter(type=absorbed).update(type=survivor)
    matches = NewTypeMatch.objects.filter(type=survivor)
    first_id = _first_ids(ProjectTypes(survivor.project)).get(survivor.pk, 0)
    matches.filter(sample__gold__newest_type_id__gte=first_id).delete()
    withdraw_offers(survivor.project)


def unknown_ranges(project: Project) -> dict[int, tuple[tuple[int, int], ...]]:
    """Return, by gold query id, the ranges that match a new type and that nobody has looked at yet."""
    waiting = project.samples.filter(state__in=OPEN, origin=Origin.GOLD)
    rows = NewTypeMatch.objects.filter(sample__in=waiting)
    ranges: dict[int, set[tuple[int, int]]] = defaultdict(set)
    for pk, newest, type_id, start, end in rows.values_list(
        "sample__gold", "sample__gold__newest_type_id", "type", "start", "end"
    ):
        if (newest or 0) < type_id:  # else it has been labelled on the Queries page since
            ranges[pk].add((start, end))
    return {pk: tuple(sorted(found)) for pk, found in ranges.items()}


def unsent(project: Project, rows: Sequence[Query]) -> list[Query]:
    """Return the gold queries that have not been sent as suspects, and that do not wait for a person already."""
    samples = _samples_by_gold(project, rows)
    return [
        row for row in rows if not any(sample.strategy == SUSPECT or sample.state in OPEN for sample in samples[row.pk])
    ]


def send_suspects(project: Project, query_ids: Collection[int]) -> int:
    """Queue dev queries to be labelled again from nothing, each only once, and return how many were new."""
    with project.locked():
        rows = unsent(project, list(selectors.queries(project, Split.DEV).filter(id_in(query_ids))))
        samples = _samples_by_gold(project, rows)
        for row in rows:
            _create_sample(row, SUSPECT, replacing=samples[row.pk])
    return len(rows)


def update_gold(sample: Sample, spans: StoredSpans | None, types: ProjectTypes) -> None:
    """Give the sample's gold row the approved `spans` or, if they are None, the labels that it had before."""
    is_applied = sample.state == SampleState.APPROVED
    if spans is None and not is_applied:
        return
    old_spans = types.canonical(sample.old_spans or ())
    row = _gold(sample.project).filter(pk=sample.gold_id or 0).select_for_update(no_key=True).first()
    expected = types.canonical(sample.spans) if is_applied else old_spans
    # A row that is visible but replaced belongs to a load that is still running.
    if row is None or row.replaced_by_id or types.canonical(row.spans) != expected:
        raise WeaksupError("Not saved: the gold query {text} has changed meanwhile.", text=quoted(sample.text))
    wanted = old_spans if spans is None else spans
    if wanted != expected:
        editing.update_row(row, spans=wanted)


def outdated(types: ProjectTypes, samples: Iterable[Sample]) -> list[int]:
    """Return the ids of the samples whose gold row has changed or gone, or whose new type has."""
    of_gold = [sample for sample in samples if sample.origin == Origin.GOLD and sample.state in OPEN]
    if not of_gold:
        return []
    rows = {row.pk: row for row in _gold(types.project).filter(id_in(sample.gold_id or 0 for sample in of_gold))}
    matches = NewTypeMatch.objects.filter(sample__in=sql_list(sample.pk for sample in of_gold))
    matched = set(matches.values_list("sample", flat=True))
    return [
        sample.pk
        for sample in of_gold
        if not _is_waiting(sample, rows.get(sample.gold_id or 0), types)
        or (sample.strategy == NEW_TYPE and sample.pk not in matched)
    ]


def _is_waiting(sample: Sample, row: Query | None, types: ProjectTypes) -> bool:
    """Return whether the sample is open, and its gold row is still as it was when the sample was made."""
    if row is None or sample.state not in OPEN:
        return False
    return types.canonical(row.spans) == types.canonical(sample.old_spans or ())


def _gold(project: Project) -> QuerySet[Query]:
    return selectors.queries(project, *GOLD_SPLITS).order_by()


def _samples_by_gold(project: Project, rows: Iterable[Query]) -> dict[int | None, list[Sample]]:
    """Return the samples that sent each gold query back, except the retired ones."""
    found: dict[int | None, list[Sample]] = defaultdict(list)
    # Filter in Python: given the origin, the planner would scan the state index instead of looking up the keys.
    for sample in project.samples.filter(key__in=sql_list(row.key for row in rows)):
        if sample.origin == Origin.GOLD and sample.state != SampleState.RETIRED:
            found[sample.gold_id].append(sample)
    return found


def _create_sample(row: Query, reason: str, *, replacing: Iterable[Sample]) -> Sample:
    supersede(sample for sample in replacing if sample.state in CURRENT)
    shown = [] if reason == SUSPECT else row.spans
    return Sample.objects.create(
        project_id=row.project_id,
        origin=Origin.GOLD,
        strategy=reason,
        gold=row,
        text=row.text,
        folded=row.folded,
        key=row.key,
        frequency=row.frequency,
        old_spans=row.spans,
        proposal=shown,
        spans=shown,
        prediction=[],
        rivals=[],
    )
