"""This module defines our tokens, the same for every encoder, and the folding that makes two texts equal."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import regex

from weaksup.spans import Span

Script = Literal["english", "chinese", "multilingual"]

_CJK = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}"
_LETTER = rf"[\p{{L}}--[{_CJK}]]"
_TOKEN = regex.compile(rf"{_LETTER}[{_LETTER}\p{{M}}]*|\d[\d\p{{M}}]*|(?![\s\x1c-\x1f])\X", regex.VERSION1)
_HAN = regex.compile(r"\p{Han}")
_ENGLISH_WORD = regex.compile(r"\b[A-Za-z]+\b", regex.ASCII)
_FOREIGN_LETTER = regex.compile(r"[\p{L}--[\p{Han}A-Za-zＡ-Ｚａ-ｚ]]", regex.VERSION1)
CJK_CHARACTER = regex.compile(rf"[{_CJK}\u3000-\u303f\uff00-\uffef]")


class Token(NamedTuple):
    start: int
    end: int
    text: str


def tokenize(text: str, spans: Iterable[Span] = ()) -> list[Token]:
    """Split into CJK characters, runs of letters, runs of digits and other graphemes; white space is no token.

    A token is also cut wherever one of `spans` begins or ends inside it.
    """
    cuts = sorted({0, len(text), *(edge for span in spans for edge in (span.start, span.end))})
    return [
        Token(*match.span(), match[0]) for start, end in pairwise(cuts) for match in _TOKEN.finditer(text, start, end)
    ]


def token_range(tokens: Sequence[Token], span: Span) -> tuple[int, int]:
    """Return the first token that starts inside the span, and the one after the last."""
    return bisect_left(tokens, (span.start,)), bisect_left(tokens, (span.end,))


def fold(text: str) -> str:
    """Return the form in which texts are compared and searched: one case, one width, single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def script_of(texts: Iterable[str]) -> Script:
    """Return which family of encoders suits these texts. Chinese encoders cope with the odd Latin word."""
    joined = "\n".join(texts)
    chinese, english, foreign = (len(pattern.findall(joined)) for pattern in (_HAN, _ENGLISH_WORD, _FOREIGN_LETTER))
    total = chinese + english + foreign
    if chinese + foreign <= 0.05 * total:
        return "english"
    return "chinese" if chinese >= 0.7 * total and foreign <= 0.05 * total else "multilingual"


# The text of a token that the tagger is not shown.
MASKED = ""


class Match(NamedTuple):
    """Tokens `first` up to `stop` are an entry's text. Its types come most frequent first."""

    first: int
    stop: int
    types: tuple[str, ...]
    frequency: int
    # It differs from the entry by a typo, by spacing or punctuation, or is a short form.
    is_near: bool = False

    @property
    def length(self) -> int:
        return self.stop - self.first

    def as_span(self, tokens: Sequence[Token], label: str | None = None) -> Span:
        return Span(tokens[self.first].start, tokens[self.stop - 1].end, label or self.types[0])
