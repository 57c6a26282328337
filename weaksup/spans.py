"""This module defines spans, labelled texts and dictionary entries, with the rules that make them valid."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from weaksup.errors import WeaksupError, quoted

MAX_TEXT_LENGTH = 20_000
MAX_LABEL_LENGTH = 100
MAX_FREQUENCY = 10**15

# PostgreSQL stores neither NUL nor half of a surrogate pair.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Span(NamedTuple):
    """Offsets count Unicode code points, end exclusive, in text that is never altered."""

    start: int
    end: int
    label: str


@dataclass(frozen=True, slots=True)
class Record:
    """A record is a text with its sorted spans, how often it was seen, and its split where a file mixes them."""

    text: str
    spans: tuple[Span, ...] = ()
    frequency: int = 1
    split: str | None = None
    # Ranges of the text that may hold an entity which nobody has labelled yet.
    unknown: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True, slots=True)
class Entry:
    """This is one row of a dictionary. A text with several types has an entry for each."""

    text: str
    type: str
    frequency: int = 1
    attributes: Mapping[str, Any] = field(default_factory=dict)


def checked_text(text: object) -> str:
    if not isinstance(text, str):
        raise WeaksupError("the text must be a string, not {text}", text=quoted(text))
    if not text.strip():
        raise WeaksupError("the text is empty")
    if len(text) > MAX_TEXT_LENGTH:
        raise WeaksupError(
            "the text has {count:,} characters; the limit is {limit:,}", count=len(text), limit=MAX_TEXT_LENGTH
        )
    if broken := UNSTORABLE.search(text):
        if "\udc80" <= broken[0] <= "\udcff":  # as Python reads a byte that it cannot decode
            raise WeaksupError("a byte does not fit the encoding of the rest of the file")
        raise WeaksupError("the text holds U+{code:04X}, which is not a character of text", code=ord(broken[0]))
    return text


def checked_label(label: object) -> str:
    if not isinstance(label, str) or not label.strip():
        raise WeaksupError("the type must be a name, not {label}", label=quoted(label))
    return _tidy_label(label)


@lru_cache(maxsize=1_000)
def _tidy_label(label: str) -> str:
    label = " ".join(label.split())
    if len(label) > MAX_LABEL_LENGTH or UNSTORABLE.search(label):
        raise WeaksupError(
            "the type {label} must be text of at most {limit} characters", label=quoted(label), limit=MAX_LABEL_LENGTH
        )
    return label


def checked_frequency(frequency: object) -> int:
    frequency = _as_int(frequency)
    if type(frequency) is not int or not 0 <= frequency <= MAX_FREQUENCY:
        raise WeaksupError(
            "the frequency must be a whole number from 0 to 10^15, not {frequency}", frequency=quoted(frequency)
        )
    return frequency


def checked_attributes(attributes: dict[str, Any]) -> dict[str, Any]:
    if not is_storable(attributes):
        raise WeaksupError("an attribute holds NaN, U+0000 or half a character, which cannot be stored")
    return attributes


def is_storable(value: object) -> bool:
    if isinstance(value, str):
        return not UNSTORABLE.search(value)
    if isinstance(value, dict):
        return all(map(is_storable, [*value, *value.values()]))
    if isinstance(value, list | tuple):
        return all(map(is_storable, value))
    return not isinstance(value, float) or math.isfinite(value)


def checked_spans(text: str, spans: Iterable[Sequence[Any]]) -> tuple[Span, ...]:
    """Sort spans and trim the white space at their edges; refuse any that overlap or leave the text."""
    ordered = sorted({_trimmed(text, *span) for span in spans})
    for left, right in pairwise(ordered):
        if right.start < left.end:
            raise WeaksupError(
                "the spans {left} and {right} overlap; keep one of them",
                left=_describe(text, left),
                right=_describe(text, right),
            )
    return tuple(ordered)


def _trimmed(text: str, start: Any, end: Any, label: Any) -> Span:
    if type(start) is not int or type(end) is not int:
        start, end = _as_int(start), _as_int(end)
    if type(start) is not int or type(end) is not int:
        raise WeaksupError(
            "a span's start and end must be whole numbers, not {start} and {end}", start=quoted(start), end=quoted(end)
        )
    if not 0 <= start < end <= len(text):
        raise WeaksupError(
            "the span [{start}, {end}) does not fit a text of {count} characters", start=start, end=end, count=len(text)
        )
    covered = text[start:end]
    if covered.isspace():
        raise WeaksupError("the span [{start}, {end}) covers only white space", start=start, end=end)
    return Span(end - len(covered.lstrip()), start + len(covered.rstrip()), checked_label(label))


def _as_int(number: object) -> object:
    """Convert to int where possible: pandas and spreadsheets write 4 as 4.0, and some exports as "4"."""
    if isinstance(number, str) and number.isdecimal() and len(number) < 19:
        return int(number)
    return int(number) if isinstance(number, float) and number.is_integer() else number


def _describe(text: str, span: Span) -> str:
    return f"{quoted(text[span.start : span.end])} [{span.start}, {span.end})"


def overlay(spans: Iterable[Span], winners: Sequence[Span]) -> list[Span]:
    """Return the winners, plus those of `spans` that overlap none of them."""
    if len(winners) == 1:
        [(start, end, _)] = winners
        return sorted([*winners, *(span for span in spans if span.end <= start or span.start >= end)])
    taken = {position for span in winners for position in range(span.start, span.end)}
    return sorted([*winners, *(span for span in spans if taken.isdisjoint(range(span.start, span.end)))])
