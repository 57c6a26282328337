"""What a tagger learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from weaksup.dictionary.matching import Match
from weaksup.spans import Record, Span
from weaksup.tokens import Token, tokenize

# The text of a token that the tagger is not shown.
MASKED = ""


@dataclass(frozen=True)
class Example:
    """`matches` are the hints that it comes with. At the `unknown` token positions, any tag may be right."""

    tokens: Sequence[Token]
    spans: Sequence[Span]
    matches: Sequence[Match] = ()
    unknown: Sequence[int] = ()
    # A teacher's tag scores, (tokens, tags).
    scores: Any = None

    @classmethod
    def of(cls, record: Record) -> "Example":
        return cls(tokenize(record.text, record.spans), record.spans)
