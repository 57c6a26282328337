"""A click log has a query, a document and its clicks on each row. Every other column is a field of the document."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from weaksup.errors import WeaksupError, quoted
from weaksup.formats import cells, objects, workbook
from weaksup.formats.input_file import InputFile, Item
from weaksup.formats.options import Options
from weaksup.formats.readers import Readers
from weaksup.formats.report import FileReport
from weaksup.formats.roles import NUMBER, normalize_name, parse_frequency
from weaksup.formats.table import ANY_DELIMITER, MAX_TITLE_ROWS
from weaksup.spans import checked_label, checked_text

Fields = Mapping[str, Sequence[str]]

# For each role, the headings that can mean it, the likeliest first.
RATINGS = ("relevance", "rating", "ctr", "click rate")
HEADINGS = {
    "query": ("query", "search term", "search query", "keyword", "q", "搜索词", "查询", "查询词", "关键词"),
    "clicks": ("clicks", "click count", "num clicks", "total clicks", "click", "clicked", "count", *RATINGS,
               "点击", "点击量", "点击次数", "点击数"),
    "impressions": ("impressions", "views", "shown", "曝光", "曝光量", "展现量"),
    "document": ("document", "document id", "doc id", "doc", "product id", "product uid", "item id", "sku", "url",
                 "商品id", "文档id", "product", "item", "id"),
}  # fmt: skip
# These may hold the document itself, as its title or as an object of its fields.
DOCUMENT_KEYS = ("document", "doc", "product", "item", "fields")
_NO_WORDS = ("false", "no", "n", "否", "", "-", "n/a", "na", "null")
WORD_VALUES = {"true": 1, "yes": 1, "y": 1, "是": 1} | dict.fromkeys(_NO_WORDS, 0)
# This separates the values of a multi-valued field in a table cell.
SEPARATOR = "|"
MAX_FIELDS = 200


class Click(NamedTuple):
    query: str
    fields: Fields
    clicks: float
    impressions: float | None = None


def read_clicks(
    path: str | Path,
    documents: Mapping[str, Fields] | None = None,
    *,
    name: str | None = None,
    report: FileReport | None = None,
) -> Iterator[Click]:
    """Yield the rows of a click log. With `documents`, keyed by id, a row need only give its document's id."""
    fields_cache: dict[tuple, Fields] = {}  # so that a document's rows share one copy
    names: set[str] = set()

    def parse(row: dict[str, Any], roles: Mapping[str, str], file: InputFile) -> Click | None:
        fields = _fields(row, roles)
        if documents is not None:
            if (document := _document_id(row, roles)) not in documents:
                file.report.note("Rows whose document is not among the documents: {count:,}.")
            fields |= documents.get(document, {})
        names.update(fields)
        if len(names) > MAX_FIELDS:
            raise WeaksupError("the documents have over {limit} fields", limit=MAX_FIELDS)
        if not _as_text(query := row[roles["query"]]):
            file.report.note("Rows with no query, which were left out: {count:,}.")
            return None
        if "clicks" not in roles:
            file.report.note("No column is named clicks, so each row counted as one.")
        clicks, views = (_parse_count(row, roles.get(role, ""), file) for role in ("clicks", "impressions"))
        shared = fields_cache.setdefault(tuple(fields.items()), fields)
        return Click(checked_text(_as_text(query)), shared, clicks if "clicks" in roles else 1, views or None)

    required = ("query",) if documents is None else ("query", "document")
    return _readers(required, parse).stream(path, Options(), name=name, report=report)


def read_documents(path: str | Path, *, name: str | None = None) -> dict[str, Fields]:
    def parse(row: dict[str, Any], roles: Mapping[str, str], file: InputFile) -> tuple[str, Fields]:
        return _document_id(row, roles), _fields(row, {"document": roles["document"]})

    documents: dict[str, dict[str, Sequence[str]]] = {}
    for document, fields in _readers(("document",), parse).stream(path, name=name):
        merged = documents.setdefault(document, {})  # a document may have a row for each of its tags
        for field, values in fields.items():
            merged[field] = tuple(dict.fromkeys([*merged.get(field, ()), *values]))
    return dict(documents)


def _readers(required: Sequence[str], parse: Callable[..., Item | None]) -> Readers[Item]:
    def parse_row(file: InputFile, row: Any) -> Item | None:
        row = _flatten(objects.as_dict(row))
        roles = _roles(tuple(row))
        if missing := [role for role in required if role not in roles]:
            raise WeaksupError(
                "no column is the {role}; name one {heading}. The columns are {names}",
                role=missing[0],
                heading=quoted(HEADINGS[missing[0]][0]),
                names=quoted(list(row), 200),
            )
        return parse(row, roles, file)

    def read_table(file: InputFile) -> Iterator[Item]:
        for rows in workbook.sheets(file).values() if file.is_workbook else [cells.read(file, ANY_DELIMITER)]:
            yield from file.parse_each(_rows_as_dicts(rows, required), partial(parse_row, file))

    return Readers(
        {"jsonl": lambda file: objects.read(file, partial(parse_row, file)), "csv": read_table, "xlsx": read_table},
        lambda file: "jsonl" if objects.looks_like_json(file) else "csv",
    )


def _rows_as_dicts(rows: cells.Rows, required: Sequence[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each row as a dict keyed by the header, which may come after title rows."""
    head = list(islice(rows, MAX_TITLE_ROWS))
    top = next((i for i, (_, row) in enumerate(head) if len(row) > 1 and _roles(tuple(row)).keys() >= {*required}), 0)
    for number, row in chain(head[top + 1 :], rows):
        if row != (names := head[top][1]):
            padded = zip(names, chain(row, [""] * len(names)), strict=False)
            yield number, {name: cell for name, cell in padded if name}


@lru_cache(maxsize=100)
def _roles(names: tuple[str, ...]) -> dict[str, str]:
    columns = {normalize_name(name): name for name in names}
    return {
        role: columns[name] for role, headings in HEADINGS.items() for name in reversed(headings) if name in columns
    }


def _flatten(row: dict[str, Any], depth: int = 3) -> dict[str, Any]:
    """Flatten nested objects into columns such as brand.name. The document's own keys get no prefix."""
    flat: dict[str, Any] = {}
    for name, value in row.items():
        prefix = "" if normalize_name(name) in DOCUMENT_KEYS else f"{name}."
        is_nested = isinstance(value, dict) and depth
        flat |= {prefix + key: part for key, part in _flatten(value, depth - 1).items()} if is_nested else {name: value}
    return flat


def _fields(row: Mapping[str, Any], roles: Mapping[str, str]) -> dict[str, Sequence[str]]:
    """Return the document's fields, with its title if given. Numbers (ids, prices, ratings) are left out."""
    fields: dict[str, Sequence[str]] = {}
    for name, value in row.items():
        if name not in roles.values() or (name == roles.get("document") and normalize_name(name) in DOCUMENT_KEYS):
            values = value if isinstance(value, list) else value.split(SEPARATOR) if isinstance(value, str) else []
            if texts := tuple(text for item in values if (text := _as_text(item)) and not NUMBER.fullmatch(text)):
                fields[checked_label(name)] = texts
    return fields


def _document_id(row: Mapping[str, Any], roles: Mapping[str, str]) -> str:
    return _as_text(row[roles["document"]])


def _as_text(value: object) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


def _parse_count(row: Mapping[str, Any], column: str, file: InputFile) -> float:
    """Parse a count, or a rating that stands in for clicks. 2.333 is a fraction in a rating, and 2333 in a count."""
    text = _as_text(row.get(column)).lower()
    if text in WORD_VALUES:
        return WORD_VALUES[text]
    is_grouped = re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", text) and isinstance(row[column], str)
    is_decimal = re.fullmatch(r"[0-9]{1,15}([.,][0-9]+)?(e-[0-9]{1,2})?", text)
    if is_decimal and (normalize_name(column) in RATINGS or not is_grouped):
        return float(text.replace(",", "."))
    return parse_frequency(text, file.report)
