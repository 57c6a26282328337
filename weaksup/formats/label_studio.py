"""This module reads Label Studio's JSON, JSON-MIN and CSV exports, and writes tasks with predictions."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from weaksup.errors import WeaksupError, quoted
from weaksup.formats import cells, objects
from weaksup.formats.input_file import InputFile
from weaksup.formats.objects import as_dict, as_list, as_record, extras_of, write_list
from weaksup.formats.offsets import from_utf16
from weaksup.formats.report import FileReport
from weaksup.formats.roles import normalize_name
from weaksup.spans import Record, checked_text

# Predictions are not gold, except under this model version, which our exports give to people's labels.
GOLD_VERSION = "weaksup-gold"
_METADATA_KEYS = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement", "split"}


def recognises(fields: dict[str, Any]) -> bool:
    return isinstance(fields.get("data"), dict) or fields.keys() >= {"annotation_id", "annotator"}


def recognises_csv(file: InputFile) -> bool:
    return any(_is_header(re.split(r'[",;\t]', line)) for line in file.head[:5_000].splitlines()[:10])


def _is_header(row: list[str]) -> bool:
    return {"annotation id", "annotator"} <= set(map(normalize_name, row))


def read(file: InputFile, *, predictions: bool = False) -> Iterator[Record]:
    """Read each task's annotation or, with `predictions`, its last prediction if it has one."""
    if objects.looks_like_json(file):
        return objects.read(file, lambda task: _from_json(as_dict(task), file, predictions))
    rows = cells.split(file, ",;\t")
    header = next((row for _, row in rows if _is_header(row)), [])
    names = [normalize_name(name).replace(" ", "_") for name in header]

    def parse(row: list[str]) -> Record | None:
        fields = dict(zip(names, row, strict=False))
        spans = {name: objects.decode_line(cell) for name, cell in fields.items() if cell.startswith("[{")}
        return _from_flat(fields | spans, file)

    return file.parse_each(((number, row) for number, row in rows if any(row)), parse)


def _from_json(task: dict[str, Any], file: InputFile, predictions: bool) -> Record | None:
    if not isinstance(task.get("data"), dict):
        return _from_flat(task, file)
    predicted = [item for item in as_list(task.get("predictions"), "predictions") if isinstance(item, dict)]
    annotation = predicted[-1] if predictions and predicted else _annotation(task, predicted, file.report)
    if annotation is None:
        return _skip_unlabelled(file)
    results = [as_dict(result) for result in as_list(annotation.get("result"), "result")]
    labels = [result for result in results if result.get("type") == "labels"]
    regions = [result.get("id") for result in labels]  # a choice or a comment on a span has its id
    for result in results:
        if "start" in as_dict(result.get("value", {})) and result.get("id") not in regions:
            raise WeaksupError("only spans made with Labels can be read, not {type}", type=quoted(result.get("type")))
    return _record(task["data"], [result.get("value") for result in labels], file)


def _annotation(task: dict[str, Any], predictions: list[dict[str, Any]], report: FileReport) -> dict[str, Any] | None:
    submitted = map(as_dict, as_list(task.get("annotations", task.get("completions")), "annotations"))
    annotations = [annotation for annotation in submitted if not annotation.get("was_cancelled")]
    if len(annotations) > 1:
        report.note("Tasks with several annotations, of which the ground truth or else the latest counts: {count:,}.")
    return max(
        reversed(annotations),
        key=lambda annotation: (bool(annotation.get("ground_truth")), str(annotation.get("updated_at"))),
        default=next((item for item in predictions if item.get("model_version") == GOLD_VERSION), None),
    )


def _from_flat(fields: dict[str, Any], file: InputFile) -> Record | None:
    """Parse a JSON-MIN or CSV row. Its spans are under their control's name, which is absent if there are none."""
    lists = (value for value in fields.values() if isinstance(value, list))
    values = [value for items in lists for value in items if isinstance(value, dict) and "start" in value]
    return _record(fields, values, file) if values or fields.get("annotation_id") else _skip_unlabelled(file)


def _skip_unlabelled(file: InputFile) -> Record | None:
    file.report.note("Tasks that were skipped or never annotated, and so were left out: {count:,}.")
    return None


def _record(data: dict[str, Any], values: list[Any], file: InputFile) -> Record:
    strings = [key for key, value in data.items() if isinstance(value, str) and value and key not in _METADATA_KEYS]
    key = file.options.columns.get("text") or (strings[0] if len(strings) == 1 else "text")
    key = key if key in data else normalize_name(key).replace(" ", "_")
    if key not in data:
        raise WeaksupError("cannot tell which of {keys} is the text; name it (--column text=…)", keys=quoted(strings))
    text = checked_text(data[key])
    extras = {name: value for name, value in data.items() if value != ""}
    return as_record(text, [span for value in values for span in _spans(text, value)], extras)


def _spans(text: str, value: Any) -> list[tuple]:
    fields = as_dict(value, "start", "end", "labels")
    start, end, covered = fields["start"], fields["end"], fields.get("text")
    if isinstance(covered, str) and isinstance(start, int) and isinstance(end, int) and text[start:end] != covered:
        ranges = filter(None, [from_utf16(text, start, end), (start, end)])
        matching = next((pair for pair in ranges if _no_spaces(text[slice(*pair)]) == _no_spaces(covered)), None)
        if matching is None:
            said, actual = quoted(covered), quoted(text[start:end])
            raise WeaksupError("the span says {said}, but its offsets cover {covered}", said=said, covered=actual)
        start, end = matching
    return [(start, end, label) for label in as_list(fields["labels"], "labels")]


def _no_spaces(text: str) -> str:
    """Remove white space, including the backslash and n that the editor writes for a line break in a span's text."""
    return "".join(text.replace("\\n", "").split())


def write(records: Iterable[Record], *, version: str = GOLD_VERSION) -> Iterator[str]:
    """Write tasks for a labelling configuration whose Labels tag is named "label" and whose Text tag "text"."""

    def task(record: Record) -> dict[str, Any]:
        results = [
            {
                "id": f"span{index}",
                "from_name": "label",
                "to_name": "text",
                "type": "labels",
                "value": {"start": start, "end": end, "text": record.text[start:end], "labels": [label]},
            }
            for index, (start, end, label) in enumerate(record.spans)
        ]
        data = {"text": record.text, **extras_of(record)}
        return {"data": data, "predictions": [{"model_version": version, "result": results}]}

    return write_list(map(task, records))
