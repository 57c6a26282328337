"""Click logs: a query, a document and its clicks on each row. Every other column is a field of the document."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from weaksup.errors import WeaksupError, quoted
from weaksup.formats import cells, objects, workbook
from weaksup.formats.input_file import InputFile
from weaksup.formats.options import Options
from weaksup.formats.readers import Readers
from weaksup.formats.report import FileReport
from weaksup.formats.roles import NUMBER, frequency_from, plain_name
from weaksup.formats.table import ANY_DELIMITER, MAX_TITLE_ROWS
from weaksup.spans import checked_label, checked_text

Item = TypeVar("Item")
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
WHOLE_DOCUMENTS = ("document", "doc", "product", "item", "fields")
WORDS = {"true": 1, "yes": 1, "y": 1, "是": 1} | dict.fromkeys(
    ("false", "no", "n", "否", "", "-", "n/a", "na", "null"), 0
)
# Between the values of a field that has several, in a table's cell.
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
    """With `documents`, by their ids, a row need only name its document."""
    fields_of: dict[tuple, Fields] = {}  # so that a document's rows share one copy
    names: set[str] = set()

    def parse(row: dict[str, Any], roles: Mapping[str, str], source: InputFile) -> Click | None:
        fields = _fields(row, roles)
        if documents is not None:
            if (document := _id_of(row, roles)) not in documents:
                source.report.note("Rows whose document is not among the documents: {count:,}.")
            fields |= documents.get(document, {})
        names.update(fields)
        if len(names) > MAX_FIELDS:
            raise WeaksupError("the documents have over {limit} fields", limit=MAX_FIELDS)
        if not _text_of(query := row[roles["query"]]):
            source.report.note("Rows with no query, which were left out: {count:,}.")
            return None
        if "clicks" not in roles:
            source.report.note("No column is named clicks, so each row counted as one.")
        clicks, shown = (_amount(row, roles.get(role, ""), source) for role in ("clicks", "impressions"))
        shared = fields_of.setdefault(tuple(fields.items()), fields)
        return Click(checked_text(_text_of(query)), shared, clicks if "clicks" in roles else 1, shown or None)

    needed = ("query",) if documents is None else ("query", "document")
    return _readers(needed, parse).stream(path, Options(), name=name, report=report)


def read_documents(path: str | Path, *, name: str | None = None) -> dict[str, Fields]:
    def parse(row: dict[str, Any], roles: Mapping[str, str], source: InputFile) -> tuple[str, Fields]:
        return _id_of(row, roles), _fields(row, {"document": roles["document"]})

    documents: dict[str, dict[str, Sequence[str]]] = {}
    for document, fields in _readers(("document",), parse).stream(path, name=name):
        known = documents.setdefault(document, {})  # a document may have a row for each of its tags
        known.update(
            {field: tuple(dict.fromkeys([*known.get(field, ()), *values])) for field, values in fields.items()}
        )
    return dict(documents)


def _readers(needed: Sequence[str], parse: Callable[..., Item | None]) -> Readers[Item]:
    def parse_row(source: InputFile, row: Any) -> Item | None:
        row = _flattened(objects.with_keys(row))
        roles = _roles(tuple(row))
        if missing := [role for role in needed if role not in roles]:
            raise WeaksupError(
                "no column is the {role}; name one {heading}. The columns are {names}",
                role=missing[0],
                heading=quoted(HEADINGS[missing[0]][0]),
                names=quoted(list(row), 200),
            )
        return parse(row, roles, source)

    def read_table(source: InputFile) -> Iterator[Item]:
        for rows in workbook.sheets(source).values() if source.is_workbook else [cells.read(source, ANY_DELIMITER)]:
            yield from source.parse_each(_named(rows, needed), partial(parse_row, source))

    return Readers(
        {
            "jsonl": lambda source: objects.read(source, partial(parse_row, source)),
            "csv": read_table,
            "xlsx": read_table,
        },
        lambda source: "jsonl" if objects.looks_like_json(source) else "csv",
    )


def _named(rows: cells.Rows, needed: Sequence[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """The header may stand under a title."""
    head = list(islice(rows, MAX_TITLE_ROWS))
    at = next((at for at, (_, row) in enumerate(head) if len(row) > 1 and _roles(tuple(row)).keys() >= {*needed}), 0)
    for number, row in chain(head[at + 1 :], rows):
        if row != (names := head[at][1]):
            padded = zip(names, chain(row, [""] * len(names)), strict=False)
            yield number, {name: cell for name, cell in padded if name}


@lru_cache(maxsize=100)
def _roles(names: tuple[str, ...]) -> dict[str, str]:
    plain = {plain_name(name): name for name in names}
    return {role: plain[one] for role, headings in HEADINGS.items() for one in reversed(headings) if one in plain}


def _flattened(row: dict[str, Any], depth: int = 3) -> dict[str, Any]:
    """An object's keys become columns such as brand.name, except that the document's own keep their names."""
    flat: dict[str, Any] = {}
    for name, value in row.items():
        prefix = "" if plain_name(name) in WHOLE_DOCUMENTS else f"{name}."
        is_nested = isinstance(value, dict) and depth
        flat |= (
            {prefix + key: part for key, part in _flattened(value, depth - 1).items()} if is_nested else {name: value}
        )
    return flat


def _fields(row: Mapping[str, Any], roles: Mapping[str, str]) -> dict[str, Sequence[str]]:
    """Numbers are ids, prices and ratings, which hold no names. A document that is given by its title is a field."""
    fields: dict[str, Sequence[str]] = {}
    for name, value in row.items():
        if name not in roles.values() or (name == roles.get("document") and plain_name(name) in WHOLE_DOCUMENTS):
            values = value if isinstance(value, list) else value.split(SEPARATOR) if isinstance(value, str) else []
            if texts := tuple(text for one in values if (text := _text_of(one)) and not NUMBER.fullmatch(text)):
                fields[checked_label(name)] = texts
    return fields


def _id_of(row: Mapping[str, Any], roles: Mapping[str, str]) -> str:
    return _text_of(row[roles["document"]])


def _text_of(value: object) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


def _amount(row: Mapping[str, Any], column: str, source: InputFile) -> float:
    """A rating can stand in for clicks. Only there is 2.333 a fraction; in a count it is grouped digits."""
    text = _text_of(row.get(column)).lower()
    if text in WORDS:
        return WORDS[text]
    is_grouped = re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", text) and isinstance(row[column], str)
    if re.fullmatch(r"[0-9]{1,15}([.,][0-9]+)?(e-[0-9]{1,2})?", text) and (
        plain_name(column) in RATINGS or not is_grouped
    ):
        return float(text.replace(",", "."))
    return frequency_from(text, source.report)
