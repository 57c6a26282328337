"""doccano's JSONL. Its editor counts UTF-16 units and its importer code points, so one file can hold both."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from weaksup.errors import WeaksupError, quoted
from weaksup.formats import objects
from weaksup.formats.input_file import InputFile
from weaksup.formats.objects import as_list, as_record, span_triples, with_keys
from weaksup.formats.offsets import from_utf16, has_wide_characters, neatness
from weaksup.spans import Record, checked_text

SPAN_KEYS = ("entities", "label", "labels")
# A key of ours, which doccano carries along: what the spans cover. It also shows that someone looked.
COVERED = "span_texts"
MANY_EMPTY = 20


def recognises(fields: dict[str, Any]) -> bool:
    is_text = isinstance(fields.get("text", fields.get("data")), str)
    return is_text and any(isinstance(fields.get(key), list) for key in SPAN_KEYS)


def read(source: InputFile) -> Iterator[Record]:
    empty = labelled = 0

    def parse(value: Any) -> Record | None:
        nonlocal empty, labelled
        fields = with_keys(value)
        text = checked_text(fields.get("text", fields.get("data")))
        key = next((key for key in SPAN_KEYS if key in fields), "label")
        given = as_list(with_keys(fields, key)[key], key)
        is_own = given and isinstance(given[0], dict) and "start_offset" in given[0]
        spans = span_triples(given, ("start_offset", "end_offset", "label")) if is_own else span_triples(given)
        labelled += bool(spans)
        if not spans and fields.get(COVERED) != []:
            # A zip with a file for each person lists every text in each, whoever labelled it.
            if source.options.empty == "skip" or (len(source.neighbours) > 1 and not source.options.empty):
                source.report.note("Texts with no span, left out as nobody may have looked at them: {count:,}.")
                return None
            empty += 1
            source.report.note("Texts with no span, loaded as having no entity: {count:,}.")
        if has_wide_characters(text):
            spans = _in_code_points(text, spans, as_list(fields.get(COVERED), COVERED), source)
        return as_record(text, spans, fields)

    yield from objects.read(source, parse)
    if empty > max(labelled, MANY_EMPTY) and not source.options.empty:
        raise WeaksupError(
            "most texts have no span, and doccano does not say whether anyone looked at them; "
            "say whether to keep or skip such texts (--empty)"
        )


def _in_code_points(text: str, spans: list[tuple], covered: list[Any], source: InputFile) -> list[tuple]:
    """Each span in the way that fits the text better. One that fits both follows the text's other spans."""
    readings = []
    for start, end, label in spans:
        shifted = from_utf16(text, start, end)
        if shifted is None or shifted == (start, end) or text[start:end] in covered:
            verdict = None if shifted == (start, end) else "code-points"
        else:
            lead = neatness(text, *shifted) - neatness(text, start, end)
            verdict = "utf-16" if lead > 0 else "code-points" if lead < 0 else None
        readings.append(((start, end), shifted, label, verdict))
    verdicts = {verdict for *_, verdict in readings if verdict}
    usual = source.options.offsets or (verdicts.pop() if len(verdicts) == 1 else None)
    chosen = []
    for plain, shifted, label, verdict in readings:
        if shifted and shifted != plain and not (verdict or usual):
            raise WeaksupError(
                "the span is {plain} in code points but {shifted} in UTF-16 units; say which to assume (--offsets)",
                plain=quoted(text[slice(*plain)]),
                shifted=quoted(text[slice(*shifted)]),
            )
        chosen.append((*(shifted if shifted and (verdict or usual) == "utf-16" else plain), label))
    return chosen


def write(records: Iterable[Record]) -> Iterator[str]:
    """doccano's import fails if a row lacks a key that another has, and can misjudge any encoding but ASCII."""
    for record in records:
        fields = {
            "text": record.text,
            "label": record.spans,
            COVERED: [record.text[start:end] for start, end, _ in record.spans],
            "frequency": record.frequency,
            "split": record.split or "",
        }
        yield json.dumps(fields) + "\n"
