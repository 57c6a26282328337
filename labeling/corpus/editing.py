"""These functions edit single queries, entries and rules. An edited row leaves its load, so an undo keeps it."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef

from labeling.corpus import selectors
from labeling.corpus.models import DictionaryEntry, PatternRule, Query, Split, text_fields
from labeling.corpus.staging import edit_transaction
from labeling.projects.models import EntityType, Project
from labeling.projects.types import ProjectTypes
from weaksup.dictionary.rules import Rule
from weaksup.errors import WeaksupError, quoted
from weaksup.spans import MAX_FREQUENCY, Span, checked_spans, checked_text


def add_query(project: Project, text: str) -> Query:
    """Return the project's query with this text, creating it as a raw query if there is none."""
    fields = text_fields(checked_text(text))
    with edit_transaction(project):
        existing = Query.objects.visible(project).filter(key=fields["key"], text=text).first()
        return existing or Query.objects.create(project=project, split=Split.RAW, **fields)


def label_query(query: Query, *, spans: Iterable[Span], split: str) -> None:
    """Save the spans as gold, in the given split."""
    with edit_transaction(query.project):
        types = ProjectTypes(query.project)
        stored = types.to_stored(checked_spans(query.text, spans))
        if query.split not in (split, Split.RAW):
            query.project.discards.create(text=query.text, split=query.split)
        update_row(query, spans=stored, split=split, newest_type_id=types.newest_id)


def delete_row(row: Query | DictionaryEntry) -> None:
    with edit_transaction(row.project):
        _delete_replaced_rows(row)
        type(row).objects.filter(pk=row.pk).delete()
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
            raise WeaksupError("The dictionary already has {text} as {type}.", text=quoted(text), type=type)
        project.dictionary_changed()
        if entry is None:
            return DictionaryEntry.objects.create(project=project, type=type, frequency=frequency, **fields)
        if (entry.text, entry.type_id) != (fields["text"], type.pk):
            project.discards.create(text=entry.text, type_id=entry.type_id)
        update_row(entry, type=type, frequency=frequency, **fields)
        return DictionaryEntry.objects.get(pk=entry.pk)


@transaction.atomic
def save_rule(project: Project, rule: PatternRule | None, *, pattern: str, type: EntityType) -> None:
    Rule(pattern, type.name)  # raises if the pattern is invalid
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
    entries = selectors.entries(project).order_by()
    duplicates = entries.filter(type=survivor, key=OuterRef("key"), text=OuterRef("text"))
    for duplicate in entries.filter(Exists(duplicates), type=absorbed):
        kept = entries.filter(type=survivor, key=duplicate.key, text=duplicate.text)[0]
        frequency = min(kept.frequency + duplicate.frequency, MAX_FREQUENCY)
        update_row(kept, frequency=frequency, attributes=duplicate.attributes | kept.attributes)
        _delete_replaced_rows(duplicate)
        duplicate.delete()
    DictionaryEntry.objects.filter(type=absorbed).update(type=survivor)
    project.discards.filter(type=absorbed).update(type=survivor)
    project.rules.filter(type=absorbed).update(type=survivor)
    project.dictionary_changed()


def update_row(row: Query | DictionaryEntry, **fields: Any) -> None:
    """Change a row as a person's edit, which takes it out of its load."""
    _delete_replaced_rows(row)
    if not type(row).objects.visible(row.project).filter(pk=row.pk).update(load=None, replaced_by=None, **fields):
        raise WeaksupError("Someone has just changed or deleted this. Reload the page.")


def _delete_replaced_rows(row: Query | DictionaryEntry) -> None:
    """Delete the rows that this one replaced, which undoing a load would otherwise bring back."""
    same = {"split": row.split} if isinstance(row, Query) else {"type": row.type_id}
    earlier = type(row).objects.filter(project=row.project, key=row.key, text=row.text, **same)
    earlier.filter(replaced_by__state="visible").exclude(pk=row.pk).delete()
