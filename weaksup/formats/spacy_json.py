"""spaCy's JSON formats are training tuples or `Doc.to_json` objects for gold, and patterns for a dictionary."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from weaksup.errors import WeaksupError, quoted
from weaksup.formats import objects
from weaksup.formats.input_file import InputFile
from weaksup.formats.jsonl import entry_type
from weaksup.formats.objects import as_dict, as_list, as_record, span_triples, write_list, write_objects
from weaksup.formats.tagged import join_tokens
from weaksup.spans import Entry, Record, checked_attributes, checked_text

# This matches the spaces that joining spaCy's tokens adds around punctuation.
_EXTRA_SPACE = re.compile(r" (?=[-/.,!?)]|['’]|n't)|(?<=[-/(]) ")
_LITERAL_KEYS = ("orth", "text", "lower", "norm")


def read_gold(file: InputFile) -> Iterator[Record]:
    def parse(value: Any) -> Record:
        if isinstance(value, list) and len(value) == 2:
            return as_record(value[0], span_triples(as_list(as_dict(value[1], "entities")["entities"], "entities")))
        fields = as_dict(value, "text", "ents")
        return as_record(fields["text"], span_triples(as_list(fields["ents"], "ents")))

    return objects.read(file, parse)


def write_gold(records: Iterable[Record]) -> Iterator[str]:
    return write_list([record.text, {"entities": record.spans}] for record in records)


def read_patterns(file: InputFile) -> Iterator[Entry]:
    def parse(value: Any) -> Entry:
        fields = as_dict(value, "pattern")
        pattern = fields["pattern"]
        if isinstance(pattern, list):
            pattern = _EXTRA_SPACE.sub("", join_tokens(map(_word, pattern))[0])
        text = checked_text(pattern).strip()
        attributes = checked_attributes({"id": fields["id"]} if "id" in fields else {})
        return Entry(text, entry_type(text, fields.get("label"), file), 1, attributes)

    return objects.read(file, parse)


def _word(token: Any) -> str:
    if len(as_dict(token)) == 1:
        [(key, word)] = token.items()
        if key.lower() in _LITERAL_KEYS and isinstance(word, str) and word:
            return word
    raise WeaksupError(
        "{token} is a rule, not a word; write it as one of the project's pattern rules", token=quoted(token)
    )


def write_patterns(entries: Iterable[Entry]) -> Iterator[str]:
    return write_objects({"label": entry.type, "pattern": entry.text} for entry in entries)
