"""Our own format: one JSON object a line."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from weaksup.errors import WeaksupError, quoted
from weaksup.formats.lines import numbered, parse_each
from weaksup.spans import (
    Entry,
    Record,
    Span,
    checked_attributes,
    checked_frequency,
    checked_label,
    checked_spans,
    checked_text,
)

_SPAN_SHAPE = '{"start": 0, "end": 2, "label": "merchant"}'
_encode = json.JSONEncoder(ensure_ascii=False).encode


def looks_like(content: str) -> bool:
    return "".join(content[:1000].split()).startswith(('{"', "[{", "{}", "{'"))


def read_gold(content: str) -> Iterator[Record]:
    def parse(line: str) -> Record:
        fields = _object(line, "text", "spans")
        text = checked_text(fields["text"])
        split = fields["split"] if fields.get("split") in ("train", "dev", "test") else None
        return Record(text, checked_spans(text, parse_spans(fields["spans"])), _frequency(fields), split)

    return parse_each(numbered(content), parse)


def read_queries(content: str) -> Iterator[Record]:
    def parse(line: str) -> Record:
        fields = _object(line, "text")
        return Record(checked_text(fields["text"]), frequency=_frequency(fields))

    return parse_each(numbered(content), parse)


def read_entries(content: str, default_type: str | None = None) -> Iterator[Entry]:
    def parse(line: str) -> Entry:
        fields = _object(line, "text") if default_type else _object(line, "text", "type")
        attributes = {key: value for key, value in fields.items() if key not in ("text", "type", "frequency")}
        text, label = checked_text(fields["text"]).strip(), checked_label(fields.get("type") or default_type)
        return Entry(text, label, _frequency(fields), checked_attributes(attributes))

    return parse_each(numbered(content), parse)


def parse_spans(spans: object) -> list[Span]:
    if not isinstance(spans, list):
        raise WeaksupError(
            '"spans" must be a list such as [{shape}], not {spans}', shape=_SPAN_SHAPE, spans=quoted(spans)
        )
    for span in spans:
        if not isinstance(span, dict) or not span.keys() >= set(Span._fields):
            raise WeaksupError("a span must look like {shape}, not {span}", shape=_SPAN_SHAPE, span=quoted(span))
    return [Span(span["start"], span["end"], checked_label(span["label"])) for span in spans]


def _object(line: str, *required: str) -> dict[str, Any]:
    try:
        fields = json.loads(line)
    except json.JSONDecodeError as error:
        raise WeaksupError(
            "not one JSON object a line: {cause} at column {column}", cause=error.msg, column=error.colno
        ) from None
    except (ValueError, RecursionError):
        raise WeaksupError("the JSON holds a number that is too long, or is nested too deeply") from None
    if not isinstance(fields, dict):
        raise WeaksupError("expected one JSON object a line, not {fields}", fields=quoted(fields))
    for key in required:
        if key not in fields:
            raise WeaksupError('"{key}" is missing; the keys are {fields}', key=key, fields=quoted(list(fields)))
    return fields


def _frequency(fields: Mapping[str, Any]) -> int:
    return 1 if fields.get("frequency") is None else checked_frequency(fields["frequency"])


def span_objects(spans: Iterable[Span]) -> list[dict[str, Any]]:
    return [{"start": span.start, "end": span.end, "label": span.label} for span in spans]


def write_objects(objects: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    return (_encode(fields) + "\n" for fields in objects)


def write_records(records: Iterable[Record], *, with_spans: bool = True) -> Iterator[str]:
    return write_objects(
        {"text": record.text}
        | ({"spans": span_objects(record.spans)} if with_spans else {})
        | _unusual_frequency(record)
        | ({"split": record.split} if record.split else {})
        for record in records
    )


def write_entries(entries: Iterable[Entry]) -> Iterator[str]:
    return write_objects(
        {"text": entry.text, "type": entry.type, **_unusual_frequency(entry), **entry.attributes} for entry in entries
    )


def _unusual_frequency(item: Record | Entry) -> dict[str, Any]:
    return {} if item.frequency == 1 else {"frequency": item.frequency}
