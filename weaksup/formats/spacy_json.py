"""spaCy's plain formats: training tuples or `Doc.to_json` objects for gold, and patterns for a dictionary."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from weaksup.errors import WeaksupError, quoted
from weaksup.formats import objects
from weaksup.formats.input_file import InputFile
from weaksup.formats.jsonl import type_of
from weaksup.formats.objects import as_list, as_record, span_triples, with_keys, write_list, write_objects
from weaksup.formats.tagged import joined
from weaksup.spans import Entry, Record, checked_attributes, checked_text

# The spaces that spaCy's tokens did not have between them.
_CLINGING = re.compile(r" (?=[-/.,!?)]|['’]|n't)|(?<=[-/(]) ")
_LITERAL_KEYS = ("orth", "text", "lower", "norm")


def read_gold(source: InputFile) -> Iterator[Record]:
    def parse(value: Any) -> Record:
        if isinstance(value, list) and len(value) == 2:
            return as_record(value[0], span_triples(as_list(with_keys(value[1], "entities")["entities"], "entities")))
        fields = with_keys(value, "text", "ents")
        return as_record(fields["text"], span_triples(as_list(fields["ents"], "ents")))

    return objects.read(source, parse)


def write_gold(records: Iterable[Record]) -> Iterator[str]:
    return write_list([record.text, {"entities": record.spans}] for record in records)


def read_patterns(source: InputFile) -> Iterator[Entry]:
    def parse(value: Any) -> Entry:
        fields = with_keys(value, "pattern")
        pattern = fields["pattern"]
        text = checked_text(
            _CLINGING.sub("", joined(map(_word, pattern))[0]) if isinstance(pattern, list) else pattern
        ).strip()
        attributes = checked_attributes({"id": fields["id"]} if "id" in fields else {})
        return Entry(text, type_of(text, fields.get("label"), source), 1, attributes)

    return objects.read(source, parse)


def _word(token: Any) -> str:
    if len(with_keys(token)) == 1:
        [(key, word)] = token.items()
        if key.lower() in _LITERAL_KEYS and isinstance(word, str) and word:
            return word
    raise WeaksupError(
        "{token} is a rule, not a word; write it as one of the project's pattern rules", token=quoted(token)
    )


def write_patterns(entries: Iterable[Entry]) -> Iterator[str]:
    return write_objects({"label": entry.type, "pattern": entry.text} for entry in entries)
