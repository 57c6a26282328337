"""The spans that a text may have, each with what the CRF and the dictionary say of it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from weaksup.calibration import Calibration, Evidence
from weaksup.spans import Span
from weaksup.tokens import Match, Token

if TYPE_CHECKING:
    from weaksup.engine import TaggedBatch


class SpanOption(NamedTuple):
    """`probability` is the flattened CRF's, or None for a type that the model does not know."""

    span: Span
    evidence: Evidence
    probability: float | None


def evidence_of(tokens: Sequence[Token], matches: Sequence[Match]) -> dict[Span, Evidence]:
    """Return each match as a span for each of its types."""
    evidence, reach = {}, 0
    for match in sorted(matches, key=lambda match: (match.first, -match.stop)):
        kind = Evidence.INNER if match.stop <= reach else Evidence.NEAR if match.is_near else Evidence.EXACT
        if not match.is_near:
            reach = max(reach, match.stop)
        for label in match.types:
            evidence[match.as_span(tokens, label)] = kind
    return evidence


def span_options(batch: "TaggedBatch", temperature: float) -> Iterator[tuple[float, list[SpanOption]]]:
    """Yield, for each text, the probability of the model's path, and its predicted and matched spans."""
    rows = [
        dict.fromkeys(spans, Evidence.NONE) | (evidence_of(batch.text.tokens(row), matches) if matches else {})
        for row, (spans, matches) in enumerate(zip(batch.predictions, batch.matches, strict=True))
    ]
    for row, whole, probabilities in zip(rows, *batch.probabilities(list(map(list, rows)), temperature), strict=True):
        yield whole, list(map(SpanOption, row, row.values(), probabilities))


def likeliest(options: Iterable[SpanOption], labels: Sequence[str], calibration: Calibration) -> dict[Span, float]:
    """Return spans with their confidences: those above the threshold that overlap no likelier one."""
    scored = (
        (calibration.of_span(labels.index(span.label), evidence, probability), span)
        for span, evidence, probability in options
        if probability is not None
    )
    chosen: dict[Span, float] = {}
    taken: set[int] = set()
    for probability, span in sorted(scored, reverse=True):
        if probability > (calibration.threshold or 0) and taken.isdisjoint(positions := range(span.start, span.end)):
            chosen[span] = probability
            taken.update(positions)
    return chosen
