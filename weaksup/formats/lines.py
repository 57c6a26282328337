"""Plain lines: a text a line."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from weaksup.errors import WeaksupError, quoted
from weaksup.formats.input_file import InputFile
from weaksup.spans import Record, checked_frequency, checked_text

_WITH_COUNT = re.compile(r"(?P<text>.*\S)\s*\t\s*(?P<count>[0-9]{1,18})\s*")
# As `uniq -c` writes it.
_AFTER_COUNT = re.compile(r"(?=[ 0-9]{7} ) *(?P<count>[0-9]+) (?P<text>.*)")


def _first(source: InputFile) -> list[str]:
    return [line for _, line in islice(source.filled_lines(), 200)]


def is_table(source: InputFile) -> bool:
    first = _first(source)
    return sum("\t" in line.strip() for line in first) > 0.9 * len(first)


def read_queries(source: InputFile) -> Iterator[Record]:
    """A tab and a number at the end of a line are its frequency."""
    first = _first(source)
    is_counted = all(map(_AFTER_COUNT.fullmatch, first)) and any(line.startswith(" ") for line in first)

    def parse(line: str) -> Record:
        if counted := _AFTER_COUNT.fullmatch(line) if is_counted else "\t" in line and _WITH_COUNT.fullmatch(line):
            return Record(checked_text(counted["text"].strip()), frequency=checked_frequency(counted["count"]))
        return Record(checked_text(line.strip()))

    return source.parse_each(source.filled_lines(), parse)


def write(records: Iterable[Record]) -> Iterator[str]:
    for record in records:
        if "\n" in record.text or "\r" in record.text:
            raise WeaksupError(
                "{text} holds a line break, which plain lines cannot; use jsonl or csv.", text=quoted(record.text)
            )
        yield record.text + "\n"
