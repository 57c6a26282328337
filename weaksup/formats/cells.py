"""Delimited text to rows of cells and back, safe to open in a spreadsheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from weaksup.errors import LineError, WeaksupError, quoted
from weaksup.formats.lines import numbered
from weaksup.phrases import Phrase

Rows = list[tuple[int, list[str]]]

# A spreadsheet runs a cell that starts with one of these. An apostrophe in front stops it, and is dropped on reading.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_TSV_CELL = re.compile(r'\t(?:"((?:[^"]|"")*)"(?=\t|$)|([^\t]*))')
_EXCEL_HINT = re.compile(r"sep=(.)(?=[\r\n])")


def read(content: str, delimiters: str) -> Rows:
    """The rows that hold something, with their line numbers, split by the likeliest of `delimiters`."""
    if hint := _EXCEL_HINT.match(content):
        content, delimiters = content[hint.end() :], hint[1]
    sample = [line for _, line in numbered(content[:20_000])]
    delimiter = max(delimiters, key=lambda candidate: _regularity(sample, candidate))
    if not _regularity(sample, delimiter) and "," in delimiters:
        delimiter = ","
    rows = []
    for number, raw in _split_tsv(content) if delimiter == "\t" else _split_csv(content, delimiter):
        row = [_unescape(cell).strip() for cell in raw]
        while row and not row[-1]:
            row.pop()
        if row:
            rows.append((number, row))
    return rows


def _regularity(sample: Sequence[str], delimiter: str) -> int:
    """How many lines the delimiter splits, or 0 if that is not most of them."""
    widths = Counter(len(next(csv.reader([line], delimiter=delimiter))) > 1 for line in sample)
    return widths[True] if widths[True] >= widths[False] else 0


def _split_tsv(content: str) -> Iterator[tuple[int, list[str]]]:
    # Scripts write TSV with bare quotes (12" pizza), so only a cell that is quoted whole counts as quoted.
    for number, line in numbered(content):
        if '"' in line:
            yield number, [inner.replace('""', '"') or bare for inner, bare in _TSV_CELL.findall("\t" + line)]
        else:
            yield number, line.split("\t")


def _split_csv(content: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(content, newline=""), delimiter=delimiter, strict=True, skipinitialspace=True)
    number = 1
    try:
        for row in reader:
            yield number, row
            number = reader.line_num + 1
    except csv.Error:
        raise LineError(number, Phrase('a quoted cell is not closed properly; write a " inside a cell as ""')) from None


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write(header: Sequence[str], rows: Iterable[Sequence[str]], delimiter: str) -> Iterator[str]:
    if delimiter == ",":
        yield "\ufeff"  # without it, Excel reads UTF-8 as the local code page
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=delimiter)
    for row in chain([header], rows):
        writer.writerow(["'" + cell if _FORMULA.match(cell) else cell for cell in row])
        line = buffer.getvalue().removesuffix("\r\n")
        buffer.seek(0)
        buffer.truncate()
        if delimiter == "\t" and ("\n" in line or "\r" in line):
            raise WeaksupError("{text} holds a line break, which TSV cannot; use jsonl or csv.", text=quoted(row[0]))
        yield line + "\n"
