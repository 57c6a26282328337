"""The plain format has one text per line."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from weaksup.errors import WeaksupError, quoted
from weaksup.formats.input_file import InputFile
from weaksup.spans import Entry, Record, checked_frequency, checked_label, checked_text
from weaksup.tokens import CJK_CHARACTER

_COUNT_LAST = re.compile(r"(?P<text>.*\S)\s*\t\s*(?P<count>[0-9]{1,18})\s*")
# This matches the output of `uniq -c`.
_COUNT_FIRST = re.compile(r"(?=[ 0-9]{7} ) *(?P<count>[0-9]+) (?P<text>.*)")
_JIEBA = re.compile(r"\S+ [0-9]+ [a-z]{1,4}\s*")


def _first_lines(file: InputFile) -> list[str]:
    return [line for _, line in islice(file.nonblank_lines(), 200)]


def is_segmenter_dictionary(file: InputFile) -> bool:
    """Tell whether each line is a word, a count and a part of speech, as in jieba's dictionaries."""
    head = _first_lines(file)
    return all(map(_JIEBA.fullmatch, head)) and any(CJK_CHARACTER.search(line) for line in head)


def is_table(file: InputFile) -> bool:
    head = _first_lines(file)
    return sum("\t" in line.strip() for line in head) > 0.9 * len(head)


def read_queries(file: InputFile) -> Iterator[Record]:
    """Read one query per line. A tab and a number at the end of a line are its frequency."""
    head = _first_lines(file)
    is_counted = all(map(_COUNT_FIRST.fullmatch, head)) and any(line.startswith(" ") for line in head)

    def parse(line: str) -> Record:
        if match := _COUNT_FIRST.fullmatch(line) if is_counted else "\t" in line and _COUNT_LAST.fullmatch(line):
            return Record(checked_text(match["text"].strip()), frequency=checked_frequency(match["count"]))
        return Record(checked_text(line.strip()))

    return file.parse_each(file.nonblank_lines(), parse)


def read_segmenter_dictionary(file: InputFile) -> Iterator[Entry]:
    """Read jieba's dictionary. Its parts of speech are the types, unless one is given for the whole file."""

    def parse(line: str) -> Entry:
        if not _JIEBA.fullmatch(line):
            raise WeaksupError("expected a word, a count and a tag, not {line}", line=quoted(line))
        text, count, tag = line.split()
        return Entry(checked_text(text), checked_label(file.options.type or tag), checked_frequency(count))

    return file.parse_each(file.nonblank_lines(), parse)


def write(records: Iterable[Record]) -> Iterator[str]:
    for record in records:
        if "\n" in record.text or "\r" in record.text:
            text = quoted(record.text)
            raise WeaksupError("{text} holds a line break, which plain lines cannot; use jsonl or csv.", text=text)
        yield record.text + "\n"
