"""These functions query the corpus, and convert its rows to the library's records and entries."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple, TypeVar

from django.db.models import QuerySet, TextField, Value
from django.db.models.functions import Replace, StrIndex

from labeling.corpus.models import GOLD_SPLITS, DictionaryEntry, Query, Split
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.rules import Rule
from weaksup.spans import UNSTORABLE, Entry, Record
from weaksup.splits import UNSEEN_KEY_LIMIT
from weaksup.tokens import fold


class EntryRow(NamedTuple):
    """This is a light entry for jobs that read millions, where model instances would cost more than the work."""

    pk: int
    text: str
    folded: str
    key: int
    type_id: int
    frequency: int


Row = TypeVar("Row", DictionaryEntry, EntryRow)


def queries(project: Project, *splits: str) -> QuerySet[Query]:
    return Query.objects.visible(project).filter(split__in=splits).order_by("pk")


def entries(project: Project) -> QuerySet[DictionaryEntry]:
    return DictionaryEntry.objects.visible(project).order_by("pk")


def entries_not_held_out(project: Project) -> QuerySet[DictionaryEntry]:
    """Return the entries that are not held out. With `filter`, SQLite would walk the key index for 19 rows in 20."""
    return entries(project).exclude(key__lt=UNSEEN_KEY_LIMIT)


def evaluation_keys(project: Project) -> QuerySet:
    """Return the keys of the dev and test queries, which no training data may equal."""
    return queries(project, Split.DEV, Split.TEST).order_by().values_list("key", flat=True)


def gold_with_key(project: Project, key: int) -> QuerySet[Query]:
    """Return a text's gold rows: one, unless a file labelled or spelt it in several ways."""
    return queries(project, *GOLD_SPLITS).filter(key=key).order_by("key", "pk")


def matching(rows: QuerySet, search: str) -> QuerySet:
    """Return the queries, entries or samples whose text holds what a person typed into a search box."""
    folded = fold(UNSTORABLE.sub("", search))
    return rows.filter(folded__contains=folded) if folded else rows


def unlabelled_queries(project: Project) -> QuerySet[Query]:
    """Return the raw queries that equal no gold query in any split."""
    return queries(project, Split.RAW).exclude(key__in=queries(project, *GOLD_SPLITS).order_by().values("key"))


def dictionary(project: Project, label_of: Callable[[int], str] = str, *, within: str | None = None) -> Dictionary:
    """Build a matcher from the current entries and rules. `label_of` gives the label for each type id.

    With `within`, it holds only the entries that can match in that text, and is quick to build.
    """
    wanted = entries(project)
    if within is not None:
        place = StrIndex(Value(fold(within).replace(" ", "")), Replace("folded", Value(" "), output_field=TextField()))
        wanted = wanted.alias(place=place).filter(place__gt=0)
    rows = wanted.values_list("text", "type_id", "frequency").iterator()
    label_of = cache(label_of)
    rules = [Rule(rule.pattern, label_of(rule.type_id)) for rule in project.rules.all()]
    return Dictionary((Entry(text, label_of(type_id), frequency) for text, type_id, frequency in rows), rules)


def field_types(types: ProjectTypes) -> dict[str, str]:
    """Return the type name of each document field that has a type."""
    return {name: types.name(pk) for name, pk in types.project.document_fields.values_list("name", "type") if pk}


def as_records(rows: QuerySet[Query], types: ProjectTypes, *, with_split: bool = False) -> Iterator[Record]:
    for text, spans, frequency, split in rows.values_list("text", "spans", "frequency", "split").iterator():
        yield Record(text, types.from_stored(spans), frequency, split if with_split else None)


def as_entries(rows: QuerySet[DictionaryEntry], types: ProjectTypes) -> Iterator[Entry]:
    values = rows.values_list("text", "type_id", "frequency", "attributes")
    for text, type_id, frequency, attributes in values.iterator():
        yield Entry(text, types.name(type_id), frequency, attributes)


def by_text(rows: Iterable[Row]) -> dict[int, list[Row]]:
    """Group entries by key, so that a group is one text with all its types and spellings, the most frequent first."""
    groups: dict[int, list[Row]] = {}
    for row in sorted(rows, key=lambda row: (-row.frequency, row.pk)):
        groups.setdefault(row.key, []).append(row)
    return groups
