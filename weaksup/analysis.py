"""This module finds where a model goes wrong, and whether one model is really better than another."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from weaksup.metrics import Scores, score
from weaksup.spans import Record, Span

Predictions = Sequence[Sequence[Span]]
RESAMPLES = 2_000


class Confusion(NamedTuple):
    """A missed span has no `predicted` label and a spurious one no `gold`; the same label twice means wrong bounds."""

    gold: str | None
    predicted: str | None


def confusions(gold: Sequence[Record], predictions: Predictions) -> Counter[Confusion]:
    return Counter(error for pair in zip(gold, predictions, strict=True) for error in _confusions(*pair))


def _confusions(record: Record, predicted: Sequence[Span]) -> Iterator[Confusion]:
    def overlap(left: Span, right: Span) -> int:
        return max(0, min(left.end, right.end) - max(left.start, right.start))

    for span in set(record.spans) - set(predicted):
        closest = max(predicted, key=lambda other: overlap(span, other), default=None)
        yield Confusion(span.label, closest.label if closest and overlap(span, closest) else None)
    for span in predicted:
        if not any(overlap(span, other) for other in record.spans):
            yield Confusion(None, span.label)


def score_where(gold: Sequence[Record], predictions: Predictions, include: Callable[[str], bool]) -> Scores:
    """Score only the gold and predicted spans whose text passes `include`."""

    def kept(record: Record, spans: Sequence[Span]) -> tuple[Span, ...]:
        return tuple(span for span in spans if include(record.text[span.start : span.end]))

    return score([replace(record, spans=kept(record, record.spans)) for record in gold], map(kept, gold, predictions))


def f1_interval(gold: Sequence[Record], predictions: Predictions) -> tuple[float, float]:
    """Return the 95% interval of F1, by a bootstrap over queries (Efron 1979)."""
    return _percentile_interval(_resampled_f1(gold, predictions)[:, 0])


def f1_difference_interval(gold: Sequence[Record], before: Predictions, after: Predictions) -> tuple[float, float]:
    """Return the 95% interval of F1(after) - F1(before), on paired resamples."""
    f1 = _resampled_f1(gold, before, after)
    return _percentile_interval(f1[:, 1] - f1[:, 0])


def _resampled_f1(gold: Sequence[Record], *models: Predictions) -> np.ndarray:
    """Return the F1 of each bootstrap resample; shape (resamples, models)."""

    def f1_terms(record: Record, spans: Sequence[Span]) -> tuple[int, int]:
        return 2 * len(set(spans) & set(record.spans)), len(spans) + len(record.spans)

    # (models, queries, twice the correct spans and all the spans)
    counts = np.array([[f1_terms(*pair) for pair in zip(gold, predictions, strict=True)] for predictions in models])
    rng, uniform = np.random.default_rng(0), np.full(len(gold), 1 / len(gold))
    totals = np.stack([rng.multinomial(len(gold), uniform) @ counts for _ in range(RESAMPLES)])
    return np.asarray(totals[..., 0] / np.maximum(totals[..., 1], 1))


def _percentile_interval(values: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)
