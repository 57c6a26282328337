"""A calibration turns a CRF's overconfident probabilities, and what the dictionary says, into honest ones.

`training.calibrating` fits one.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any


class Evidence(IntEnum):
    """This is what the dictionary says of a span with its type."""

    NONE = 0
    EXACT = 1
    NEAR = 2
    # It is a match, but lies inside a longer one.
    INNER = 3


@dataclass(frozen=True)
class Calibration:
    """A span's log-odds are `slope` times the CRF's, plus `biases[label's index][evidence]`.

    The CRF is first flattened by `temperature`: having learned its gold by heart, it gives nearly every span 0 or 1.
    With a `threshold`, the spans are chosen by those odds, among the model's and the dictionary's. Without one, the
    model's own spans stand. `text_weights` go with `text_features`, and give the odds that all of a text is right.
    """

    temperature: float
    slope: float
    biases: Sequence[Sequence[float]]
    text_weights: Sequence[float]
    threshold: float | None = None

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> "Calibration | None":
        return cls(**description["calibration"]) if description.get("calibration") else None

    def of_span(self, label_index: int, evidence: Evidence, probability: float) -> float:
        return sigmoid(self.slope * logit(probability) + self.biases[label_index][evidence])

    def of_text(self, path_probability: float, span_probabilities: Sequence[float]) -> float:
        features = text_features(path_probability, span_probabilities)
        return sigmoid(sum(weight * value for weight, value in zip(self.text_weights, features, strict=True)))


def text_features(path_probability: float, span_probabilities: Sequence[float]) -> tuple[float, float, float]:
    return 1.0, logit(path_probability), math.log(max(1e-4, math.prod(span_probabilities)))


def logit(probability: float) -> float:
    probability = min(max(probability, 1e-4), 1 - 1e-4)
    return math.log(probability / (1 - probability))


def sigmoid(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
