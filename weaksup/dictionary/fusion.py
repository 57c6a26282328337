"""This module fuses a model, a dictionary and its rules into one prediction, in which each span has its source."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.paths import repaired_path
from weaksup.dictionary.rules import rule_spans
from weaksup.spans import Span, overlay
from weaksup.tokens import Match, Token, token_range

if TYPE_CHECKING:
    from weaksup.engine import Engine, TaggedBatch

SpanSource = Literal["model", "dictionary", "both", "rule"]
# The log-probability that the dictionary may cost a prediction, unless the model has a margin tuned on dev.
DEFAULT_MARGIN = 2.0


class Finding(NamedTuple):
    """`confidence` is the CRF's probability of exactly this span: 1 for a rule, None if it gave no score."""

    span: Span
    source: SpanSource
    confidence: float | None


class Prediction(NamedTuple):
    """`confidence` is the CRF's probability of the model's own prediction for the whole text."""

    findings: tuple[Finding, ...] = ()
    confidence: float = 1.0

    @property
    def spans(self) -> tuple[Span, ...]:
        return tuple(finding.span for finding in self.findings)


def annotate(
    engine: "Engine", texts: Sequence[str], dictionary: Dictionary | None = None, *, margin: float | None = None
) -> list[Prediction]:
    """Predict spans with their sources. A dictionary match on the repaired path wins unless it lowers the CRF's path
    score by more than the margin (by default the model's own). Rules come last and always win."""
    if margin is None:
        margin = DEFAULT_MARGIN if engine.fusion_margin is None else engine.fusion_margin
    return [fused for batch in engine.tag_batches(texts, dictionary) for fused in fuse(batch, dictionary, margin)]


def fuse(batch: "TaggedBatch", dictionary: Dictionary | None, margin: float) -> Iterator[Prediction]:
    tokens = {row: batch.text.tokens(row) for row, matches in enumerate(batch.matches) if matches}
    accepted = _accepted_matches(batch, tokens, margin)
    fused = [overlay(spans, accepted[row]) if row in accepted else spans for row, spans in enumerate(batch.predictions)]
    for row, (whole, confidences) in enumerate(zip(*batch.probabilities(fused), strict=True)):
        sources: dict[Span, SpanSource] = {
            match.as_span(tokens[row], label): "both" for match in batch.matches[row] for label in match.types
        }
        sources.update(dict.fromkeys(accepted.get(row, ()), "dictionary"))
        findings = [
            Finding(span, sources.get(span, "model"), confidence)
            for span, confidence in zip(fused[row], confidences, strict=True)
        ]
        yield Prediction(apply_rules(findings, dictionary, batch.text.texts[row]), whole)


def apply_rules(findings: Sequence[Finding], dictionary: Dictionary | None, text: str) -> tuple[Finding, ...]:
    """Return the findings, overruled by whatever the dictionary's rules match."""
    if dictionary is None or not dictionary.rules:
        return tuple(findings)
    winners = rule_spans(dictionary.rules, text)
    by_span = {finding.span: finding for finding in findings} | {span: Finding(span, "rule", 1.0) for span in winners}
    return tuple(by_span[span] for span in overlay((finding.span for finding in findings), winners))


def _accepted_matches(
    batch: "TaggedBatch", tokens: Mapping[int, Sequence[Token]], margin: float
) -> dict[int, list[Span]]:
    """Return, by row, the dictionary's spans that overrule the model. The CRF picks among an entry's types."""
    known = set(batch.labels)
    accepted: dict[int, list[Span]] = {}
    candidates = []
    for row, row_tokens in tokens.items():
        for spans in _disputed_matches(row_tokens, batch.matches[row], batch.predictions[row]):
            if known.isdisjoint(span.label for span in spans):  # the CRF cannot judge a type that it never saw
                accepted.setdefault(row, []).append(spans[0])
            candidates += [(row, span) for span in spans if span.label in known]
    best: dict[tuple[int, int], tuple[float, Span]] = {}
    for (row, span), log_ratio in zip(candidates, batch.log_ratios(candidates) if candidates else (), strict=True):
        if log_ratio >= -margin and log_ratio > best.get((row, span.start), (-math.inf,))[0]:
            best[row, span.start] = log_ratio, span
    for (row, _), (_, span) in best.items():
        accepted.setdefault(row, []).append(span)
    return accepted


def _disputed_matches(
    tokens: Sequence[Token], matches: Sequence[Match], prediction: Sequence[Span]
) -> Iterator[list[Span]]:
    """Yield each match on the repaired path that the model did not predict, as one span for each of its types."""
    for match in repaired_path(matches, (token_range(tokens, span) for span in prediction), tokens, lone_words=True):
        spans = [match.as_span(tokens, label) for label in match.types]
        if set(prediction).isdisjoint(spans):
            yield spans
