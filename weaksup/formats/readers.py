"""Recognising a file's format, and reading it row by row."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, Generic, TypeVar

from weaksup.errors import WeaksupError
from weaksup.formats import (
    brat,
    cluener,
    conll,
    docbin,
    doccano,
    huggingface,
    jsonl,
    label_studio,
    lines,
    objects,
    prodigy,
    spacy_json,
    table,
)
from weaksup.formats.input_file import ZLIB, InputFile, check_size, input_files, naming
from weaksup.formats.options import Options
from weaksup.formats.report import FileReport
from weaksup.messages import Message, join_sentences
from weaksup.spans import Entry, Record

Item = TypeVar("Item")

FORMATS = {
    "jsonl": "JSONL",
    "conll": "CoNLL",
    "doccano": "doccano",
    "label-studio": "Label Studio",
    "prodigy": "Prodigy",
    "spacy": "spaCy DocBin",
    "spacy-json": "spaCy JSON",
    "huggingface": "Hugging Face",
    "cluener": "CLUENER",
    "brat": "brat",
    "lines": Message("Plain lines"),
    "csv": "CSV",
    "tsv": "TSV",
    "xlsx": "Excel",
    "patterns": Message("spaCy patterns"),
}
# In the order in which they are tried: the later ones' signs are also found in the earlier ones' files.
_DIALECTS: dict[str, Callable[[dict[str, Any]], bool]] = {
    "label-studio": label_studio.recognises,
    "prodigy": prodigy.recognises,
    "jsonl": lambda fields: fields.keys() >= {"text", "spans"},
    "huggingface": huggingface.recognises,
    "cluener": cluener.recognises,
    "spacy-json": lambda fields: "ents" in fields,
    "doccano": doccano.recognises,
}


@dataclass(frozen=True)
class Readers(Generic[Item]):
    """For one kind of data: a reader for each format, and how to tell which a file needs."""

    by_format: Mapping[str, Callable[[InputFile], Iterator[Item]]]
    recognise: Callable[[InputFile], str]

    def stream(
        self,
        path: str | Path,
        options: Options | None = None,
        *,
        name: str | None = None,
        report: FileReport | None = None,
    ) -> Iterator[Item]:
        """`name` stands for the file in messages, where its path would mean nothing."""
        options, report, name = options or Options(), report or FileReport(), name or str(path)
        if options.format:
            choose(self.by_format, options.format)
        is_empty = True
        with _seekable(Path(path), name) as file, input_files(file, name, options, report) as members:
            for source in members:
                with naming(source.name):
                    report.format = "xlsx" if source.is_workbook else options.format or self.recognise(source)
                    if source.is_workbook and "xlsx" not in self.by_format:
                        raise WeaksupError("a spreadsheet can hold a dictionary or raw queries, but not labelled ones")
                    for item in self.by_format[report.format](source):
                        is_empty = False
                        yield item
                    report.encoding = vars(source).get("encoding", "")
            if is_empty:
                raise WeaksupError(join_sentences([Message("the file holds no rows to load."), *report.notes]))


def choose(formats: Mapping[str, Item], format: str) -> Item:
    if format not in formats:
        raise WeaksupError(
            "The format {format!r} cannot hold this kind of data; choose from {choices}.",
            format=format,
            choices=", ".join(formats),
        )
    return formats[format]


@contextmanager
def _seekable(path: Path, name: str) -> Iterator[Path]:
    """A file is read more than once, which a pipe does not allow."""
    with naming(name):
        size = path.stat().st_size
    check_size(name, size)
    if path.is_file() or path.is_dir():
        yield path
        return
    with NamedTemporaryFile() as copy, path.open("rb") as pipe:
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        yield Path(copy.name)


def _gold_format(source: InputFile) -> str:
    if source.magic.startswith(ZLIB):
        return "spacy"
    if brat.is_half_of_a_pair(source):
        return "brat"
    if not objects.looks_like_json(source):
        return "label-studio" if label_studio.recognises_csv(source) else "conll"
    values = objects.first_values(source)
    if values and isinstance(values[0], list):
        return "spacy-json"
    rows = [value for value in values if isinstance(value, dict)]
    return next((name for name, recognises in _DIALECTS.items() if any(map(recognises, rows))), "jsonl")


def _query_format(source: InputFile) -> str:
    if objects.looks_like_json(source):
        return "jsonl"
    if lines.is_table(source):
        return "tsv"
    return (
        "csv" if source.suffix == ".csv" or table.has_header(source) else "tsv" if source.suffix == ".tsv" else "lines"
    )


def _entry_format(source: InputFile) -> str:
    if objects.looks_like_json(source):
        is_pattern = any(
            isinstance(row, dict) and "pattern" in row and "text" not in row for row in objects.first_values(source)
        )
        return "patterns" if is_pattern else "jsonl"
    if source.suffix == ".tsv" and lines.is_table(source):
        return "tsv"
    # With a type given, a comma in a plain list belongs to its entry.
    is_list = source.options.type and source.suffix != ".csv" and not source.options.columns
    return "lines" if is_list and not table.has_header(source) else "csv"


GOLD: Readers[Record] = Readers(
    {
        "jsonl": jsonl.read_gold,
        "conll": conll.read,
        "doccano": doccano.read,
        "label-studio": label_studio.read,
        "prodigy": prodigy.read,
        "spacy": docbin.read,
        "spacy-json": spacy_json.read_gold,
        "huggingface": huggingface.read,
        "cluener": cluener.read,
        "brat": brat.read,
    },
    _gold_format,
)
QUERIES: Readers[Record] = Readers(
    {
        "jsonl": jsonl.read_queries,
        "lines": lines.read_queries,
        "csv": table.read_queries,
        "tsv": partial(table.read_queries, delimiters="\t"),
        "xlsx": table.read_queries,
    },
    _query_format,
)
ENTRIES: Readers[Entry] = Readers(
    {
        "jsonl": jsonl.read_entries,
        "lines": partial(table.read_entries, delimiters="\t"),
        "csv": table.read_entries,
        "tsv": partial(table.read_entries, delimiters="\t"),
        "xlsx": table.read_entries,
        "patterns": spacy_json.read_patterns,
    },
    _entry_format,
)


def read_lines(path: str | Path) -> Iterator[str]:
    """Every line as it stands, blank ones too."""
    with _seekable(Path(path), str(path)) as file, input_files(file, str(path), Options(), FileReport()) as members:
        yield from (line for source in members if source.suffix != ".ann" for _, line in source.lines())
