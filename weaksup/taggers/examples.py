"""These classes hold the data that a tagger learns from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from weaksup.spans import Entry, Record, Span
from weaksup.tokens import Match, Token, token_range, tokenize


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
        tokens = tokenize(record.text, record.spans)
        if not record.unknown:
            return cls(tokens, record.spans)
        labelled = {at for span in record.spans for at in range(*token_range(tokens, span))}
        unknown = {at for start, end in record.unknown for at in range(*token_range(tokens, Span(start, end, "")))}
        return cls(tokens, record.spans, unknown=sorted(unknown - labelled))


@dataclass(frozen=True)
class BatchSource:
    """`per_batch` records go into each batch, each through `prepare` anew. Of a `use_all` source, none goes unseen."""

    records: Sequence[Any]
    per_batch: int
    prepare: Callable[[Any], Any] = Example.of
    use_all: bool = True


@dataclass(frozen=True)
class TrainingData:
    """`entries` are those that may be learned from. `clicked` gives each click-log phrase's shares of fields."""

    gold: Sequence[Record]
    samples: Sequence[Record] = ()
    entries: Sequence[Entry] = ()
    raw: Sequence[str] = ()
    clicked: Mapping[str, Mapping[str, float]] = field(default_factory=dict, kw_only=True)
