"""CLUENER's JSON lines group spans by type and by covered text. Their end offsets are inclusive."""

from collections.abc import Iterator
from typing import Any

from weaksup.errors import WeaksupError, quoted
from weaksup.formats import objects
from weaksup.formats.input_file import InputFile
from weaksup.formats.objects import as_dict, as_list, as_record
from weaksup.spans import Record, checked_text


def recognises(fields: dict[str, Any]) -> bool:
    return "text" in fields and isinstance(fields.get("label"), dict)


def read(file: InputFile) -> Iterator[Record]:
    return objects.read(file, _record)


def _record(value: Any) -> Record:
    fields = as_dict(value, "text", "label")
    text, spans = checked_text(fields["text"]), []
    for label, mentions in as_dict(fields["label"]).items():
        for covered, offsets in as_dict(mentions).items():
            for pair in as_list(offsets, covered):
                match pair:
                    case [int(start), int(last)] if text[start : last + 1] == covered:
                        spans.append((start, last + 1, label))
                    case _:
                        raise WeaksupError("{text} is not at {place}", text=quoted(covered), place=quoted(pair))
    return as_record(text, spans)
