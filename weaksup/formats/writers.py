"""This module has a writer for each format, which reports the data that the format cannot hold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from weaksup.formats import conll, docbin, doccano, huggingface, jsonl, label_studio, lines, prodigy, spacy_json, table
from weaksup.formats.cells import write as write_cells
from weaksup.formats.offsets import has_wide_characters
from weaksup.formats.readers import FORMATS
from weaksup.formats.report import FileReport
from weaksup.formats.workbook import write as write_workbook
from weaksup.messages import Message, join_with_commas
from weaksup.spans import Record


class Loss(NamedTuple):
    what: Message
    applies: Callable[[Any], object]


def _follows_wide_character(record: Record) -> bool:
    return bool(record.spans) and has_wide_characters(record.text[: record.spans[-1].end])


FREQUENCY = Loss(Message("frequencies"), lambda item: item.frequency != 1)
SPLIT = Loss(Message("splits"), lambda record: record.split)
SPACING = Loss(Message("exact spacing"), lambda record: not conll.preserves_text(record))
ATTRIBUTES = Loss(Message("attributes"), lambda entry: entry.attributes)
VALUE_TYPES = Loss(
    Message("attributes other than as text"), lambda entry: any(type(v) is not str for v in entry.attributes.values())
)
OUTER_SPACE = Loss(Message("white space around a text"), lambda record: record.text != record.text.strip())
EDITOR_OFFSETS = Loss(Message("the place of spans after an emoji in its editor"), _follows_wide_character)


@dataclass(frozen=True)
class Writer:
    title: str
    suffix: str
    chunks: Callable[[Iterable[Any]], Iterator[str] | Iterator[bytes]]
    losses: Sequence[Loss] = ()

    @property
    def is_binary(self) -> bool:
        return self.suffix in (".spacy", ".xlsx")

    @property
    def unsupported(self) -> Message:
        return join_with_commas(loss.what for loss in self.losses)

    def write(self, items: Iterable[Any], report: FileReport | None = None) -> Iterator[str] | Iterator[bytes]:
        return self.chunks(self._noting_losses(items, report) if report and self.losses else items)

    def _noting_losses(self, items: Iterable[Any], report: FileReport) -> Iterator[Any]:
        for item in items:
            for what, applies in self.losses:
                if applies(item):
                    report.note("{format} cannot hold {what}. Rows affected: {count:,}.", format=self.title, what=what)
            yield item


def _table_writers(rows: Callable[[Iterable[Any]], Iterator[list[str | int]]], *losses: Loss) -> dict[str, Writer]:
    return {
        "csv": Writer(FORMATS["csv"], ".csv", lambda items: write_cells(rows(items), ","), losses),
        "tsv": Writer(FORMATS["tsv"], ".tsv", lambda items: write_cells(rows(items), "\t"), losses),
        "xlsx": Writer(FORMATS["xlsx"], ".xlsx", lambda items: write_workbook(rows(items)), losses),
    }


GOLD_WRITERS = {
    "jsonl": Writer(FORMATS["jsonl"], ".jsonl", jsonl.write_records),
    "conll": Writer(FORMATS["conll"], ".conll", conll.write, [SPACING, FREQUENCY, SPLIT]),
    "doccano": Writer(FORMATS["doccano"], ".jsonl", doccano.write, [EDITOR_OFFSETS]),
    "label-studio": Writer(FORMATS["label-studio"], ".json", label_studio.write),
    "prodigy": Writer(FORMATS["prodigy"], ".jsonl", prodigy.write),
    "spacy": Writer(FORMATS["spacy"], ".spacy", docbin.write),
    "spacy-json": Writer(FORMATS["spacy-json"], ".json", spacy_json.write_gold, [FREQUENCY, SPLIT]),
    "huggingface": Writer(FORMATS["huggingface"], ".jsonl", huggingface.write),
}
SAMPLE_WRITERS = GOLD_WRITERS | {
    "label-studio": Writer(FORMATS["label-studio"], ".json", partial(label_studio.write, version="weaksup-samples"))
}
QUERY_WRITERS = {
    "jsonl": Writer(FORMATS["jsonl"], ".jsonl", jsonl.write_queries),
    **_table_writers(table.query_rows, OUTER_SPACE),
    "lines": Writer(FORMATS["lines"], ".txt", lines.write, [FREQUENCY, OUTER_SPACE]),
}
ENTRY_WRITERS = {
    "jsonl": Writer(FORMATS["jsonl"], ".jsonl", jsonl.write_entries),
    **_table_writers(table.entry_rows, VALUE_TYPES),
    "patterns": Writer(FORMATS["patterns"], ".jsonl", spacy_json.write_patterns, [FREQUENCY, ATTRIBUTES]),
}


def writers_for(kind: str) -> dict[str, Writer]:
    """Return the writers for a kind of data, by format. Any kind that is not listed here is gold."""
    if kind in ("dictionary", "candidates"):
        return ENTRY_WRITERS
    if kind == "proposals":
        return {"jsonl": GOLD_WRITERS["jsonl"]}
    return {"queries": QUERY_WRITERS, "samples": SAMPLE_WRITERS}.get(kind, GOLD_WRITERS)
