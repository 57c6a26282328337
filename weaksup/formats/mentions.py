"""This is JSON whose spans are given as text with no offsets, as scripts around an LLM write it."""

from collections.abc import Iterator
from typing import Any

from weaksup.alignment import locate
from weaksup.errors import WeaksupError, quoted
from weaksup.formats import objects
from weaksup.formats.input_file import InputFile
from weaksup.formats.objects import as_dict, as_list, as_record
from weaksup.spans import Record, checked_text

SPAN_KEYS = ("spans", "entities", "ents", "labels", "label")
MENTION_KEYS = ("text", "value", "mention", "span", "name", "word")
LABEL_KEYS = ("label", "type", "entity", "entity_type")


def recognises(fields: dict[str, Any]) -> bool:
    """Tell whether a row has spans, and they have no offsets."""
    spans = _first_of(fields, SPAN_KEYS)
    if isinstance(spans, dict):
        return bool(spans) and all(isinstance(texts, str | list | None) for texts in spans.values())
    first = spans[0] if spans and isinstance(spans, list) else None
    if isinstance(first, dict):
        return first.get("start") is None and first.get("start_offset") is None
    return isinstance(first, list) and len(first) == 2


def read(file: InputFile) -> Iterator[Record]:
    def parse(value: Any) -> Record:
        fields = as_dict(value, file.options.columns.get("text") or "text")
        text = checked_text(fields[file.options.columns.get("text") or "text"])
        if fields.keys().isdisjoint(SPAN_KEYS):
            as_dict(fields, "spans")
        return as_record(text, locate(text, _mentions(_first_of(fields, SPAN_KEYS))), fields)

    return objects.read(file, parse)


def _mentions(spans: Any) -> Iterator[tuple[str, str]]:
    if isinstance(spans, dict):
        groups = (
            (label, [texts] if isinstance(texts, str) else as_list(texts, label)) for label, texts in spans.items()
        )
        spans = [[text, label] for label, texts in groups for text in texts if text != ""]
    for span in as_list(spans, "spans"):
        pair = [_first_of(span, MENTION_KEYS), _first_of(span, LABEL_KEYS)] if isinstance(span, dict) else span
        if not (isinstance(pair, list) and len(pair) == 2 and all(isinstance(part, str) for part in pair)):
            raise WeaksupError("a span must have {keys}, not {span}", keys="text, label", span=quoted(span))
        yield pair[0], pair[1]


def _first_of(fields: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if key in fields), None)
