"""One reading from a model, a dictionary and its rules, in which each span says where it came from."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.paths import repaired_path
from weaksup.dictionary.rules import overlaid, rule_spans
from weaksup.spans import Span
from weaksup.tokens import token_range

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger
    from weaksup.taggers.reading import Reading

Source = Literal["model", "dictionary", "both", "rule"]
# The log-probability that the dictionary may cost a reading, where dev has not set it.
DEFAULT_MARGIN = 2.0


class Finding(NamedTuple):
    """`confidence` is the CRF's probability of exactly this span: 1 for a rule, None where it had no say."""

    span: Span
    source: Source
    confidence: float | None


@dataclass(frozen=True)
class Prediction:
    """`confidence` is the CRF's probability of the model's own reading of the whole text."""

    findings: tuple[Finding, ...] = ()
    confidence: float = 1.0

    @property
    def spans(self) -> tuple[Span, ...]:
        return tuple(finding.span for finding in self.findings)


def annotate(
    tagger: "Tagger", texts: Sequence[str], dictionary: Dictionary | None = None, *, margin: float | None = None
) -> list[Prediction]:
    """With a dictionary, each match on its repaired path stands unless it lowers the CRF's path score by more
    than the margin, which is the tagger's own unless given. Rules come last and always win."""
    if margin is None:
        margin = DEFAULT_MARGIN if tagger.fusion_margin is None else tagger.fusion_margin
    predictions = [Prediction()] * len(texts)
    for batch in tagger.read(texts, dictionary):
        standing = _standing_matches(batch, margin)
        fused = [overlaid(spans, matches) for spans, matches in zip(batch.predictions, standing, strict=True)]
        whole, confidences = batch.probabilities(fused)
        for row, position in enumerate(batch.positions):
            findings = [
                Finding(span, _source(span, batch, row, standing[row]), confidence)
                for span, confidence in zip(fused[row], confidences[row], strict=True)
            ]
            predictions[position] = Prediction(ruled(findings, dictionary, texts[position]), whole[row])
    return predictions


def ruled(findings: Sequence[Finding], dictionary: Dictionary | None, text: str) -> tuple[Finding, ...]:
    """The findings, overruled by whatever the dictionary's rules match."""
    winners = rule_spans(dictionary.rules, text) if dictionary is not None else []
    by_span = {finding.span: finding for finding in findings} | {span: Finding(span, "rule", 1.0) for span in winners}
    return tuple(by_span[span] for span in overlaid((finding.span for finding in findings), winners))


def _standing_matches(batch: "Reading", margin: float) -> list[list[Span]]:
    """For each row, the dictionary's spans that overrule the model. The CRF picks among an entry's types."""
    known = set(batch.tagger.labels)
    standing: list[list[Span]] = [[] for _ in batch.positions]
    offers = []
    for row, spans in _disputed_matches(batch):
        if known.isdisjoint(span.label for span in spans):  # the CRF cannot judge a type that it never saw
            standing[row].append(spans[0])
        offers += [(row, span) for span in spans if span.label in known]
    log_ratios = batch.log_ratios([(row, overlaid(batch.predictions[row], [span])) for row, span in offers])
    best: dict[tuple[int, int], tuple[float, Span]] = {}
    for (row, span), log_ratio in zip(offers, log_ratios, strict=True):
        if log_ratio >= -margin and log_ratio > best.get((row, span.start), (-math.inf,))[0]:
            best[row, span.start] = log_ratio, span
    for (row, _), (_, span) in best.items():
        standing[row].append(span)
    return standing


def _disputed_matches(batch: "Reading") -> Iterator[tuple[int, list[Span]]]:
    """Each match on a row's repaired path that the model does not share, as one span for each of its types."""
    for row, (tokens, matches, prediction) in enumerate(
        zip(batch.tokens, batch.matches, batch.predictions, strict=True)
    ):
        if matches:
            for match in repaired_path(
                matches, (token_range(tokens, span) for span in prediction), tokens, lone_words=True
            ):
                spans = [match.as_span(tokens, label) for label in match.types]
                if set(prediction).isdisjoint(spans):
                    yield row, spans


def _source(span: Span, batch: "Reading", row: int, standing: Sequence[Span]) -> Source:
    if span in standing:
        return "dictionary"
    where = token_range(batch.tokens[row], span)
    is_listed = any((match.first, match.stop) == where and span.label in match.types for match in batch.matches[row])
    return "both" if is_listed else "model"
