"""doccano's JSONL can mix two kinds of offsets: its editor counts UTF-16 units, and its importer code points."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from weaksup.errors import WeaksupError, quoted
from weaksup.formats import objects
from weaksup.formats.input_file import InputFile
from weaksup.formats.objects import as_dict, as_list, as_record, span_triples
from weaksup.formats.offsets import boundary_score, from_utf16, has_wide_characters
from weaksup.spans import Record, checked_text

SPAN_KEYS = ("entities", "label", "labels")
# Our own key, which doccano preserves. It holds the text of each span, and shows that the row was labelled.
SPAN_TEXTS_KEY = "span_texts"
MAX_EMPTY_TEXTS = 20


def recognises(fields: dict[str, Any]) -> bool:
    is_text = isinstance(fields.get("text", fields.get("data")), str)
    return is_text and any(isinstance(fields.get(key), list) for key in SPAN_KEYS)


def read(file: InputFile) -> Iterator[Record]:
    empty = labelled = 0

    def parse(value: Any) -> Record | None:
        nonlocal empty, labelled
        fields = as_dict(value)
        text = checked_text(fields.get("text", fields.get("data")))
        key = next((key for key in SPAN_KEYS if key in fields), "label")
        items = as_list(as_dict(fields, key)[key], key)
        is_native = items and isinstance(items[0], dict) and "start_offset" in items[0]
        spans = span_triples(items, ("start_offset", "end_offset", "label")) if is_native else span_triples(items)
        labelled += bool(spans)
        if not spans and fields.get(SPAN_TEXTS_KEY) != []:
            # A zip with a file for each person lists every text in each, whoever labelled it.
            if file.options.empty == "skip" or (len(file.siblings) > 1 and not file.options.empty):
                file.report.note("Texts with no span, left out as nobody may have looked at them: {count:,}.")
                return None
            empty += 1
            file.report.note("Texts with no span, loaded as having no entity: {count:,}.")
        if has_wide_characters(text):
            spans = _to_code_points(text, spans, as_list(fields.get(SPAN_TEXTS_KEY), SPAN_TEXTS_KEY), file)
        return as_record(text, spans, fields)

    yield from objects.read(file, parse)
    if empty > max(labelled, MAX_EMPTY_TEXTS) and not file.options.empty:
        raise WeaksupError(
            "most texts have no span, and doccano does not say whether anyone looked at them; "
            "say whether to keep or skip such texts (--empty)"
        )


def _to_code_points(text: str, spans: list[tuple], covered: list[Any], file: InputFile) -> list[tuple]:
    """Convert spans to code points, in whichever unit fits the text better. A tie follows the text's other spans."""
    candidates = []
    for start, end, label in spans:
        shifted = from_utf16(text, start, end)
        if shifted is None or shifted == (start, end) or text[start:end] in covered:
            unit = None if shifted == (start, end) else "code-points"
        else:
            margin = boundary_score(text, *shifted) - boundary_score(text, start, end)
            unit = "utf-16" if margin > 0 else "code-points" if margin < 0 else None
        candidates.append(((start, end), shifted, label, unit))
    units = {unit for *_, unit in candidates if unit}
    default = file.options.offsets or (units.pop() if len(units) == 1 else None)
    converted = []
    for plain, shifted, label, unit in candidates:
        if shifted and shifted != plain and not (unit or default):
            raise WeaksupError(
                "the span is {plain} in code points but {shifted} in UTF-16 units; say which to assume (--offsets)",
                plain=quoted(text[slice(*plain)]),
                shifted=quoted(text[slice(*shifted)]),
            )
        converted.append((*(shifted if shifted and (unit or default) == "utf-16" else plain), label))
    return converted


def write(records: Iterable[Record]) -> Iterator[str]:
    """Write ASCII with the same keys in every row, or else doccano's import can fail or misjudge the encoding."""
    for record in records:
        fields = {
            "text": record.text,
            "label": record.spans,
            SPAN_TEXTS_KEY: [record.text[start:end] for start, end, _ in record.spans],
            "frequency": record.frequency,
            "split": record.split or "",
        }
        yield json.dumps(fields) + "\n"
