"""This module computes exact-match scores on spans, on whole queries and on dictionary entries."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from weaksup.spans import Record, Span


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


@dataclass(frozen=True)
class SpanScores:
    precision: float
    recall: float
    f1: float
    support: int

    @classmethod
    def from_counts(cls, *, correct: int, predicted: int, gold: int) -> "SpanScores":
        return cls(_ratio(correct, predicted), _ratio(correct, gold), _ratio(2 * correct, predicted + gold), gold)


@dataclass(frozen=True)
class Scores(SpanScores):
    by_type: dict[str, SpanScores]
    queries: int
    query_accuracy: float
    weighted_query_accuracy: float


def score(gold: Sequence[Record], predictions: Iterable[Collection[Span]]) -> Scores:
    """Score predictions. A span is right when its start, end and label all match; a query, when all its spans do."""
    correct, predicted, expected = Counter[str](), Counter[str](), Counter[str]()
    exact: list[Record] = []
    for record, spans in zip(gold, predictions, strict=True):
        correct.update(span.label for span in set(spans) & set(record.spans))
        predicted.update(span.label for span in spans)
        expected.update(span.label for span in record.spans)
        if set(spans) == set(record.spans):
            exact.append(record)
    overall = SpanScores.from_counts(correct=correct.total(), predicted=predicted.total(), gold=expected.total())
    exact_frequency = sum(record.frequency for record in exact)
    return Scores(
        **vars(overall),
        by_type={
            label: SpanScores.from_counts(correct=correct[label], predicted=predicted[label], gold=expected[label])
            for label in sorted(predicted | expected)
        },
        queries=len(gold),
        query_accuracy=_ratio(len(exact), len(gold)),
        weighted_query_accuracy=_ratio(exact_frequency, sum(record.frequency for record in gold)),
    )


def agrees(prediction: Iterable[Span], types: Collection[str]) -> bool:
    """Tell whether some span of the prediction for an entry's text has one of the entry's types."""
    return any(span.label in types for span in prediction)


def entry_accuracy(types: Sequence[Collection[str]], predictions: Iterable[Iterable[Span]]) -> float:
    """Return the share of entry texts given a right type."""
    return _ratio(sum(map(agrees, predictions, types)), len(types))


def wilson_interval(right: int, count: int, *, z: float = 1.96) -> tuple[float, float]:
    """Return a proportion's interval, 95% by default (Wilson 1927). Unlike the normal one, it holds near 0 and 1."""
    centre = (right + z * z / 2) / (count + z * z)
    half_width = z * math.sqrt(_ratio(right * (count - right), count) + z * z / 4) / (count + z * z)
    return max(0, centre - half_width), min(1, centre + half_width)
