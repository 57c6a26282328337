"""This module reads and writes Prodigy's JSONL. Only an accepted example is gold."""

from collections.abc import Iterable, Iterator
from typing import Any

from weaksup.formats import objects
from weaksup.formats.input_file import InputFile
from weaksup.formats.objects import as_dict, as_list, as_record, extras_of, span_triples, write_objects
from weaksup.spans import Record
from weaksup.tokens import token_range, tokenize


def recognises(fields: dict[str, Any]) -> bool:
    return "text" in fields and (fields.get("answer") in ("accept", "reject", "ignore") or "_input_hash" in fields)


def read(file: InputFile, *, unanswered: bool = False) -> Iterator[Record]:
    """Read the accepted examples and, with `unanswered`, those that nobody has judged."""

    def parse(value: Any) -> Record | None:
        fields = as_dict(value, "text")
        if fields.get("answer", "accept" if unanswered else None) != "accept":
            file.report.note("Examples that were not accepted, and so were left out: {count:,}.")
            return None
        if fields.get("_view_id") == "ner":
            file.report.note("Yes-or-no answers about one span, left out as they label no whole text: {count:,}.")
            return None
        if not _marks_spans(fields):
            file.report.note("Examples from a task that marks no spans, which were left out: {count:,}.")
            return None
        spans = as_list(fields.get("spans"), "spans")
        accepted = (span for span in spans if not isinstance(span, dict) or span.get("answer", "accept") == "accept")
        return as_record(fields["text"], span_triples(accepted), fields.get("meta"))

    return objects.read(file, parse)


def _marks_spans(fields: dict[str, Any]) -> bool:
    """Tell whether the person was asked to mark spans. A classification has a `label` or `options` instead."""
    if (view := fields.get("_view_id")) in ("classification", "choice", "text_input", "text", "html"):
        return False
    return "spans" in fields or view in ("ner_manual", "spans_manual") or fields.keys().isdisjoint(("label", "options"))


def write(records: Iterable[Record]) -> Iterator[str]:
    def example(record: Record) -> dict[str, Any]:
        tokens = tokenize(record.text, record.spans)
        ranges = (token_range(tokens, span) for span in record.spans)
        return {
            "text": record.text,
            "tokens": [
                {"text": text, "start": start, "end": end, "id": index, "ws": record.text[end : end + 1].isspace()}
                for index, (start, end, text) in enumerate(tokens)
            ],
            "spans": [
                span._asdict() | {"token_start": first, "token_end": stop - 1}
                for span, (first, stop) in zip(record.spans, ranges, strict=True)
            ],
            "answer": "accept",
            "meta": extras_of(record),
        }

    return write_objects(map(example, records))
