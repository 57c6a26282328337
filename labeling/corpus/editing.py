"""These functions edit single queries, entries and rules. An edited row leaves its load, so an undo keeps it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from labeling.common.database import batched, id_in, sql_list
from labeling.common.forms import about_field
from labeling.common.staleness import STALE
from labeling.corpus import selectors
from labeling.corpus.models import GOLD_SPLITS, DictionaryEntry, PatternRule, Query, Split, text_fields
from labeling.corpus.staging import edit_transaction
from labeling.projects.models import EntityType, Project
from labeling.projects.types import ProjectTypes
from weaksup.dictionary.rules import Rule
from weaksup.errors import WeaksupError, quoted
from weaksup.spans import MAX_FREQUENCY, Span, checked_spans, checked_text


def add_query(project: Project, text: str) -> Query:
    """Return the project's gold or raw query with this text, creating it as a raw query if there is none."""
    fields = text_fields(checked_text(text))
    with edit_transaction(project):
        raw = selectors.queries(project, Split.RAW).filter(key=fields["key"], text=text)
        existing = selectors.gold_with_key(project, fields["key"]).first() or raw.first()
        return existing or Query.objects.create(project=project, split=Split.RAW, **fields)


def label_query(query: Query, *, spans: Iterable[Span], split: str) -> None:
    """Save the spans as gold, in the given split."""
    with edit_transaction(query.project):
        types = ProjectTypes(query.project)
        stored = types.to_stored(checked_spans(query.text, spans))
        others = list(selectors.gold_with_key(query.project, query.key).exclude(pk=query.pk))
        if others and query.split == Split.RAW:
            raise WeaksupError(STALE)
        for other in others:  # one text has one place in the gold
            if other.split != split:
                update_row(other, split=split)
        update_row(query, spans=stored, split=split, newest_type_id=types.newest_id)


def delete_row(row: Query | DictionaryEntry) -> None:
    with edit_transaction(row.project):
        _delete_replaced_rows(row)
        if not type(row).objects.visible(row.project).filter(pk=row.pk).delete()[0]:
            raise WeaksupError(STALE)
        if isinstance(row, DictionaryEntry):
            row.project.discards.create(text=row.text, type_id=row.type_id)
            row.project.dictionary_changed()
        elif row.split != Split.RAW:
            row.project.discards.create(text=row.text, split=row.split)


def save_entry(
    project: Project, entry: DictionaryEntry | None, *, text: str, type: EntityType, frequency: int
) -> DictionaryEntry:
    """Change an entry or, given none, add one."""
    fields = text_fields(checked_text(text).strip())
    with edit_transaction(project):
        duplicates = selectors.entries(project).filter(key=fields["key"], text=fields["text"], type=type)
        if (duplicates.exclude(pk=entry.pk) if entry else duplicates).exists():
            with about_field("text"):
                raise WeaksupError("The dictionary already has {text} as {type}.", text=quoted(text), type=type)
        project.dictionary_changed()
        _delete_replaced_rows(DictionaryEntry(project=project, type=type, **fields))
        if entry is None:
            return DictionaryEntry.objects.create(project=project, type=type, frequency=frequency, **fields)
        if (entry.text, entry.type_id) != (fields["text"], type.pk):
            project.discards.create(text=entry.text, type_id=entry.type_id)
        update_row(entry, type=type, frequency=frequency, **fields)
        return DictionaryEntry.objects.get(pk=entry.pk)


def save_rule(project: Project, rule: PatternRule | None, *, pattern: str, type: EntityType) -> None:
    """Change a rule or, given none, add one unless it is there already."""
    with about_field("pattern"):
        Rule(pattern, type.name)  # raises if the pattern is invalid
    with project.locked():
        if rule or not project.rules.filter(pattern=pattern, type=type).exists():
            PatternRule(pk=rule.pk if rule else None, project=project, pattern=pattern, type=type).save()
            project.dictionary_changed()


@transaction.atomic
def delete_rule(rule: PatternRule) -> None:
    rule.delete()
    rule.project.dictionary_changed()


def retype_all(absorbed: EntityType, survivor: EntityType, types: ProjectTypes) -> None:
    """Move all rows, even hidden ones, to `survivor`. Call it in an `edit_transaction`, with the merged `types`."""
    project = survivor.project
    gold = Query.objects.filter(project=project).exclude(split=Split.RAW).only("spans")
    changed = [row for row in gold.iterator() if any(type_id == absorbed.pk for _, _, type_id in row.spans)]
    for row in changed:
        row.spans = types.canonical(row.spans)
    Query.objects.bulk_update(changed, ["spans"], batch_size=500)
    entries = DictionaryEntry.objects.filter(project=project, type__in=[absorbed, survivor])
    twins = entries.filter(type=survivor, key=OuterRef("key"), text=OuterRef("text"))
    for keys in batched(set(entries.filter(Exists(twins), type=absorbed).values_list("key", flat=True))):
        by_text: dict[str, list[DictionaryEntry]] = {}
        for entry in sorted(entries.filter(key__in=sql_list(keys)), key=lambda entry: entry.type_id != survivor.pk):
            by_text.setdefault(entry.text, []).append(entry)
        doubled = [rows for rows in by_text.values() if rows[0].type_id != rows[-1].type_id]
        DictionaryEntry.objects.filter(id_in(entry.pk for rows in doubled for entry in rows)).delete()
        DictionaryEntry.objects.bulk_create(entry for rows in doubled for entry in _joined(rows))
    DictionaryEntry.objects.filter(type=absorbed).update(type=survivor)
    project.discards.filter(type=absorbed).update(type=survivor)
    project.rules.filter(type=absorbed).update(type=survivor)
    project.dictionary_changed()


def _joined(rows: Sequence[DictionaryEntry]) -> Iterator[DictionaryEntry]:
    """Yield one entry for a text's rows in two types, as of each load, so that undoing a load still works.

    A row stands from its load until the load that replaced it. The first rows' attributes win.
    """

    def standing(load_id: int) -> list[DictionaryEntry]:
        return [row for row in rows if (row.load_id or 0) <= load_id < (row.replaced_by_id or math.inf)]

    starts = sorted({pk for row in rows for pk in (row.load_id, row.replaced_by_id) if pk})
    periods: list[tuple[int | None, int | None, list[DictionaryEntry]]]
    if any(row.load_id is None for row in rows):  # a person's entry outlasts every undo
        periods = [(None, None, standing(max(starts, default=0)))]
    else:
        periods = [(start, end, standing(start)) for start, end in zip_longest(starts, starts[1:])]
    for start, end, group in periods:
        if group:
            yield DictionaryEntry(
                pk=None if end else group[0].pk,  # samples refer to the visible row
                project_id=group[0].project_id,
                type_id=group[0].type_id,
                frequency=min(sum(row.frequency for row in group), MAX_FREQUENCY),
                attributes={name: value for row in reversed(group) for name, value in row.attributes.items()},
                load_id=start,
                replaced_by_id=end,
                **text_fields(group[0].text),
            )


def update_row(row: Query | DictionaryEntry, **fields: Any) -> None:
    """Change a row as a person's edit, which takes it out of its load."""
    _delete_replaced_rows(row)
    if not type(row).objects.visible(row.project).filter(pk=row.pk).update(load=None, replaced_by=None, **fields):
        raise WeaksupError(STALE)


def _delete_replaced_rows(row: Query | DictionaryEntry) -> None:
    """Delete the rows that this one replaced, which undoing a load would otherwise bring back."""
    earlier = type(row).objects.filter(project=row.project, key=row.key)
    if isinstance(row, DictionaryEntry):
        earlier = earlier.filter(Q(text=row.text, type=row.type_id))
    else:
        earlier = earlier.filter(
            Q(text=row.text, split=Split.RAW) if row.split == Split.RAW else Q(split__in=GOLD_SPLITS)
        )
    earlier.filter(replaced_by__state="visible").exclude(pk=row.pk).delete()
