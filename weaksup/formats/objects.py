"""This module reads and writes JSON, as one value per line or as one list, and has what its dialects share."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from types import SimpleNamespace
from typing import Any

import ijson
import msgspec

from weaksup.errors import LineError, WeaksupError, quoted
from weaksup.formats.input_file import InputFile, Item
from weaksup.messages import Message
from weaksup.spans import Record, checked_frequency, checked_spans, checked_text
from weaksup.tokens import fold

SAMPLED_VALUES = 200
_DEV_NAMES = ("dev", "val", "valid", "validation")
SPLITS = {"train": "train", "training": "train", "test": "test"} | dict.fromkeys(_DEV_NAMES, "dev")
_STARTS_AS_JSON = re.compile(r"""\s*(\{\s*["'}]|\[\s*[{\["])""")
_IS_DOCUMENT = re.compile(r"""\s*(\{\s*[\r\n]|\[\s*(?!"([^"\\]|\\.)*"\s*,\s*\{))""")
_decode, _encode = msgspec.json.Decoder().decode, msgspec.json.Encoder().encode


def looks_like_json(file: InputFile) -> bool:
    return bool(_STARTS_AS_JSON.match(file.head))


def read(file: InputFile, parse: Callable[[Any], Item | None]) -> Iterator[Item]:
    if _IS_DOCUMENT.match(file.head):
        file.place = Message("item {number}")
        return file.parse_each(enumerate(_items(file), 1), parse)
    return file.parse_each(file.nonblank_lines(), lambda line: parse(decode_line(line)))


def first_values(file: InputFile) -> list[Any]:
    """Return the first values, to detect the dialect. A bad one is skipped here, and reported when it is read."""
    values: list[Any] = []
    if _IS_DOCUMENT.match(file.head):
        with suppress(WeaksupError):
            values.extend(islice(_items(file), SAMPLED_VALUES))
        return values
    for _, line in islice(file.nonblank_lines(), SAMPLED_VALUES):
        with suppress(WeaksupError):
            values.append(decode_line(line))
    return values


def decode_line(line: str) -> Any:
    try:
        return _decode(line)
    except UnicodeError:
        raise WeaksupError("a byte does not fit the encoding of the rest of the file") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise WeaksupError("not one JSON value a line: {cause}", cause=str(error)) from None


def _items(file: InputFile) -> Iterator[Any]:
    count = 0
    with file.open() as stream:
        # Expose only `read`: ijson would prefer `readinto`, which bypasses the decoding.
        as_utf8 = SimpleNamespace(read=codecs.EncodedFile(stream, "utf-8", file.encoding).read)
        prefix = "item" if file.head.lstrip().startswith("[") else ""
        try:
            for item in ijson.items(as_utf8, prefix, use_float=True, multiple_values=True):
                count += 1
                yield item
        except (ijson.JSONError, UnicodeError) as error:
            cause = Message("the JSON breaks off or is faulty: {cause}", cause=str(error).partition("\n")[0])
            raise LineError(Message("item {number}", number=count + 1), cause) from None


def as_dict(value: Any, *required: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise WeaksupError("expected a JSON object, not {value}", value=quoted(value))
    for key in required:
        if key not in value:
            raise WeaksupError('"{key}" is missing; the keys are {keys}', key=key, keys=quoted(list(value)))
    return value


def as_list(value: Any, key: str) -> list[Any]:
    if value is not None and not isinstance(value, list):
        raise WeaksupError('"{key}" must be a list, not {value}', key=key, value=quoted(value))
    return value or []


def span_triples(spans: Iterable[Any], keys: tuple[str, str, str] = ("start", "end", "label")) -> list[tuple]:
    """Return (start, end, label) tuples from objects with those keys, or from lists of three."""
    start, end, label = keys
    triples = []
    for span in spans:
        key = next((key for key in (label, "entity", "type") if key in span), None) if isinstance(span, dict) else None
        if key and start in span and end in span:
            triples.append((span[start], span[end], span[key]))
        elif isinstance(span, list) and len(span) == len(keys):
            triples.append(tuple(span))
        else:
            raise WeaksupError("a span must have {keys}, not {span}", keys=", ".join(keys), span=quoted(span))
    return triples


def checked_triples(text: Any, spans: list[Any]) -> list[tuple]:
    """Return `span_triples`, and refuse a span whose own text is not what its offsets cover."""
    triples = span_triples(spans)
    for span, (start, end, _) in zip(spans, triples, strict=True):
        said = span.get("text") if isinstance(span, dict) else None
        can_check = isinstance(text, str) and isinstance(start, int) and isinstance(end, int)
        if can_check and isinstance(said, str) and fold(said).split() != fold(covered := text[start:end]).split():
            raise WeaksupError(
                "the span says {said}, but its offsets cover {covered}", said=quoted(said), covered=quoted(covered)
            )
    return triples


def as_record(text: Any, spans: Iterable[Any], extras: Any = None) -> Record:
    """Validate and build a record. `extras` is the object that may hold its frequency and split."""
    text, extras = checked_text(text), extras if isinstance(extras, dict) else {}
    frequency, split = extras.get("frequency"), extras.get("split")
    return Record(
        text,
        checked_spans(text, spans),
        1 if frequency is None else checked_frequency(frequency),
        SPLITS.get(split.lower()) if isinstance(split, str) else None,
    )


def extras_of(record: Record) -> dict[str, Any]:
    extras: dict[str, Any] = {} if record.frequency == 1 else {"frequency": record.frequency}
    return extras | {"split": record.split} if record.split else extras


def as_json(value: Any) -> str:
    """Serialise with the same spacing as `json.dumps`, but several times as fast."""
    return msgspec.json.format(_encode(value), indent=0).decode()


def write_objects(values: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    return (as_json(value) + "\n" for value in values)


def write_list(values: Iterable[Any]) -> Iterator[str]:
    yield "["
    for index, value in enumerate(values):
        yield ("," if index else "") + "\n" + as_json(value)
    yield "\n]\n"
