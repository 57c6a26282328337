"""Scoring phrases with only positive examples (Shang et al. 2018, AutoPhrase)."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from weaksup.threads import core_count
from weaksup.tokenized import FloatArray

ROUNDS = 20
TREES_PER_ROUND = 8
MOST_POSITIVES = 10_000
NEGATIVES_PER_POSITIVE = 4
ENOUGH_POSITIVES = 10


def ensemble_scores(features: FloatArray, is_known: np.ndarray, draw: np.random.Generator) -> np.ndarray:
    """From 0 to 1. Negatives are drawn from the unknown rows, so some are names: each round draws anew, and
    has no say on the rows that it drew."""
    known, unknown = np.flatnonzero(is_known), np.flatnonzero(~is_known)
    sums, votes = np.zeros((2, len(features)))
    for _ in range(ROUNDS):
        positives = draw.permutation(known)[: min(MOST_POSITIVES, 2 * len(known) // 3)]
        negatives = draw.permutation(unknown)[: min(NEGATIVES_PER_POSITIVE * len(positives), len(unknown) // 2)]
        rows = np.concatenate([positives, negatives])
        trees = ExtraTreesClassifier(
            TREES_PER_ROUND,
            max_features=0.3,
            min_samples_leaf=2,
            n_jobs=core_count(),
            random_state=draw.integers(2**31),
        ).fit(features[rows], is_known[rows])
        has_say = np.ones(len(features), bool)
        has_say[rows] = False
        sums += has_say * trees.predict_proba(features)[:, -1]
        votes += has_say
    return np.asarray(sums / np.maximum(votes, 1))
