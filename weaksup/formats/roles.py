"""This module finds which of a table's headings, or of an object's keys, is the text, the type and the frequency."""

import re
from collections.abc import Mapping, Sequence

from weaksup.errors import WeaksupError, quoted
from weaksup.formats.options import ROLES
from weaksup.formats.report import FileReport
from weaksup.spans import checked_frequency
from weaksup.tokens import fold

# For each role, the headings that can mean it, the likeliest first.
HEADINGS = {
    "text": ("text", "query", "entry", "term", "phrase", "name", "entity", "word", "keyword", "search term",
             "search query", "search", "entity name", "queries", "top queries", "sentence", "review",
             "文本", "词条", "名称", "实体", "实体名称", "搜索词", "关键词", "查询", "查询词", "热门查询"),
    "type": ("type", "label", "entity type", "tag", "category", "class", "类型", "实体类型", "类别", "标签"),
    "frequency": ("frequency", "freq", "count", "searches", "search count", "occurrences", "hits", "search volume",
                  "num searches", "cnt",
                  "pv", "impressions", "频率", "频次", "词频", "次数", "搜索次数", "搜索量", "展示"),
}  # fmt: skip
MULTIPLIERS = {"k": 10**3, "千": 10**3, "w": 10**4, "万": 10**4, "m": 10**6, "亿": 10**8, "b": 10**9}
NUMBER = re.compile(r"\+?[0-9]+([.,][0-9]+)?(e\+?[0-9]{1,2})?")
_GROUPED_NUMBER = re.compile(r"([0-9]{1,3}([,.'’ ])[0-9]{2,3}(?:\2[0-9]{3}){0,4})(?<=[0-9]{3})(?:(?!\2)[.,]0+)?")


def normalize_name(name: str) -> str:
    return re.sub("[-_]", " ", fold(name)).strip(" *:")


def find_roles(names: Sequence[str], chosen: Mapping[str, str] | None = None) -> dict[str, int]:
    """Return the column index of each role. The user's `chosen` columns take priority where they exist."""
    columns = {normalize_name(name): column for column, name in reversed(list(enumerate(names)))}
    chosen, explicit = chosen or {}, {}
    for role, name in chosen.items():
        if name and normalize_name(name) in columns and not name.isdecimal():
            explicit[role] = columns[normalize_name(name)]
        elif name.isdecimal() and len(name) < 6 and int(name):
            explicit[role] = int(name) - 1
    recognised = {
        role: columns[name]
        for role, headings in HEADINGS.items()
        for name in reversed(headings)
        if role not in chosen and name in columns and columns[name] not in explicit.values()
    }
    return recognised | explicit


def find_attributes(names: Sequence[str], roles: Mapping[str, int]) -> dict[str, int]:
    """Return the index of each column that has no role, under a unique name that is not a role's."""
    attributes: dict[str, int] = {}
    for column, name in enumerate(names):
        if column not in roles.values():
            is_free = name and name not in attributes and name not in ROLES
            attributes[name if is_free else f"{name or 'column'} {column + 1}"] = column
    return attributes


def parse_frequency(cell: object, report: FileReport) -> int:
    if not isinstance(cell, str) or (cell.isdecimal() and len(cell) < 19):
        return 1 if cell is None else checked_frequency(cell)
    cell = fold(cell)
    if grouped := _GROUPED_NUMBER.fullmatch(cell):
        return checked_frequency(int(re.sub(r"\D", "", grouped[1])))
    if NUMBER.fullmatch(cell):
        return checked_frequency(float(cell.replace(",", ".")))
    if cell in ("", "-", "na", "n/a", "nan", "null", "none"):
        return 1
    number, suffix = cell[:-1].strip(), cell[-1]
    if suffix in MULTIPLIERS and NUMBER.fullmatch(number) and not _GROUPED_NUMBER.fullmatch(number):
        return checked_frequency(round(float(number.replace(",", ".")) * MULTIPLIERS[suffix], 3))
    if number.isdecimal() and suffix not in "%0123456789":
        report.note("Frequencies that were read without a stray last character: {count:,}.")
        return checked_frequency(number)
    raise WeaksupError("the frequency must be a whole number from 0 to 10^15, not {frequency}", frequency=quoted(cell))
