"""Plain lines: a text a line. Also the line handling that the other formats share."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from weaksup.errors import LineError, WeaksupError, quoted
from weaksup.spans import Record, checked_frequency, checked_text

Row = TypeVar("Row")
Item = TypeVar("Item")

# Not str.splitlines, which also breaks at U+2028 and other characters that a text may hold.
_LINE_END = re.compile(r"\r*\n|\r")
_WITH_COUNT = re.compile(r"(.*\S)\s*\t\s*([0-9]{1,18})\s*")


def split(content: str) -> list[str]:
    found = _LINE_END.split(content)
    return found if found[-1] else found[:-1]


def numbered(content: str) -> list[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    return [(number, line) for number, line in enumerate(split(content), 1) if line.strip()]


def parse_each(rows: Iterable[tuple[int, Row]], parse: Callable[[Row], Item]) -> Iterator[Item]:
    """Parse numbered rows; an error gets the number of its row."""
    for number, row in rows:
        try:
            yield parse(row)
        except WeaksupError as error:
            raise LineError(number, error.phrase) from None


def read_queries(content: str) -> Iterator[Record]:
    """A tab and a number at the end of a line are its frequency."""

    def parse(line: str) -> Record:
        if counted := "\t" in line and _WITH_COUNT.fullmatch(line):
            return Record(checked_text(counted[1].strip()), frequency=checked_frequency(int(counted[2])))
        return Record(checked_text(line.strip()))

    return parse_each(numbered(content), parse)


def write(records: Iterable[Record]) -> Iterator[str]:
    for record in records:
        if _LINE_END.search(record.text):
            raise WeaksupError(
                "{text} holds a line break, which plain lines cannot; use jsonl or csv.", text=quoted(record.text)
            )
        yield record.text + "\n"
