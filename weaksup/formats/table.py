"""CSV and TSV: which column means what. `cells` does the splitting."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from weaksup.errors import LineError, WeaksupError, quoted
from weaksup.formats import cells
from weaksup.formats.cells import Rows
from weaksup.formats.lines import parse_each
from weaksup.phrases import Phrase
from weaksup.spans import Entry, Record, checked_attributes, checked_frequency, checked_label, checked_text
from weaksup.tokens import fold

# For each role, the headings that can mean it, the likeliest first.
HEADINGS = {
    "text": ("text", "query", "entry", "term", "phrase", "name", "entity", "word", "keyword", "search term", "queries",
             "文本", "词条", "名称", "实体", "搜索词", "关键词", "查询"),
    "type": ("type", "label", "entity type", "tag", "category", "class", "类型", "类别", "标签"),
    "frequency": ("frequency", "freq", "count", "searches", "频率", "频次", "词频", "次数"),
}  # fmt: skip
MAX_TITLE_ROWS = 10
_GROUPED_NUMBER = re.compile(r"[0-9]{1,3}([,.' ])[0-9]{3}(\1[0-9]{3}){0,4}")
_NUMBER = re.compile(r"[0-9]+([.,][0-9]+)?(e\+?[0-9]+)?")


@dataclass(frozen=True)
class _Layout:
    """The column of each role, and of each attribute."""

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

    def frequency(self, row: Sequence[str]) -> int:
        cell = fold(self.cell(row, "frequency"))
        if _GROUPED_NUMBER.fullmatch(cell):
            return checked_frequency(int(re.sub(r"\D", "", cell)))
        return checked_frequency(float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else cell or 1)


def read_entries(content: str, default_type: str | None = None, *, delimiters: str = "\t,;|") -> Iterator[Entry]:
    layout, rows = _layout(cells.read(content, delimiters), ("text",) if default_type else ("text", "type"))

    def parse(row: list[str]) -> Entry:
        text, label = layout.text(row), layout.cell(row, "type") or default_type
        if not label:
            raise WeaksupError(
                "{text} has no type; add a type column, or give one type for the whole file", text=quoted(text)
            )
        attributes = {name: row[column] for name, column in layout.attributes.items() if row[column : column + 1]}
        filled = {name: value for name, value in attributes.items() if value}
        return Entry(text, checked_label(label), layout.frequency(row), checked_attributes(filled))

    return parse_each(rows, parse)


def read_queries(content: str, *, delimiters: str = "\t,;|") -> Iterator[Record]:
    layout, rows = _layout(cells.read(content, delimiters), ("text",))
    return parse_each(rows, lambda row: Record(layout.text(row), frequency=layout.frequency(row)))


def _layout(rows: Rows, required: Sequence[str]) -> tuple[_Layout, Rows]:
    """Find the header, which may stand under a title; with none, the columns are `required`, then frequency."""
    widest = max((len(row) for _, row in rows[:100]), default=0)
    for index, (_, row) in enumerate(rows[:MAX_TITLE_ROWS]):
        roles = _roles(row)
        if roles.keys() >= set(required) and (len(row) > 1 or widest == 1 or index == 0):
            body = [(number, other) for number, other in rows[index + 1 :] if other != row]  # files joined end to end
            others = {name or f"column {at + 1}": at for at, name in enumerate(row) if at not in roles.values()}
            return _Layout(roles, others, len(row)), body
        if sum(map(bool, row)) > 1 and (len(row) == widest or index > 2):
            break
    if rows and "type" in required:
        _refuse_unclear_types(rows)
    order = [*required, "frequency"]
    return _Layout({role: column for column, role in enumerate(order)}, {}, len(order)), rows


def _roles(header: Sequence[str]) -> dict[str, int]:
    columns = {re.sub("[-_]", " ", fold(name)): column for column, name in reversed(list(enumerate(header)))}
    return {role: columns[name] for role, names in HEADINGS.items() for name in reversed(names) if name in columns}


def _refuse_unclear_types(rows: Rows) -> None:
    """Without a header, the second column must look like types, or a heading or a count would become one."""
    number, first = rows[0]
    types = Counter(row[1] for _, row in rows if len(row) > 1)
    if types and all(_NUMBER.fullmatch(label) for label in types):
        raise LineError(number, Phrase("the second column holds numbers, not types; give one type for the whole file"))
    once = [label for label, count in types.items() if count == 1]
    if len(first) > 1 and (_roles(first) or (len(rows) > 10 and once == [first[1]])):
        raise LineError(
            number,
            Phrase(
                "cannot tell whether {first} is a header; start the file with the headings text and type",
                first=quoted(first),
            ),
        )


def write_entries(entries: Iterable[Entry], *, delimiter: str) -> Iterator[str]:
    entries = list(entries)  # the header needs every attribute's name
    names = list(dict.fromkeys(name for entry in entries for name in entry.attributes))
    rows = (
        [entry.text, entry.type, str(entry.frequency), *(_as_cell(entry.attributes.get(name, "")) for name in names)]
        for entry in entries
    )
    return cells.write(["text", "type", "frequency", *names], rows, delimiter)


def write_queries(records: Iterable[Record], *, delimiter: str) -> Iterator[str]:
    return cells.write(["text", "frequency"], ([record.text, str(record.frequency)] for record in records), delimiter)


def _as_cell(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
