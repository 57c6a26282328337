"""Weaksup's own format is one JSON object per line. A list of such objects is read too."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from weaksup.errors import WeaksupError, quoted
from weaksup.formats import objects
from weaksup.formats.input_file import InputFile
from weaksup.formats.mentions import SPAN_KEYS
from weaksup.formats.objects import as_dict, as_list, as_record, checked_triples, extras_of, write_objects
from weaksup.formats.roles import find_attributes, find_roles, parse_frequency
from weaksup.spans import Entry, Record, Span, checked_attributes, checked_label, checked_text

_LABELLING_KEYS = (*SPAN_KEYS, "annotations", "predictions", "ner_tags")


def read_gold(file: InputFile) -> Iterator[Record]:
    def parse(value: Any) -> Record | None:
        fields = as_dict(value, "text", "spans")
        if "proposal" in fields and (fields.get("state") != "approved" or fields.get("bulk")):
            file.report.note("Samples that no person approved one by one, and so were left out: {count:,}.")
            return None
        return as_record(fields["text"], checked_triples(fields["text"], as_list(fields["spans"], "spans")), fields)

    return objects.read(file, parse)


def read_queries(file: InputFile) -> Iterator[Record]:
    return (Record(text, frequency=frequency) for text, _, frequency, _ in _read_rows(file))


def read_entries(file: InputFile) -> Iterator[Entry]:
    return (Entry(row[0].strip(), *row[1:]) for row in _read_rows(file, typed=True))


def _read_rows(file: InputFile, *, typed: bool = False) -> Iterator[tuple[str, Any, int, Any]]:
    @lru_cache(maxsize=100)
    def layout(keys: tuple[str, ...]) -> tuple[dict[str, int], dict[str, int]]:
        roles = {role: i for role, i in find_roles(keys, file.options.columns).items() if i < len(keys)}
        if "text" not in roles:
            raise WeaksupError('"{key}" is missing; the keys are {keys}', key="text", keys=quoted(list(keys)))
        return roles, find_attributes(keys, roles)

    def parse(value: Any) -> tuple[str, Any, int, Any]:
        fields = {"text": value} if isinstance(value, str) else as_dict(value)
        (roles, others), cells = layout(tuple(fields)), list(fields.values())
        by_role = {role: cells[i] for role, i in roles.items()}
        text, frequency = checked_text(by_role["text"]), parse_frequency(by_role.get("frequency"), file.report)
        if not typed:
            if any(isinstance(fields.get(key), list | dict) and fields[key] for key in _LABELLING_KEYS):
                file.report.note(
                    "Rows with spans, which raw queries do not keep: {count:,}. Load them as proposals too."
                )
            return text, None, frequency, None
        attributes = checked_attributes({name: cells[i] for name, i in others.items()})
        return text, entry_type(text, by_role.get("type"), file), frequency, attributes

    return objects.read(file, parse)


def entry_type(text: str, row_type: object, file: InputFile) -> str:
    if label := row_type or file.options.type:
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
        # If the frequency were left out, an attribute such as "count" would be read back as the frequency.
        is_needed = entry.frequency != 1 or (entry.attributes and "frequency" in find_roles(list(entry.attributes)))
        frequency = {"frequency": entry.frequency} if is_needed else {}
        return {"text": entry.text, "type": entry.type, **frequency, **entry.attributes}

    return write_objects(map(fields, entries))
