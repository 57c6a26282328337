"""brat's standoff pairs: a text in name.txt, and its spans in name.ann. A document becomes one record."""

import re
from collections.abc import Iterator

from weaksup.errors import WeaksupError, quoted
from weaksup.formats.input_file import InputFile
from weaksup.formats.objects import as_record
from weaksup.spans import MAX_TEXT_LENGTH, Record, Span, checked_text

_ENTITY = re.compile(r"T\d+\t(\S+) (\d{1,9}) (\d{1,9})\t(.*)")


def is_half_of_a_pair(source: InputFile) -> bool:
    return source.suffix == ".ann" or (source.suffix == ".txt" and f"{source.name[:-4]}.ann" in source.neighbours)


def read(source: InputFile) -> Iterator[Record]:
    if source.suffix == ".txt" and is_half_of_a_pair(source):
        return iter(())
    return source.parse_each([(1, source.name)], lambda name: _record(source))


def _record(source: InputFile) -> Record:
    document = source.neighbours.get(f"{source.name[:-4]}.txt")
    if document is None:
        raise WeaksupError("its .txt file is missing; load the folder that has both, or a zip of it")
    with document.text() as file:
        text = checked_text(file.read(MAX_TEXT_LENGTH + 1))
    spans = []
    for _, line in source.filled_lines():
        if line.startswith("T"):
            found = _ENTITY.fullmatch(line)
            if not found:
                raise WeaksupError("{line} is not one unbroken span", line=quoted(line))
            span = Span(int(found[2]), int(found[3]), found[1])
            if text[span.start : span.end].split() != found[4].split():
                raise WeaksupError("{text} is not at {place}", text=quoted(found[4]), place=quoted(list(span[:2])))
            spans.append(span)
    return as_record(text, spans)
