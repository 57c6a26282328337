"""Our own format: one JSON object a line. A list of such objects is read too."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from weaksup.errors import WeaksupError, quoted
from weaksup.formats import objects
from weaksup.formats.input_file import InputFile
from weaksup.formats.objects import as_list, as_record, extras_of, span_triples, with_keys, write_objects
from weaksup.formats.roles import attributes_in, frequency_from, roles_in
from weaksup.spans import Entry, Record, Span, checked_attributes, checked_label, checked_text


def read_gold(source: InputFile) -> Iterator[Record]:
    def parse(value: Any) -> Record | None:
        fields = with_keys(value, "text", "spans")
        if "proposal" in fields and (fields.get("state") != "approved" or fields.get("bulk")):
            source.report.note("Samples that no person approved one by one, and so were left out: {count:,}.")
            return None
        return as_record(fields["text"], span_triples(as_list(fields["spans"], "spans")), fields)

    return objects.read(source, parse)


def read_queries(source: InputFile) -> Iterator[Record]:
    return (Record(text, frequency=frequency) for text, _, frequency, _ in _read_rows(source))


def read_entries(source: InputFile) -> Iterator[Entry]:
    return (Entry(row[0].strip(), *row[1:]) for row in _read_rows(source, typed=True))


def _read_rows(source: InputFile, *, typed: bool = False) -> Iterator[tuple[str, Any, int, Any]]:
    @lru_cache(maxsize=100)
    def layout(keys: tuple[str, ...]) -> tuple[dict[str, int], dict[str, int]]:
        roles = {role: at for role, at in roles_in(keys, source.options.columns).items() if at < len(keys)}
        if "text" not in roles:
            raise WeaksupError('"{key}" is missing; the keys are {keys}', key="text", keys=quoted(list(keys)))
        return roles, attributes_in(keys, roles)

    def parse(value: Any) -> tuple[str, Any, int, Any]:
        fields = {"text": value} if isinstance(value, str) else with_keys(value)
        (roles, others), cells = layout(tuple(fields)), list(fields.values())
        named = {role: cells[at] for role, at in roles.items()}
        text, frequency = checked_text(named["text"]), frequency_from(named.get("frequency"), source.report)
        if not typed:
            return text, None, frequency, None
        attributes = checked_attributes({name: cells[at] for name, at in others.items()})
        return text, type_of(text, named.get("type"), source), frequency, attributes

    return objects.read(source, parse)


def type_of(text: str, named: object, source: InputFile) -> str:
    if label := named or source.options.type:
        return checked_label(label)
    raise WeaksupError("{text} has no type; add a type column, or give one type for the whole file", text=quoted(text))


def span_objects(spans: Iterable[Span]) -> list[dict[str, Any]]:
    return [{"start": start, "end": end, "label": label} for start, end, label in spans]


def write_records(records: Iterable[Record]) -> Iterator[str]:
    return write_objects({"text": item.text, "spans": span_objects(item.spans), **extras_of(item)} for item in records)


def write_queries(records: Iterable[Record]) -> Iterator[str]:
    return write_objects({"text": record.text, **extras_of(record)} for record in records)


def write_entries(entries: Iterable[Entry]) -> Iterator[str]:
    def fields(entry: Entry) -> dict[str, Any]:
        # Left out, the frequency could be mistaken for an attribute such as "count".
        is_stated = entry.frequency != 1 or (entry.attributes and "frequency" in roles_in(list(entry.attributes)))
        frequency = {"frequency": entry.frequency} if is_stated else {}
        return {"text": entry.text, "type": entry.type, **frequency, **entry.attributes}

    return write_objects(map(fields, entries))
