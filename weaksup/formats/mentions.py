"""This reads JSON as taggers and scripts around an LLM write it: a span has its text, its offsets or both."""

from collections.abc import Iterator
from typing import Any

from weaksup.alignment import locate
from weaksup.errors import WeaksupError, quoted
from weaksup.formats import objects
from weaksup.formats.input_file import InputFile
from weaksup.formats.objects import as_dict, as_list, as_record, span_triples
from weaksup.spans import Record, checked_spans, checked_text, overlay
from weaksup.tokens import fold

SPAN_KEYS = ("spans", "entities", "ents", "labels", "label")
# The first two hold the words as they stand in the text. The others may hold a normal form.
MENTION_KEYS = ("text", "word", "value", "mention", "span", "name", "entity")
LABEL_KEYS = ("label", "type", "entity_group", "entity_type", "entity")


def recognises(fields: dict[str, Any]) -> bool:
    """Tell whether a row's spans are in a shape that no labelling tool's reader takes."""
    spans = _first_of(fields, SPAN_KEYS)
    if isinstance(spans, dict):
        return bool(spans) and all(isinstance(texts, str | list | None) for texts in spans.values())
    first = spans[0] if spans and isinstance(spans, list) else None
    if isinstance(first, dict):
        return "start_offset" not in first and ("label" not in first or not first.keys().isdisjoint(MENTION_KEYS))
    return isinstance(first, list) and len(first) == 2


def read(file: InputFile) -> Iterator[Record]:
    text_key = file.options.columns.get("text") or "text"

    def parse(value: Any) -> Record | None:
        fields = as_dict(value, text_key)
        text, given = checked_text(fields[text_key]), _first_of(fields, SPAN_KEYS)
        if given is None:
            file.report.note("Rows with no answer, which were left out: {count:,}.")
            return None
        placed, mentions = list[tuple](), list[tuple[str, str]]()
        for span in _as_objects(given):
            mention, label = _first_of(span, MENTION_KEYS), _first_of(span, LABEL_KEYS)
            if _has_right_offsets(span, text):
                placed.append((span["start"], span.get("end"), label))
            elif isinstance(mention, str) and isinstance(label, str):
                mentions.append((mention, label))
            else:
                raise WeaksupError("a span must have {keys}, not {span}", keys="text, label", span=quoted(span))
        return as_record(
            text, overlay(locate(text, mentions), checked_spans(text, placed)) if mentions else placed, fields
        )

    return objects.read(file, parse)


def _as_objects(spans: Any) -> Iterator[dict[str, Any]]:
    if isinstance(spans, dict):
        for label, texts in spans.items():
            listed = [texts] if isinstance(texts, str) else as_list(texts, label)
            yield from ({"text": text, "label": label} for text in listed if text != "")
        return
    for span in as_list(spans, "spans"):
        if isinstance(span, list) and len(span) == 2:
            yield {"text": span[0], "label": span[1]}
        else:
            yield (
                span
                if isinstance(span, dict)
                else dict(zip(("start", "end", "label"), *span_triples([span]), strict=True))
            )


def _has_right_offsets(span: dict[str, Any], text: str) -> bool:
    """Tell whether a span has offsets that its own text does not contradict. LLMs often miscount."""
    start, end, words = span.get("start"), span.get("end"), _first_of(span, MENTION_KEYS[:2])
    if isinstance(start, int) and isinstance(end, int) and isinstance(words, str):
        return fold(text[start:end]).replace(" ", "") == fold(words).replace(" ", "").removeprefix("##")
    return start is not None


def _first_of(fields: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)
