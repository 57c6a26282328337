"""This module fuses a model, a dictionary and its rules into one prediction, in which each span has its source."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from weaksup.calibration import Calibration, Evidence
from weaksup.dictionary.evidence import likeliest, span_options
from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.paths import repaired_path
from weaksup.dictionary.rules import rule_spans
from weaksup.spans import Span, overlay
from weaksup.tokens import Match, Token, token_range

if TYPE_CHECKING:
    from weaksup.engine import Engine, TaggedBatch

SpanSource = Literal["model", "dictionary", "both", "rule"]
# The log-probability that the dictionary may cost the prediction of a model that has not learned to weigh it.
DEFAULT_MARGIN = 2.0


class Finding(NamedTuple):
    """`confidence` is the probability that exactly this span is right: 1 for a rule, None if it gave no score."""

    span: Span
    source: SpanSource
    confidence: float | None


class Prediction(NamedTuple):
    """`confidence` is the probability that all of the text's spans are right."""

    findings: tuple[Finding, ...] = ()
    confidence: float = 1.0

    @property
    def spans(self) -> tuple[Span, ...]:
        return tuple(finding.span for finding in self.findings)


def annotate(
    engine: "Engine", texts: Sequence[str], dictionary: Dictionary | None = None, *, margin: float | None = None
) -> list[Prediction]:
    """Predict spans with their sources and confidences. Rules come last and always win.

    A model from the `auto` recipe weighs each match by how far its type's entries have earned trust. For any other,
    a match wins unless it lowers the CRF's path score by more than the margin.
    """
    return [
        fused for batch in engine.tag_batches(texts, dictionary) for fused in fuse(engine, batch, dictionary, margin)
    ]


def fuse(
    engine: "Engine", batch: "TaggedBatch", dictionary: Dictionary | None, margin: float | None = None
) -> Iterator[Prediction]:
    if margin is None:
        margin = DEFAULT_MARGIN if engine.fusion_margin is None else engine.fusion_margin
    if engine.calibration and engine.weighs_dictionary and dictionary is not None:
        predictions = _weighed(batch, engine.calibration)
    else:
        predictions = _within_margin(batch, engine.calibration, margin)
    for text, (findings, confidence) in zip(batch.text.texts, predictions, strict=True):
        yield Prediction(apply_rules(findings, dictionary, text), confidence)


def _weighed(batch: "TaggedBatch", calibration: Calibration) -> Iterator[tuple[list[Finding], float]]:
    for row, (whole, options) in enumerate(span_options(batch, calibration.temperature)):
        chosen = likeliest(options, batch.labels, calibration)
        confidence, predicted = calibration.of_text(whole, list(chosen.values())), set(batch.predictions[row])
        spans = sorted(chosen)
        if any(option.probability is None for option in options):  # the model cannot judge a type that it never saw
            disputed = _disputed_matches(
                batch.text.tokens(row), [m for m in batch.matches[row] if not m.is_near], spans
            )
            spans = overlay(
                spans, [typed[0] for typed in disputed if all(one.label not in batch.labels for one in typed)]
            )
        matched = {option.span for option in options if option.evidence != Evidence.NONE}
        sources: dict[Span, SpanSource] = {span: "both" if span in predicted else "dictionary" for span in matched}
        yield [Finding(span, sources.get(span, "model"), chosen.get(span)) for span in spans], confidence


def _within_margin(
    batch: "TaggedBatch", calibration: Calibration | None, margin: float
) -> Iterator[tuple[list[Finding], float]]:
    tokens = {row: batch.text.tokens(row) for row, matches in enumerate(batch.matches) if matches}
    accepted = _accepted_matches(batch, tokens, margin)
    fused = [overlay(spans, accepted[row]) if row in accepted else spans for row, spans in enumerate(batch.predictions)]
    probabilities = batch.probabilities(fused, calibration.temperature if calibration else 1)
    for row, (whole, confidences) in enumerate(zip(*probabilities, strict=True)):
        if calibration:
            confidences = [
                None if raw is None else calibration.of_span(batch.labels.index(span.label), Evidence.NONE, raw)
                for span, raw in zip(fused[row], confidences, strict=True)
            ]
            whole = calibration.of_text(whole, list(filter(None, confidences)))
        sources: dict[Span, SpanSource] = {
            match.as_span(tokens[row], label): "both" for match in batch.matches[row] for label in match.types
        }
        sources.update(dict.fromkeys(accepted.get(row, ()), "dictionary"))
        yield (
            [
                Finding(span, sources.get(span, "model"), value)
                for span, value in zip(fused[row], confidences, strict=True)
            ],
            whole,
        )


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
