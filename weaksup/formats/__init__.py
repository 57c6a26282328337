"""Files in and out: one module a format. A fault is reported with its file, line and cause."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import TypeVar

import chardet

from weaksup.errors import LineError, WeaksupError
from weaksup.formats import conll, jsonl, lines, table
from weaksup.phrases import Phrase
from weaksup.spans import Entry, Record

MAX_FILE_BYTES = 500 * 10**6

Item = TypeVar("Item")

GOLD_READERS: dict[str, Callable[[str], Iterator[Record]]] = {"jsonl": jsonl.read_gold, "conll": conll.read}
QUERY_READERS: dict[str, Callable[[str], Iterator[Record]]] = {
    "jsonl": jsonl.read_queries,
    "lines": lines.read_queries,
    "csv": table.read_queries,
    "tsv": partial(table.read_queries, delimiters="\t"),
}
GOLD_WRITERS: dict[str, Callable[[Iterable[Record]], Iterator[str]]] = {
    "jsonl": jsonl.write_records,
    "conll": conll.write,
}
QUERY_WRITERS: dict[str, Callable[[Iterable[Record]], Iterator[str]]] = {
    "jsonl": partial(jsonl.write_records, with_spans=False),
    "lines": lines.write,
    "csv": partial(table.write_queries, delimiter=","),
    "tsv": partial(table.write_queries, delimiter="\t"),
}
ENTRY_WRITERS: dict[str, Callable[[Iterable[Entry]], Iterator[str]]] = {
    "jsonl": jsonl.write_entries,
    "csv": partial(table.write_entries, delimiter=","),
    "tsv": partial(table.write_entries, delimiter="\t"),
}
SUFFIXES = {"jsonl": ".jsonl", "conll": ".conll", "lines": ".txt", "csv": ".csv", "tsv": ".tsv"}


def format_named_by(file_name: str) -> str | None:
    suffix = PurePath(file_name).suffix.lower()
    return next((format for format, known in SUFFIXES.items() if known == suffix), None)


def read_gold(path: str | Path, *, name: str | None = None, format: str | None = None) -> list[Record]:
    """Labelled records. `name` stands for the file in messages, where its path would mean nothing."""
    with _content_of(path, name) as content:
        format = format or ("jsonl" if jsonl.looks_like(content) else "conll")
        return _some(choose(GOLD_READERS, format)(content))


def read_queries(path: str | Path, *, name: str | None = None, format: str | None = None) -> list[Record]:
    """Raw queries, a record a line: repeats are not yet added up."""
    with _content_of(path, name) as content:
        format = format or ("jsonl" if jsonl.looks_like(content) else format_named_by(name or str(path)) or "lines")
        return _some(choose(QUERY_READERS, format)(content))


def read_entries(
    path: str | Path, *, name: str | None = None, format: str | None = None, type: str | None = None
) -> list[Entry]:
    """Dictionary entries. `type` is for the rows that name none."""
    readers: dict[str, Callable[[str, str | None], Iterator[Entry]]] = {
        "jsonl": jsonl.read_entries,
        "lines": partial(table.read_entries, delimiters="\t"),
        "csv": table.read_entries,
        "tsv": partial(table.read_entries, delimiters="\t"),
    }
    with _content_of(path, name) as content:
        # With a type given, a comma in a plain list belongs to its entry.
        is_list = type is not None and format_named_by(name or str(path)) != "csv"
        format = format or ("jsonl" if jsonl.looks_like(content) else "lines" if is_list else "csv")
        return _some(choose(readers, format)(content, type))


def read_lines(path: str | Path) -> list[str]:
    """Every line as it stands, blank ones too."""
    with _content_of(path, None) as content:
        return lines.split(content)


def choose(formats: dict[str, Item], format: str) -> Item:
    if format not in formats:
        raise WeaksupError(
            "The format {format!r} cannot hold this kind of data; choose from {choices}.",
            format=format,
            choices=", ".join(formats),
        )
    return formats[format]


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise WeaksupError(
            "{name} is larger than {limit} MB; split it and load the parts.", name=name, limit=MAX_FILE_BYTES // 10**6
        )


@contextmanager
def _content_of(path: str | Path, name: str | None) -> Iterator[str]:
    """The file's text. An error raised while it is in use gets the file's name."""
    path, name = Path(path), name or str(path)
    try:
        check_size(name, path.stat().st_size)
        raw = path.read_bytes()
    except OSError as error:
        raise WeaksupError("{name} cannot be read: {cause}.", name=name, cause=error.strerror) from None
    try:
        yield _decode(raw)
    except LineError as error:
        raise WeaksupError("{file}, {cause}", file=name, cause=error.phrase) from None
    except WeaksupError as error:
        raise WeaksupError("{file}: {cause}", file=name, cause=error.phrase) from None


def _decode(raw: bytes) -> str:
    encoding = chardet.detect(raw, prefer_superset=True, max_bytes=max(1, len(raw)))["encoding"]
    if encoding is None:
        raise WeaksupError("this is not a text file; save it as CSV, TSV, JSONL or plain text")
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError as error:
        raise LineError(
            raw.count(b"\n", 0, error.start) + 1, Phrase("a byte is not valid {encoding}", encoding=encoding)
        ) from None


def _some(items: Iterable[Item]) -> list[Item]:
    if found := list(items):
        return found
    raise WeaksupError("the file holds no rows")
