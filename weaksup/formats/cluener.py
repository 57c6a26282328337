"""CLUENER's JSON lines: spans by type and by what they cover, with inclusive ends."""

from collections.abc import Iterator
from typing import Any

from weaksup.errors import WeaksupError, quoted
from weaksup.formats import objects
from weaksup.formats.input_file import InputFile
from weaksup.formats.objects import as_list, as_record, with_keys
from weaksup.spans import Record, checked_text


def recognises(fields: dict[str, Any]) -> bool:
    return "text" in fields and isinstance(fields.get("label"), dict)


def read(source: InputFile) -> Iterator[Record]:
    return objects.read(source, _record)


def _record(value: Any) -> Record:
    fields = with_keys(value, "text", "label")
    text, spans = checked_text(fields["text"]), []
    for label, mentions in with_keys(fields["label"]).items():
        for covered, places in with_keys(mentions).items():
            for place in as_list(places, covered):
                match place:
                    case [int(start), int(last)] if text[start : last + 1] == covered:
                        spans.append((start, last + 1, label))
                    case _:
                        raise WeaksupError("{text} is not at {place}", text=quoted(covered), place=quoted(place))
    return as_record(text, spans)
