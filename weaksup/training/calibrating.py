"""Learning how far to trust each type's dictionary from the gold, and fitting a model's `Calibration` on dev."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from weaksup.calibration import Calibration, Evidence, logit, text_features
from weaksup.dictionary.evidence import SpanOption, evidence_of, likeliest, span_options
from weaksup.dictionary.matching import Dictionary
from weaksup.engine import Engine, TaggedBatch
from weaksup.metrics import score
from weaksup.spans import Record
from weaksup.tokens import tokenize

# How often each kind of match is presumed right, with the weight of so many matches in the gold.
PRIOR_PRECISION = {Evidence.EXACT: 0.5, Evidence.NEAR: 0.3, Evidence.INNER: 0.1}
PRIOR_MATCHES = 3
# A hundred dev queries are few, so the weights start from those that suit most tasks, and stay there with no dev.
# After the slope, they are a bias for each kind of evidence, and then the weight of the type's trust in each kind.
PRIOR_SLOPE = 0.35
PRIOR_WEIGHTS = (-0.2, 0.3, 0.2, -0.7, 0.7, 0.4, 0.0, 0.0)
PRIOR_BARE_WEIGHTS = (-0.2, 0, 0, 0, 0, 0, 0, 0)
PRIOR_TEXT_WEIGHTS = (0.2, 0.6, 0.8)
PRIOR_STRENGTH = 5.0
# Dev chooses one. The more types there are, the sooner flattening drowns the likely spans in the unlikely.
TEMPERATURES = (1.5, 2.0, 3.0)
# A span raises the expected F1 if its probability is over half of that F1 (Lipton et al. 2014).
USUAL_F1 = 0.7


class DictionaryTrust:
    """This measures, for each type, how precise its matches are in the gold and how many of its spans they miss."""

    def __init__(self, dictionary: Dictionary, gold: Sequence[Record]) -> None:
        self.dictionary = dictionary
        self._matched, self._right = Counter[tuple[str, Evidence]](), Counter[tuple[str, Evidence]]()
        for record in gold:
            tokens = tokenize(record.text)
            evidence = evidence_of(tokens, dictionary.matches(tokens, near=True))
            if not record.unknown:
                self._matched.update((span.label, kind) for span, kind in evidence.items())
                self._right.update((span.label, evidence.get(span, Evidence.NONE)) for span in record.spans)

    def precision(self, label: str, kind: Evidence = Evidence.EXACT) -> float:
        right = self._right[label, kind] + PRIOR_MATCHES * PRIOR_PRECISION[kind]
        return right / (self._matched[label, kind] + PRIOR_MATCHES)

    def log_odds(self, label: str, kind: Evidence) -> float:
        """Return what this evidence is worth. No match counts against a span as far as the type's list is complete."""
        if kind != Evidence.NONE:
            return logit(self.precision(label, kind))
        return math.log(
            (self._right[label, kind] + 1) / (sum(self._right[label, any_kind] for any_kind in Evidence) + 2)
        )


def calibrate(engine: Engine, dev: Sequence[Record], trust: DictionaryTrust | None = None) -> None:
    """Fit the engine's calibration. Given `trust`, it will from then on weigh the dictionary's matches."""

    def features(label: str, kind: Evidence, log_odds: float = 0) -> np.ndarray:
        row = np.zeros(1 + len(PRIOR_WEIGHTS))
        row[[0, 1 + kind, 1 + len(Evidence) + kind]] = log_odds, 1, trust.log_odds(label, kind) if trust else 0
        return row

    def with_weights(temperature: float, weights: np.ndarray) -> Calibration:
        biases = [[float(features(label, kind) @ weights) for kind in Evidence] for label in engine.labels]
        return Calibration(temperature, float(weights[0]), biases, PRIOR_TEXT_WEIGHTS, USUAL_F1 / 2 if trust else None)

    def prior_at(temperature: float) -> np.ndarray:
        return np.array([PRIOR_SLOPE * temperature, *(PRIOR_WEIGHTS if trust else PRIOR_BARE_WEIGHTS)])

    def fit_at(temperature: float) -> tuple[float, Calibration]:
        rows = [
            (features(span.label, kind, logit(probability)), span in record.spans)
            for record, (_, options) in zip(dev, _options(batches, temperature), strict=True)
            for span, kind, probability in options
            if probability is not None
        ]
        loss, weights = _fit(rows, prior_at(temperature))
        return loss, with_weights(temperature, weights)

    # The prior comes first, since it tells the engine whether to look for near matches.
    engine.calibration = with_weights(TEMPERATURES[0], prior_at(TEMPERATURES[0]))
    if dev:
        batches = list(engine.tag_batches([record.text for record in dev], trust.dictionary if trust else None))
        _, calibration = min(map(fit_at, TEMPERATURES), key=itemgetter(0))
        engine.calibration = _fit_to_whole_texts(calibration, batches, dev)


def _options(batches: Sequence[TaggedBatch], temperature: float) -> list[tuple[float, list[SpanOption]]]:
    return [text for batch in batches for text in span_options(batch, temperature)]


def _fit_to_whole_texts(calibration: Calibration, batches: Sequence[TaggedBatch], dev: Sequence[Record]) -> Calibration:
    """Set the threshold, if there is one, and the weights of a whole text's confidence."""
    texts, labels = _options(batches, calibration.temperature), batches[0].labels
    if calibration.threshold is not None:
        f1 = score(dev, [likeliest(options, labels, calibration) for _, options in texts]).f1
        calibration = replace(calibration, threshold=f1 / 2)
    rows = []
    for record, (whole, options) in zip(dev, texts, strict=True):
        spans = likeliest(options, labels, calibration)
        rows.append((text_features(whole, list(spans.values())), spans.keys() == set(record.spans)))
    return replace(calibration, text_weights=_fit(rows, np.array(PRIOR_TEXT_WEIGHTS))[1].tolist())


def _fit(rows: Sequence[tuple[Any, bool]], prior: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the loss and weights of a logistic regression that is drawn towards `prior`, as scikit-learn's is not."""
    inputs, targets = (
        np.reshape([row for row, _ in rows], (-1, len(prior))),
        np.array([right for _, right in rows], float),
    )

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, distance = inputs @ weights, weights - prior
        value = (np.logaddexp(0, log_odds) - targets * log_odds).sum() + PRIOR_STRENGTH / 2 * distance @ distance
        return value, inputs.T @ (expit(log_odds) - targets) + PRIOR_STRENGTH * distance

    result = minimize(loss, prior, jac=True)
    return result.fun, result.x
