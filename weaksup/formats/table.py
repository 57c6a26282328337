"""This module finds the header and the column roles in a table of entries or queries. `cells` does the splitting."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from tempfile import TemporaryFile

from weaksup.errors import LineError, WeaksupError, quoted
from weaksup.formats import cells, workbook
from weaksup.formats.cells import Rows
from weaksup.formats.input_file import InputFile, Item
from weaksup.formats.jsonl import entry_type
from weaksup.formats.report import Columns
from weaksup.formats.roles import NUMBER, find_attributes, find_roles, parse_frequency
from weaksup.messages import Message
from weaksup.spans import Entry, Record, checked_attributes, checked_text

Head = list[tuple[int, list[str]]]

MAX_TITLE_ROWS = 10
SAMPLED_ROWS = 200
TOTALS = ("", "total", "grand total", "sum", "合计", "总计")
ANY_DELIMITER = "\t,;|"


@dataclass(frozen=True)
class _Layout:
    """A layout gives the column of each role and of each attribute."""

    roles: dict[str, int]
    attributes: dict[str, int]
    width: int

    def cell(self, row: Sequence[str], role: str) -> str:
        column = self.roles.get(role, len(row))
        return row[column] if column < len(row) else ""

    def text(self, row: Sequence[str]) -> str:
        if len(row) > self.width:
            raise WeaksupError(
                "the row has {count} cells where {width} are expected; put a text that holds the "
                "separator in double quotes, or name every column in a header",
                count=len(row),
                width=self.width,
            )
        return checked_text(self.cell(row, "text"))


def has_header(file: InputFile) -> bool:
    """Return whether a line near the top has several headings, which makes the file a table whatever its name."""
    top = (line for _, line in islice(file.nonblank_lines(), MAX_TITLE_ROWS))
    roles_by_line = (find_roles([name.strip('" ') for name in re.split(f"[{ANY_DELIMITER}]", line)]) for line in top)
    return any("text" in roles and len(roles) > 1 for roles in roles_by_line)


def read_entries(file: InputFile, delimiters: str = ANY_DELIMITER) -> Iterator[Entry]:
    def parse(row: list[str], layout: _Layout) -> Entry:
        text = layout.text(row)
        attributes = {name: row[i] for name, i in layout.attributes.items() if i < len(row) and row[i]}
        return Entry(
            text,
            entry_type(text, layout.cell(row, "type"), file),
            parse_frequency(layout.cell(row, "frequency") or None, file.report),
            checked_attributes(attributes) if attributes else attributes,
        )

    return _read(file, delimiters, ("text",) if file.options.type else ("text", "type"), parse)


def read_queries(file: InputFile, delimiters: str = ANY_DELIMITER) -> Iterator[Record]:
    total, current_layout = 0, None

    def parse(row: list[str], layout: _Layout) -> Record | None:
        nonlocal total, current_layout
        if layout is not current_layout:
            total, current_layout = 0, layout
            unused = [name for name, i in layout.attributes.items() if i < len(row) and NUMBER.fullmatch(row[i])]
            if unused and "frequency" not in layout.roles:
                names = ", ".join(map(quoted, unused))
                file.report.note("No column was taken for the frequency; if {names} is, say so.", names=names)
        frequency = parse_frequency(layout.cell(row, "frequency") or None, file.report)
        if frequency == total > 1 and layout.cell(row, "text").lower().rstrip(":：") in TOTALS:
            file.report.note("Rows that only add up the others, and so were left out: {count:,}.")
            return None
        total += frequency
        return Record(layout.text(row), frequency=frequency)

    return _read(file, delimiters, ("text",), parse)


def _read(
    file: InputFile, delimiters: str, required: Sequence[str], parse: Callable[[list[str], _Layout], Item | None]
) -> Iterator[Item]:
    tables = workbook.sheets(file) if file.is_workbook else {"": cells.read(file, delimiters)}
    heads = {name: list(islice(rows, SAMPLED_ROWS)) for name, rows in tables.items()}
    headers = {name: _header_index(head, required, file) for name, head in heads.items()}
    if len(tables) > 1 and set(headers.values()) == {None}:
        names = quoted([*tables])
        raise WeaksupError("cannot tell which of its sheets {names} to read; name one (--sheet)", names=names)
    for name, rows in tables.items():
        if len(tables) > 1 and headers[name] is None:
            file.report.note("The sheet {name} has no such header, and was left out.", name=quoted(name))
        elif heads[name]:
            layout, body = _detect_layout(heads[name], headers[name], rows, required, file)
            yield from file.parse_each(body, lambda row: parse(row, layout))  # noqa: B023


def _header_index(head: Head, required: Sequence[str], file: InputFile) -> int | None:
    """Return the index of the header, which may come after title rows, or None if there is no header."""
    options, widest = file.options, max((len(row) for _, row in head), default=0)
    by_name = {role: name for role, name in options.columns.items() if name and not name.isdecimal()}
    expected = {role for role in required if role not in options.columns} | by_name.keys()
    is_past_titles = False
    for index, (number, row) in enumerate(head[: 0 if options.header is False else MAX_TITLE_ROWS]):
        roles, is_full = find_roles(row, by_name), sum(map(bool, row)) > 1 and (len(row) == widest or index > 2)
        if widest == 1:  # in a plain list, "name" or "review" is just another line, unless it is set off as a heading
            is_set_off = index == 1 and number > head[0][0] + 1 and head[2:] and head[2][0] == number + 1
            is_plausible = index == 0 or is_set_off
        else:
            is_plausible = len(roles) > 1 if is_past_titles else len(row) > 1
        if roles and roles.keys() >= expected and is_plausible:
            return index
        if options.header and (is_full or widest == 1):
            return index
        is_past_titles |= is_full
    return None


def _detect_layout(
    head: Head, index: int | None, rest: Rows, required: Sequence[str], file: InputFile
) -> tuple[_Layout, Rows]:
    chosen, widest = file.options.columns, max(len(row) for _, row in head)
    number, first = head[index or 0]
    for _ in range(index or 0):
        file.report.note("Rows above the header, which were left out: {count:,}.")
    if index is not None:
        roles, names = find_roles(first, chosen), first
    else:
        roles, names = find_roles([], chosen) if chosen else _guess_roles(head, required), [""] * widest
    file.report.columns = Columns(first + [""] * (len(names) - len(first)), roles, index is not None)
    if missing := [role for role in (*required, *filter(chosen.get, chosen)) if role not in roles]:
        cause = Message("no column is the {role}; the first row is {row}", role=Message(missing[0]), row=quoted(first))
        raise LineError(Message(file.place, number=number), cause)
    if index is not None and required == ("text",) and "frequency" in roles and len(first) > 2 and not chosen:
        text, frequency = (quoted(first[roles[role]]) for role in ("text", "frequency"))
        file.report.note(
            "The column {text} was taken for the text, and {frequency} for the frequency.",
            text=text,
            frequency=frequency,
        )
    if index is None and not chosen:
        if roles["frequency"] == 0:
            file.report.note("The numbers in the first column were taken for frequencies.")
        if file.options.header is None:
            _reject_ambiguous(head, roles, file)
        return _Layout(roles, {}, max(roles.values()) + 1), chain(head, rest)
    body = chain(head, rest) if index is None else (row for row in chain(head[index + 1 :], rest) if row[1] != first)
    return _Layout(roles, find_attributes(names, roles), len(names)), body


def _guess_roles(head: Head, required: Sequence[str]) -> dict[str, int]:
    """Assume `required`, then the frequency. A leading column of numbers is a count, or ids if they only rise."""
    leads_with_numbers = len(head) > 1 and all(len(row) > 1 and row[0].isdecimal() for _, row in head)
    if not (leads_with_numbers and _has_words(head, len(required))):
        return {role: column for column, role in enumerate([*required, "frequency"])}
    are_ids = all(int(row[0][:18]) < int(next_row[0][:18]) for (_, row), (_, next_row) in pairwise(head))
    roles = {role: column for column, role in enumerate(required, 1)}
    return roles | {"frequency": len(required) + 1 if are_ids else 0}


def _has_words(head: Head, column: int) -> bool:
    """Tell whether a column holds words. One of numbers may have a few bad cells."""
    cells = [row[column] for _, row in head if len(row) > column]
    return 2 * sum(not NUMBER.fullmatch(cell) for cell in cells) >= max(1, len(cells))


def _reject_ambiguous(head: Head, roles: dict[str, int], file: InputFile) -> None:
    """Raise if a table with no known header would load a heading as a row, or counts as types."""
    number, first = head[0]
    place, types = Message(file.place, number=number), Counter[str]()
    if column := roles.get("type"):
        types.update(row[column] for _, row in head if len(row) > column)
    if column and types and not _has_words(head, column):
        raise LineError(place, Message("the second column holds numbers, not types; give one type for the whole file"))
    singletons = [label for label, count in types.items() if count == 1]
    are_not_types = len(head) > 10 and (singletons == first[1:2] or 2 * len(singletons) > len(head))
    if len(first) > 1 and not any(map(NUMBER.fullmatch, first)) and (find_roles(first) or are_not_types):
        cause = Message(
            "cannot tell whether {row} is a header; name the columns {roles}, or say which they are (--column)",
            roles=", ".join(roles),
            row=quoted(first),
        )
        raise LineError(place, cause)


def entry_rows(entries: Iterable[Entry]) -> Iterator[list[str | int]]:
    """Yield a header, then the entries. They are spooled to a file, as the header needs every attribute's name."""
    names: dict[str, object] = {}
    with TemporaryFile("w+") as spool:
        for entry in entries:
            names |= entry.attributes
            spool.write(json.dumps([entry.text, entry.type, entry.frequency, entry.attributes]) + "\n")
        yield ["text", "type", "frequency", *names]
        spool.seek(0)
        for *fields, attributes in map(json.loads, spool):
            yield [*fields, *(_as_cell(attributes.get(name, "")) for name in names)]


def query_rows(records: Iterable[Record]) -> Iterator[list[str | int]]:
    yield ["text", "frequency"]
    for record in records:
        yield [record.text, record.frequency]


def _as_cell(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
