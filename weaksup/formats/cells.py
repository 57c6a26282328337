"""This module splits delimited text into rows of cells, and writes rows that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from weaksup.errors import LineError, WeaksupError, quoted
from weaksup.formats.input_file import MAX_LINE_LENGTH, InputFile
from weaksup.messages import Message

Rows = Iterator[tuple[int, list[str]]]

# A spreadsheet runs a cell that starts with one of these. An apostrophe in front stops it, and is dropped on reading.
_FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r])")
# Exports write ="007" so that a spreadsheet does not turn it into 7.
_TEXT_FORMULA = re.compile(r'="([^"]*)"')
_TSV_CELL = re.compile(r'\t(?:"((?:[^"]|"")*)"(?=\t|$)|([^\t]*))')
_OPEN_CELL = re.compile(r'(?:^|\t)"(?:[^"\t]|"")*$')
_REST_OF_CELL = re.compile(r'(?:[^"\t]|"")*"(?=[\t\n]|$)')
MAX_LINES_IN_CELL = 20
_EXCEL_HINT = re.compile(r"sep=(.)(?=[\r\n])")

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))


def read(file: InputFile, delimiters: str) -> Rows:
    return strip_rows((number, [_unescape(cell) for cell in row]) for number, row in split(file, delimiters))


def strip_rows(rows: Rows) -> Rows:
    """Strip each cell, drop a row's trailing empty cells, and skip empty rows."""
    for number, raw in rows:
        row = [cell.strip() for cell in raw]
        while row and not row[-1]:
            row.pop()
        if row:
            yield number, row


def split(file: InputFile, delimiters: str) -> Rows:
    """Split each row by the likeliest of `delimiters`, and yield it with its line number."""
    if hint := _EXCEL_HINT.match(file.head):
        delimiters = hint[1]
    sample = [line for _, line in islice(file.nonblank_lines(), bool(hint), 200)]
    delimiter = max(delimiters, key=lambda candidate: _delimiter_score(sample, candidate))
    if not _delimiter_score(sample, delimiter) and "," in delimiters:
        delimiter = ","
    return islice(_split_tsv(file) if delimiter == "\t" else _split_csv(file, delimiter), bool(hint), None)


def _delimiter_score(sample: Sequence[str], delimiter: str) -> int:
    """Score how consistently the delimiter splits the lines into as many cells, or return 0 if it splits few."""
    widths = Counter(len(next(csv.reader([line.replace("\r", "")], delimiter=delimiter))) for line in sample)
    unsplit = widths.pop(1, 0)
    return widths.total() + max(widths.values(), default=0) if 2 * widths.total() >= unsplit else 0


def _split_tsv(file: InputFile) -> Rows:
    # Scripts write TSV with bare quotes (12" pizza), so only a cell that is quoted whole counts as quoted.
    lines, ahead = file.lines(), deque[tuple[int, str]]()
    while numbered := ahead.popleft() if ahead else next(lines, None):
        number, line = numbered
        if '"' not in line:
            yield number, line.split("\t")
            continue
        if _OPEN_CELL.search(line):  # a spreadsheet's cell with line breaks, if a later line closes it
            ahead.extend(islice(lines, MAX_LINES_IN_CELL - len(ahead)))
            if closed := _REST_OF_CELL.match("\n".join(later for _, later in ahead)):
                line = "\n".join([line, *(ahead.popleft()[1] for _ in range(1 + closed[0].count("\n")))])
        yield number, [escaped.replace('""', '"') or bare for escaped, bare in _TSV_CELL.findall("\t" + line)]


def _split_csv(file: InputFile, delimiter: str) -> Rows:
    reader = csv.reader(file.lines_with_ends(), delimiter=delimiter, strict=True, skipinitialspace=True)
    number = 1
    while True:
        try:
            for row in reader:
                yield number, row
                number = reader.line_num + 1
            return
        except csv.Error:
            cause = Message('a quoted cell is not closed properly; write a " inside a cell as ""')
            if reader.line_num > number:  # the open quote has consumed later rows, so reading cannot resume
                raise LineError(number, cause) from None
            file.report_bad_row(number, cause, "")
            number += 1


def _unescape(cell: str) -> str:
    if cell.startswith("'"):
        return cell[1:] if _FORMULA.match(cell) else cell
    return match[1] if cell.startswith("=") and (match := _TEXT_FORMULA.fullmatch(cell)) else cell


def write(rows: Iterable[Sequence[str | int]], delimiter: str) -> Iterator[str]:
    if delimiter == ",":
        yield "\ufeff"  # without it, Excel reads UTF-8 as the local code page
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=delimiter)
    for row in rows:
        writer.writerow(["'" + cell if _FORMULA.match(cell) else cell for cell in map(str, row)])
        line = buffer.getvalue().removesuffix("\r\n")
        buffer.seek(0)
        buffer.truncate()
        if delimiter == "\t" and ("\n" in line or "\r" in line):
            raise WeaksupError("{text} holds a line break, which TSV cannot; use jsonl or csv.", text=quoted(row[0]))
        yield line + "\n"
