"""This module scores phrases from positive examples only (Shang et al. 2018, AutoPhrase)."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from weaksup.threads import core_count
from weaksup.tokenized import FloatArray

ROUNDS = 20
TREES_PER_ROUND = 8
MAX_POSITIVES = 10_000
NEGATIVES_PER_POSITIVE = 4
MIN_POSITIVES = 10


def ensemble_scores(features: FloatArray, is_known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Score each row from 0 to 1. Negatives are sampled from the unknown rows, so some are really names. Each round
    therefore samples anew, and does not vote on the rows that it trained on."""
    known, unknown = np.flatnonzero(is_known), np.flatnonzero(~is_known)
    sums, votes = np.zeros((2, len(features)))
    for _ in range(ROUNDS):
        positives = rng.permutation(known)[: min(MAX_POSITIVES, 2 * len(known) // 3)]
        negatives = rng.permutation(unknown)[: min(NEGATIVES_PER_POSITIVE * len(positives), len(unknown) // 2)]
        rows = np.concatenate([positives, negatives])
        trees = ExtraTreesClassifier(
            TREES_PER_ROUND, max_features=0.3, min_samples_leaf=2, n_jobs=core_count(), random_state=rng.integers(2**31)
        ).fit(features[rows], is_known[rows])
        is_held_out = np.ones(len(features), bool)
        is_held_out[rows] = False
        sums += is_held_out * trees.predict_proba(features)[:, -1]
        votes += is_held_out
    return np.asarray(sums / np.maximum(votes, 1))
