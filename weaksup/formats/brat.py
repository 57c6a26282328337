"""brat's standoff format pairs a text in name.txt with its spans in name.ann. A document becomes one record."""

import re
from collections.abc import Iterator

from weaksup.errors import WeaksupError, quoted
from weaksup.formats.input_file import InputFile
from weaksup.formats.objects import as_record
from weaksup.spans import MAX_TEXT_LENGTH, Record, Span, checked_text

_ENTITY = re.compile(r"T\d+\t(\S+) (\d{1,9}) (\d{1,9})\t(.*)")


def is_brat_file(file: InputFile) -> bool:
    return file.suffix == ".ann" or (file.suffix == ".txt" and f"{file.name[:-4]}.ann" in file.siblings)


def read(file: InputFile) -> Iterator[Record]:
    if file.suffix == ".txt" and is_brat_file(file):
        return iter(())
    return file.parse_each([(1, file.name)], lambda name: _record(file))


def _record(file: InputFile) -> Record | None:
    # brat needs an .ann file before anyone can open a text, so an empty one does not show that anyone did.
    if not file.head.strip() and file.options.empty != "keep":
        file.report.note("Texts with no span, left out as nobody may have looked at them: {count:,}.")
        return None
    document = file.siblings.get(f"{file.name[:-4]}.txt")
    if document is None:
        raise WeaksupError("its .txt file is missing; load the folder that has both, or a zip of it")
    with document.text() as stream:
        text = checked_text(stream.read(MAX_TEXT_LENGTH + 1))
    spans = []
    for _, line in file.nonblank_lines():
        if line.startswith("T"):
            match = _ENTITY.fullmatch(line)
            if not match:
                raise WeaksupError("{line} is not one unbroken span", line=quoted(line))
            span = Span(int(match[2]), int(match[3]), match[1])
            if text[span.start : span.end].split() != match[4].split():
                raise WeaksupError("{text} is not at {place}", text=quoted(match[4]), place=quoted(list(span[:2])))
            spans.append(span)
    return as_record(text, spans)
