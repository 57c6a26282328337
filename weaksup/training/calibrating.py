"""Learning how far to trust each type's dictionary from the gold, and fitting a model's `Calibration` on dev."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from weaksup.calibration import Calibration, Evidence, logit, sigmoid, text_features
from weaksup.dictionary.evidence import evidence_of, likeliest, span_options
from weaksup.dictionary.matching import Dictionary
from weaksup.engine import Engine
from weaksup.metrics import score
from weaksup.spans import Record
from weaksup.tokens import tokenize

# How often each kind of match is presumed right, with the weight of so many matches in the gold.
PRIOR_PRECISION = {Evidence.EXACT: 0.5, Evidence.NEAR: 0.3, Evidence.INNER: 0.1}
PRIOR_MATCHES = 3
# A hundred dev queries are few, so the weights start from those that suit most tasks, and stay there with no dev.
# They are the CRF's log-odds, then a bias for each kind of evidence, then the type's trust in each kind.
PRIOR_WEIGHTS = (0.7, -0.2, 0.3, 0.2, -0.7, 0.7, 0.4, 0.0, 0.0)
PRIOR_BARE_WEIGHTS = (0.7, -0.2, 0, 0, 0, 0, 0, 0, 0)
PRIOR_TEXT_WEIGHTS = (0.7, 0.2, 0.9)
PRIOR_STRENGTH = 5.0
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
        row = np.zeros(len(PRIOR_WEIGHTS))
        row[[0, 1 + kind, 1 + len(Evidence) + kind]] = log_odds, 1, trust.log_odds(label, kind) if trust else 0
        return row

    def with_weights(weights: np.ndarray) -> Calibration:
        biases = [[float(features(label, kind) @ weights) for kind in Evidence] for label in engine.labels]
        return Calibration(float(weights[0]), biases, PRIOR_TEXT_WEIGHTS, USUAL_F1 / 2 if trust else None)

    prior = np.array(PRIOR_WEIGHTS if trust else PRIOR_BARE_WEIGHTS)
    engine.calibration = with_weights(prior)  # first, since it tells the engine to look for near matches
    if not dev:
        return
    batches = list(engine.tag_batches([record.text for record in dev], trust.dictionary if trust else None))
    texts = [text for batch in batches for text in span_options(batch)]
    rows = [
        (index, span, features(span.label, kind, logit(probability)))
        for index, (_, options) in enumerate(texts)
        for span, kind, probability in options
        if probability is not None
    ]
    weights = _fit([row for *_, row in rows], [span in dev[index].spans for index, span, _ in rows], prior)
    calibration, scored = with_weights(weights), [list[tuple]() for _ in dev]
    for index, span, row in rows:
        scored[index].append((sigmoid(row @ weights), span))
    if trust:
        f1 = score(dev, [likeliest(options, 0.2) for options in scored]).f1
        calibration = replace(calibration, threshold=f1 / 2)
    chosen = [likeliest(options, calibration.threshold or 0) for options in scored]
    text_weights = _fit(
        [text_features(whole, list(spans.values())) for (whole, _), spans in zip(texts, chosen, strict=True)],
        [spans.keys() == set(record.spans) for spans, record in zip(chosen, dev, strict=True)],
        np.array(PRIOR_TEXT_WEIGHTS),
    )
    engine.calibration = replace(calibration, text_weights=text_weights.tolist())


def _fit(features: Sequence, is_right: Sequence[bool], prior: np.ndarray) -> np.ndarray:
    """Fit a logistic regression whose weights are drawn towards `prior`, which scikit-learn's cannot be."""
    inputs, targets = np.reshape(features, (-1, len(prior))), np.array(is_right, float)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, distance = inputs @ weights, weights - prior
        value = (np.logaddexp(0, log_odds) - targets * log_odds).sum() + PRIOR_STRENGTH / 2 * distance @ distance
        return value, inputs.T @ (expit(log_odds) - targets) + PRIOR_STRENGTH * distance

    return np.asarray(minimize(loss, prior, jac=True).x)
