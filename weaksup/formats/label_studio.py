"""Label Studio: its JSON, JSON-MIN and CSV exports in, and tasks with predictions out."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from weaksup.errors import WeaksupError, quoted
from weaksup.formats import cells, objects
from weaksup.formats.input_file import InputFile
from weaksup.formats.objects import as_list, as_record, extras_of, with_keys, write_list
from weaksup.formats.offsets import from_utf16
from weaksup.formats.report import FileReport
from weaksup.formats.roles import plain_name
from weaksup.spans import Record, checked_text

# Predictions are no gold, except under this model version, which we give to people's labels on their way out.
GOLD_VERSION = "weaksup-gold"
_BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement", "split"}


def recognises(fields: dict[str, Any]) -> bool:
    return isinstance(fields.get("data"), dict) or fields.keys() >= {"annotation_id", "annotator"}


def recognises_csv(source: InputFile) -> bool:
    return any(_is_header(re.split(r'[",;\t]', line)) for line in source.head[:5_000].splitlines()[:10])


def _is_header(row: list[str]) -> bool:
    return {"annotation id", "annotator"} <= set(map(plain_name, row))


def read(source: InputFile) -> Iterator[Record]:
    if objects.looks_like_json(source):
        return objects.read(source, lambda task: _from_json(with_keys(task), source))
    rows = cells.split(source, ",;\t")
    header = next((row for _, row in rows if _is_header(row)), [])
    names = [plain_name(name).replace(" ", "_") for name in header]

    def parse(row: list[str]) -> Record | None:
        fields = dict(zip(names, row, strict=False))
        spans = {name: objects.decoded(cell) for name, cell in fields.items() if cell.startswith("[{")}
        return _from_flat(fields | spans, source)

    return source.parse_each(((number, row) for number, row in rows if any(row)), parse)


def _from_json(task: dict[str, Any], source: InputFile) -> Record | None:
    if not isinstance(task.get("data"), dict):
        return _from_flat(task, source)
    annotation = _annotation(task, source.report)
    if annotation is None:
        return _unlabelled(source)
    results = [with_keys(result) for result in as_list(annotation.get("result"), "result")]
    labels = [result for result in results if result.get("type") == "labels"]
    regions = [result.get("id") for result in labels]  # a choice or a comment on a span has its id
    for result in results:
        if "start" in with_keys(result.get("value", {})) and result.get("id") not in regions:
            raise WeaksupError("only spans made with Labels can be read, not {type}", type=quoted(result.get("type")))
    values = [result.get("value") for result in labels]
    return _record(task["data"], values, source)


def _annotation(task: dict[str, Any], report: FileReport) -> dict[str, Any] | None:
    given = map(with_keys, as_list(task.get("annotations", task.get("completions")), "annotations"))
    annotations = [annotation for annotation in given if not annotation.get("was_cancelled")]
    if len(annotations) > 1:
        report.note("Tasks with several annotations, of which the ground truth or else the latest counts: {count:,}.")
    ours = (some for some in as_list(task.get("predictions"), "predictions") if isinstance(some, dict))
    return max(
        reversed(annotations),
        key=lambda annotation: (bool(annotation.get("ground_truth")), str(annotation.get("updated_at"))),
        default=next((prediction for prediction in ours if prediction.get("model_version") == GOLD_VERSION), None),
    )


def _from_flat(fields: dict[str, Any], source: InputFile) -> Record | None:
    """The spans are under their control's name, whatever that is, and absent where there are none."""
    lists = (value for value in fields.values() if isinstance(value, list))
    values = [value for some in lists for value in some if isinstance(value, dict) and "start" in value]
    return _record(fields, values, source) if values or fields.get("annotation_id") else _unlabelled(source)


def _unlabelled(source: InputFile) -> Record | None:
    source.report.note("Tasks that were skipped or never annotated, and so were left out: {count:,}.")
    return None


def _record(data: dict[str, Any], values: list[Any], source: InputFile) -> Record:
    strings = [key for key, value in data.items() if isinstance(value, str) and value and key not in _BOOKKEEPING]
    key = source.options.columns.get("text") or (strings[0] if len(strings) == 1 else "text")
    key = key if key in data else plain_name(key).replace(" ", "_")
    if key not in data:
        raise WeaksupError("cannot tell which of {keys} is the text; name it (--column text=…)", keys=quoted(strings))
    text = checked_text(data[key])
    extras = {name: value for name, value in data.items() if value != ""}
    return as_record(text, [span for value in values for span in _spans(text, value)], extras)


def _spans(text: str, value: Any) -> list[tuple]:
    fields = with_keys(value, "start", "end", "labels")
    start, end, covered = fields["start"], fields["end"], fields.get("text")
    if isinstance(covered, str) and isinstance(start, int) and isinstance(end, int) and text[start:end] != covered:
        ranges = filter(None, [from_utf16(text, start, end), (start, end)])
        fitting = next((some for some in ranges if _squeezed(text[slice(*some)]) == _squeezed(covered)), None)
        if fitting is None:
            raise WeaksupError(
                "the span says {said}, but its offsets cover {covered}",
                said=quoted(covered),
                covered=quoted(text[start:end]),
            )
        start, end = fitting
    return [(start, end, label) for label in as_list(fields["labels"], "labels")]


def _squeezed(text: str) -> str:
    """The editor spells a line break in a span's text as a backslash and an n."""
    return "".join(text.replace("\\n", "").split())


def write(records: Iterable[Record], *, version: str = GOLD_VERSION) -> Iterator[str]:
    """For a labelling configuration whose Labels tag is named "label" and whose Text tag "text"."""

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
