"""This module detects a file's format, and reads it row by row."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, Generic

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
    mentions,
    objects,
    prodigy,
    sequences,
    spacy_json,
    table,
)
from weaksup.formats.input_file import ZLIB_MAGIC, InputFile, Item, check_size, file_errors, input_files
from weaksup.formats.options import Options
from weaksup.formats.report import FileReport
from weaksup.messages import Message, join_sentences
from weaksup.spans import Entry, Record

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
    "seq": "seq.in, seq.out",
    "mentions": Message("JSON with spans as text"),
    "lines": Message("Plain lines"),
    "csv": "CSV",
    "tsv": "TSV",
    "xlsx": "Excel",
    "jieba": "jieba",
    "patterns": Message("spaCy patterns"),
}
# Read as plain lines, these would load as nonsense.
_UNREAD_SUFFIXES = (".yml", ".yaml", ".xml", ".html", ".parquet", ".pdf", ".docx")
# These are tried in order, since a later dialect's test also passes on the files of earlier ones.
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
    """These read one kind of data: there is a reader for each format, and a function that detects the format."""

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
        """Yield the file's rows. `name` replaces the path in messages, where the path would mean nothing."""
        options, report, name = options or Options(), report or FileReport(), name or str(path)
        if options.format:
            for_format(self.by_format, options.format)
        is_empty = True
        with _seekable(Path(path), name) as local, input_files(local, name, options, report) as files:
            for file in files:
                with file_errors(file.name):
                    if file.suffix in _UNREAD_SUFFIXES and not options.format:
                        raise WeaksupError(
                            "such a file cannot be read; convert it to one of {formats}",
                            formats=", ".join(self.by_format),
                        )
                    report.format = "xlsx" if file.is_workbook else options.format or self.recognise(file)
                    if file.is_workbook and "xlsx" not in self.by_format:
                        raise WeaksupError("a spreadsheet can hold a dictionary or raw queries, but not labelled ones")
                    for item in self.by_format[report.format](file):
                        is_empty = False
                        yield item
                    report.encoding = vars(file).get("encoding", "")
            if is_empty:
                raise WeaksupError(join_sentences([Message("the file holds no rows to load."), *report.notes]))


def for_format(formats: Mapping[str, Item], format: str) -> Item:
    if format not in formats:
        choices = ", ".join(formats)
        raise WeaksupError(
            "The format {format!r} cannot hold this kind of data; choose from {choices}.",
            format=format,
            choices=choices,
        )
    return formats[format]


@contextmanager
def _seekable(path: Path, name: str) -> Iterator[Path]:
    """Yield a path that can be read more than once, copying a pipe to a temporary file."""
    with file_errors(name):
        size = path.stat().st_size
    check_size(name, size)
    if path.is_file() or path.is_dir():
        yield path
        return
    with NamedTemporaryFile() as copy, path.open("rb") as pipe:
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        yield Path(copy.name)


def _gold_format(file: InputFile) -> str:
    if file.magic.startswith(ZLIB_MAGIC):
        return "spacy"
    if brat.is_brat_file(file):
        return "brat"
    if sequences.is_part(file):
        return "seq"
    if not objects.looks_like_json(file):
        return "label-studio" if label_studio.recognises_csv(file) else "conll"
    values = objects.first_values(file)
    if values and isinstance(values[0], list):
        return "spacy-json"
    rows = [value for value in values if isinstance(value, dict)]
    return next((name for name, recognises in _DIALECTS.items() if any(map(recognises, rows))), "jsonl")


def _proposal_format(file: InputFile) -> str:
    format = _gold_format(file)
    is_json = format in ("jsonl", "doccano", "spacy-json", "cluener") and objects.looks_like_json(file)
    rows = (row for row in objects.first_values(file) if isinstance(row, dict)) if is_json else ()
    return "mentions" if any(map(mentions.recognises, rows)) else format


def _query_format(file: InputFile) -> str:
    if objects.looks_like_json(file):
        return "jsonl"
    if lines.is_table(file):
        return "tsv"
    return "csv" if file.suffix == ".csv" or table.has_header(file) else "tsv" if file.suffix == ".tsv" else "lines"


def _entry_format(file: InputFile) -> str:
    if objects.looks_like_json(file):
        rows = (row for row in objects.first_values(file) if isinstance(row, dict))
        return "patterns" if any("pattern" in row and "text" not in row for row in rows) else "jsonl"
    if lines.is_segmenter_dictionary(file):
        return "jieba"
    if file.suffix == ".tsv" and lines.is_table(file):
        return "tsv"
    # With a type given, a comma in a plain list belongs to its entry.
    is_list = file.options.type and file.suffix != ".csv" and not file.options.columns
    return "lines" if is_list and not table.has_header(file) else "csv"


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
        "seq": sequences.read,
    },
    _gold_format,
)
# Unlike gold, these need no person's approval.
PROPOSALS: Readers[Record] = Readers(
    {
        **GOLD.by_format,
        "jsonl": mentions.read,
        "label-studio": partial(label_studio.read, predictions=True),
        "prodigy": partial(prodigy.read, unanswered=True),
        "mentions": mentions.read,
    },
    _proposal_format,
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
        "jieba": lines.read_segmenter_dictionary,
        "patterns": spacy_json.read_patterns,
    },
    _entry_format,
)


def read_lines(path: str | Path) -> Iterator[str]:
    """Yield every line unchanged, including blank ones."""
    with _seekable(Path(path), str(path)) as local, input_files(local, str(path), Options(), FileReport()) as files:
        yield from (line for file in files if file.suffix != ".ann" for _, line in file.lines())
