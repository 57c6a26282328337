"""JSON, as one value a line or as one list, and what its dialects share."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from types import SimpleNamespace
from typing import Any, TypeVar

import ijson
import msgspec

from weaksup.errors import LineError, WeaksupError, quoted
from weaksup.formats.input_file import InputFile
from weaksup.messages import Message
from weaksup.spans import Record, checked_frequency, checked_spans, checked_text

Item = TypeVar("Item")

SAMPLED = 200
SPLITS = {"train": "train", "training": "train", "test": "test"} | dict.fromkeys(
    ("dev", "val", "valid", "validation"), "dev"
)
_STARTS_AS_JSON = re.compile(r"""\s*(\{\s*["'}]|\[\s*[{\["])""")
_IS_DOCUMENT = re.compile(r"""\s*(\{\s*[\r\n]|\[\s*(?!"([^"\\]|\\.)*"\s*,\s*\{))""")
_decode, _encode = msgspec.json.Decoder().decode, msgspec.json.Encoder().encode


def looks_like_json(source: InputFile) -> bool:
    return bool(_STARTS_AS_JSON.match(source.head))


def read(source: InputFile, parse: Callable[[Any], Item | None]) -> Iterator[Item]:
    if _IS_DOCUMENT.match(source.head):
        source.place = Message("item {number}")
        return source.parse_each(enumerate(_items(source), 1), parse)
    return source.parse_each(source.filled_lines(), lambda line: parse(decoded(line)))


def first_values(source: InputFile) -> list[Any]:
    """To recognise a dialect by. A fault among them is reported later, with its place."""
    values: list[Any] = []
    if _IS_DOCUMENT.match(source.head):
        with suppress(WeaksupError):
            values.extend(islice(_items(source), SAMPLED))
        return values
    for _, line in islice(source.filled_lines(), SAMPLED):
        with suppress(WeaksupError):
            values.append(decoded(line))
    return values


def decoded(line: str) -> Any:
    try:
        return _decode(line)
    except UnicodeError:
        raise WeaksupError("a byte does not fit the encoding of the rest of the file") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise WeaksupError("not one JSON value a line: {cause}", cause=str(error)) from None


def _items(source: InputFile) -> Iterator[Any]:
    count = 0
    with source.open() as file:
        # With nothing but `read`: ijson would take `readinto`, which goes round the decoding.
        as_utf8 = SimpleNamespace(read=codecs.EncodedFile(file, "utf-8", source.encoding).read)
        prefix = "item" if source.head.lstrip().startswith("[") else ""
        try:
            for item in ijson.items(as_utf8, prefix, use_float=True, multiple_values=True):
                count += 1
                yield item
        except (ijson.JSONError, UnicodeError) as error:
            cause = Message("the JSON breaks off or is faulty: {cause}", cause=str(error).partition("\n")[0])
            raise LineError(Message("item {number}", number=count + 1), cause) from None


def with_keys(value: Any, *required: str) -> dict[str, Any]:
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
    """From objects with those keys, or from lists of three."""
    start, end, label = keys
    triples = []
    for span in spans:
        if isinstance(span, dict) and start in span and end in span and label in span:
            triples.append((span[start], span[end], span[label]))
        elif isinstance(span, list) and len(span) == len(keys):
            triples.append(tuple(span))
        else:
            raise WeaksupError("a span must have {keys}, not {span}", keys=", ".join(keys), span=quoted(span))
    return triples


def as_record(text: Any, spans: Iterable[Any], extras: Any = None) -> Record:
    """`extras` is where the format has room for a frequency and a split."""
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
    """Spaced as by `json.dumps`, several times as fast."""
    return msgspec.json.format(_encode(value), indent=0).decode()


def write_objects(values: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    return (as_json(value) + "\n" for value in values)


def write_list(values: Iterable[Any]) -> Iterator[str]:
    yield "["
    for index, value in enumerate(values):
        yield ("," if index else "") + "\n" + as_json(value)
    yield "\n]\n"
