"""Correct a model's reading of dictionary entries by probability ratio.

The dictionary is trusted over the model, so some span of the prediction should have the entry's
type. Where none has, the best correction is the one that the model finds least surprising.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from weaksup.errors import WeaksupError
from weaksup.metrics import agrees
from weaksup.spans import Span
from weaksup.tokens import Token, token_range

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger

Strategy = Literal["closest", "partial", "whole"]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)
MAX_RIVALS = 5


@dataclass(frozen=True)
class Candidate:
    """`log_ratio` is log P(candidate) - log P(prediction), or None for a type that the model does not know."""

    spans: tuple[Span, ...]
    type: str
    log_ratio: float | None


@dataclass(frozen=True)
class Correction:
    text: str
    prediction: tuple[Span, ...]
    chosen: Candidate
    rivals: tuple[Candidate, ...]

    @property
    def displaced(self) -> str | None:
        """The label of the longest predicted span that the chosen correction does away with."""
        gone = [span for span in self.prediction if span not in self.chosen.spans]
        return max(gone, key=lambda span: span.end - span.start).label if gone else None


def correct(
    tagger: "Tagger", entries: Mapping[str, Collection[str]], *, strategy: Strategy = "closest"
) -> list[Correction]:
    """Corrections for `entries`, a map from text to its types, in their order. An entry that agrees has none."""
    if strategy not in STRATEGIES:
        raise WeaksupError(
            "There is no strategy {strategy!r}; choose from {choices}.",
            strategy=strategy,
            choices=", ".join(STRATEGIES),
        )
    texts = list(entries)
    known = set(tagger.labels)
    corrections: dict[int, Correction] = {}
    for batch in tagger.read(texts):
        types = [entries[texts[position]] for position in batch.positions]
        disagreeing = [row for row, spans in enumerate(batch.predictions) if not agrees(spans, types[row])]
        options = [
            (row, label, spans)
            for row in disagreeing
            for label in sorted(known.intersection(types[row]))
            for spans in candidate_spans(batch.tokens[row], batch.predictions[row], label, strategy)
        ]
        log_ratios = batch.log_ratios([(row, spans) for row, _, spans in options])
        candidates: dict[int, list[Candidate]] = {row: [] for row in disagreeing}
        for log_ratio, (row, label, spans) in sorted(zip(log_ratios, options, strict=True), key=lambda pair: -pair[0]):
            candidates[row].append(Candidate(spans, label, log_ratio))
        for row, scored in candidates.items():
            unscored = [
                Candidate(_whole(batch.tokens[row], label), label, None) for label in sorted(set(types[row]) - known)
            ]
            chosen, *rivals = scored[: 1 + MAX_RIVALS] + unscored
            position = batch.positions[row]
            corrections[position] = Correction(texts[position], batch.predictions[row], chosen, tuple(rivals))
    return [corrections[position] for position in sorted(corrections)]


def candidate_spans(
    tokens: Sequence[Token], prediction: Sequence[Span], label: str, strategy: Strategy
) -> list[tuple[Span, ...]]:
    """Each distinct way in which the strategy can bring `label` into the prediction."""
    candidates = []
    if strategy != "partial":
        candidates.append(_whole(tokens, label))
    if strategy != "whole":
        for start, end in _terms(tokens, prediction):
            rest = [span for span in prediction if span.start != start]
            candidates.append(tuple(sorted([*rest, Span(start, end, label)])))
    return list(dict.fromkeys(candidates))


def _whole(tokens: Sequence[Token], label: str) -> tuple[Span, ...]:
    return (Span(tokens[0].start, tokens[-1].end, label),)


def _terms(tokens: Sequence[Token], prediction: Sequence[Span]) -> Iterator[tuple[int, int]]:
    """The predicted spans, and the stretches of tokens that were left outside."""
    unread = 0
    for span in prediction:
        first, stop = token_range(tokens, span)
        if first > unread:
            yield tokens[unread].start, tokens[first - 1].end
        yield span.start, span.end
        unread = stop
    if unread < len(tokens):
        yield tokens[unread].start, tokens[-1].end
