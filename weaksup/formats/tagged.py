"""This module converts between tagged tokens, in any common scheme, and a text with spans."""

import re
from collections.abc import Iterable, Sequence

import regex

from weaksup.errors import WeaksupError, quoted
from weaksup.formats.offsets import Range
from weaksup.spans import Record, Span
from weaksup.tokens import CJK_CHARACTER, token_range, tokenize

TAG = re.compile(r"O|[BIESLUM][-_].+")
# Thai, Lao, Khmer and Burmese have no spaces between words either.
_UNSPACED = regex.compile(r"\p{Line_Break=Complex_Context}")


def join_tokens(tokens: Iterable[str], *, by_character: bool = False) -> tuple[str, list[Range]]:
    """Join tokens into a text, and return it with each token's offsets."""
    text, ranges = "", []
    for token in tokens:
        if text and token and not by_character and not any(map(_needs_no_space, (text[-1], token[0]))):
            text += " "
        ranges.append((len(text), len(text) + len(token)))
        text += token
    return text, ranges


def _needs_no_space(character: str) -> bool:
    is_korean = "가" <= character <= "힣"  # which, unlike Chinese and Japanese, has spaces between its words
    return character.isspace() or (not is_korean and bool(CJK_CHARACTER.match(character) or _UNSPACED.match(character)))


def are_characters(tokens: Sequence[str]) -> bool:
    """Return whether each token is one character, as in many Chinese corpora, where even spaces are tokens."""
    are_single = sum(len(token) == 1 for token in tokens) >= 0.98 * len(tokens)
    return are_single and bool(CJK_CHARACTER.search("".join(tokens)))


def spans_from_tags(ranges: Sequence[Range], tags: Sequence[str]) -> list[Span]:
    """Convert tags to spans. IOB1, BIO, BIOES, BILOU and BMES are all accepted."""
    spans: list[Span] = []
    open_label = None
    for (start, end), tag in zip(ranges, tags, strict=True):
        if not isinstance(tag, str) or not TAG.fullmatch(tag):
            raise WeaksupError("{tag} is not a tag such as O or B-dish", tag=quoted(tag))
        prefix, label = tag[0], tag[2:]
        if prefix in "IMEL" and label == open_label:
            spans[-1] = spans[-1]._replace(end=end)
        elif prefix != "O":
            spans.append(Span(start, end, label))
        open_label = label if prefix in "BIM" else None
    return spans


def tokens_and_tags(record: Record) -> tuple[list[str], list[str]]:
    """Return a record's tokens and BIO tags. Tokens are cut at span boundaries, so every span survives."""
    tokens = tokenize(record.text, record.spans)
    tags = ["O"] * len(tokens)
    for span in record.spans:
        first, stop = token_range(tokens, span)
        tags[first:stop] = [f"B-{span.label}", *[f"I-{span.label}"] * (stop - first - 1)]
    return [token.text for token in tokens], tags
