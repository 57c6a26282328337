"""Hugging Face's `datasets` library stores a text as a list of tokens and a list of tags."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from weaksup.errors import WeaksupError, quoted
from weaksup.formats import objects
from weaksup.formats.input_file import InputFile
from weaksup.formats.objects import as_dict, as_list, as_record, write_objects
from weaksup.formats.offsets import Range
from weaksup.formats.tagged import are_characters, join_tokens, spans_from_tags, tokens_and_tags
from weaksup.spans import Record

TOKEN_KEYS = ("tokens", "words")
TAG_KEYS = ("ner_tags", "tags", "labels", "ner")


def recognises(fields: dict[str, Any]) -> bool:
    tokens = next((fields[key] for key in TOKEN_KEYS if key in fields), None)
    has_tokens = isinstance(tokens, list) and all(isinstance(token, str) for token in tokens)
    return has_tokens and not fields.keys().isdisjoint(TAG_KEYS)


def read(file: InputFile) -> Iterator[Record]:
    names = file.options.tags

    def tag_name(tag: Any) -> Any:
        if not isinstance(tag, int):
            return tag
        if not 0 <= tag < len(names):
            raise WeaksupError("the tag {tag} has no name; give the tags' names in order (--tags O,B-dish,…)", tag=tag)
        return names[tag]

    def parse(value: Any) -> Record:
        tokens, tags = (_first_list(as_dict(value), keys) for keys in (TOKEN_KEYS, TAG_KEYS))
        if len(tokens) != len(tags) or not all(isinstance(token, str) for token in tokens):
            raise WeaksupError("each token must be a string with one tag, unlike {tokens}", tokens=quoted(tokens))
        text, ranges = _align(value.get("text"), tokens) or join_tokens(tokens, by_character=are_characters(tokens))
        return as_record(text, spans_from_tags(ranges, list(map(tag_name, tags))), value)

    return objects.read(file, parse)


def _first_list(fields: dict[str, Any], keys: Sequence[str]) -> list[Any]:
    key = next((key for key in keys if key in fields), keys[0])
    return as_list(as_dict(fields, key)[key], key)


def _align(text: object, tokens: Sequence[str]) -> tuple[str, list[Range]] | None:
    """Return the row's own text with each token's offsets, or None if the tokens do not match such a text."""
    if not isinstance(text, str):
        return None
    ranges, position = [], 0
    for token in tokens:
        start = text.find(token, position)
        if start < 0 or text[position:start].strip():
            return None
        position = start + len(token)
        ranges.append((start, position))
    return text, ranges


def write(records: Iterable[Record]) -> Iterator[str]:
    """Write every key in every row, since `datasets` takes its columns from the first rows."""

    def row(record: Record) -> dict[str, Any]:
        tokens, tags = tokens_and_tags(record)
        split = {"split": record.split} if record.split else {}
        return {"tokens": tokens, "ner_tags": tags, "text": record.text, "frequency": record.frequency, **split}

    return write_objects(map(row, records))
