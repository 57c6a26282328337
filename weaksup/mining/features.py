"""This module scores sequences by the features that tell a name. Each family of features yields its columns."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse, special, stats
from sklearn.ensemble import ExtraTreesClassifier

from weaksup.mining.sequences import MAX_LENGTH, Sequences
from weaksup.mining.words import BREAK, Words
from weaksup.threads import core_count
from weaksup.tokenized import FloatArray

Columns = Iterator[np.ndarray]
# Stop words are the corpus's most common words, so that no language needs a list.
STOP_WORDS = 30
ROUNDS = 20
TREES_PER_ROUND = 8
MAX_POSITIVES = 10_000
NEGATIVES_PER_POSITIVE = 4
MIN_POSITIVES = 10


def feature_matrix(ngrams: Sequences, names: Sequence[str], is_known: np.ndarray) -> FloatArray:
    """Return the features, shape (sequences, features). A row does not reveal whether its sequence is a known name."""
    families = [frequency(ngrams), compactness(ngrams), informativeness(ngrams), completeness(ngrams)]
    families += name_overlap(ngrams, names, is_known), neighbour_overlap(ngrams, is_known)
    return np.stack([column.astype(np.float32) for family in families for column in family], axis=1)


def ensemble_scores(features: FloatArray, is_known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Score each row from 0 to 1 by positive examples only (Shang et al. 2018, AutoPhrase). Negatives are unknown
    rows, so some are really names. Each round therefore samples anew, and does not vote on those that it trained on."""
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


def unsupervised_scores(ngrams: Sequences) -> np.ndarray:
    """Score from 0 to 1 where too few names are known to learn from: a name has high PMI and varied neighbours."""
    entropy = np.minimum(_entropy(ngrams.before), _entropy(ngrams.after))
    ranks = stats.rankdata([next(compactness(ngrams)), entropy], axis=1) / len(ngrams)
    return np.asarray(ranks.prod(0))


def frequency(ngrams: Sequences) -> Columns:
    yield ngrams.lengths
    yield np.log(ngrams.counts)
    yield np.log1p(ngrams.frequencies / ngrams.counts)


def compactness(ngrams: Sequences) -> Columns:
    """Yield PMI, t, chi-square and likelihood ratio, at the cut where the two parts are likeliest to meet by chance."""
    total, counts, rows = len(ngrams.words.ids), ngrams.counts.astype(float), np.arange(len(ngrams))
    left, right = np.zeros((2, len(ngrams)))
    for cut in range(MAX_LENGTH - 1):
        parts = counts[ngrams.heads[:, cut]], counts[ngrams.tails[rows, np.maximum(ngrams.lengths - cut - 2, 0)]]
        is_weaker = (cut + 1 < np.maximum(ngrams.lengths, 2)) & (parts[0] * parts[1] > left * right)
        left, right = np.where(is_weaker, parts, (left, right))
    observed = np.maximum([counts, left - counts, right - counts, total - left - right + counts], 0)
    expected = np.stack([first * second / total for first in (left, total - left) for second in (right, total - right)])
    yield np.log(counts / expected[0])
    yield np.arcsinh((counts - expected[0]) / np.sqrt(counts))
    yield np.log1p(((observed - expected) ** 2 / expected).sum(0))
    yield np.arcsinh(2 * special.rel_entr(observed, expected).sum(0))


def informativeness(ngrams: Sequences) -> Columns:
    """Yield IDF, stop word and neighbour entropy features. A word's entropy stands in for its part of speech."""
    idf = np.log(len(ngrams.words.texts) / ngrams.text_counts)
    is_stop = np.zeros(len(ngrams))
    is_stop[np.argsort(-ngrams.text_counts * (ngrams.lengths == 1))[:STOP_WORDS]] = 1
    entropy = _entropy(ngrams.before) + _entropy(ngrams.after)
    for per_word in (idf, is_stop, entropy):
        yield from _over_words(ngrams, per_word)
    yield ngrams.counts / ngrams.text_counts


def completeness(ngrams: Sequences) -> Columns:
    """Compare each sequence with those that are one word shorter, and those that are one word longer."""
    for chains, neighbours in ((ngrams.heads, ngrams.after), (ngrams.tails, ngrams.before)):
        yield ngrams.counts / ngrams.counts[_one_shorter(ngrams, chains)]
        yield _entropy(neighbours)[_one_shorter(ngrams, chains)]
        yield neighbours[:, BREAK + 1 :].max(axis=1).toarray() / ngrams.counts
        yield neighbours[:, BREAK].toarray() / ngrams.counts
        yield _entropy(neighbours)


def name_overlap(ngrams: Sequences, names: Sequence[str], is_known: np.ndarray) -> Columns:
    """Count the other names that begin as a sequence does, end as it does, and contain its words."""
    name_words = Words(names, ngrams.vocabulary)
    begins, ends, contains = np.zeros((3, len(ngrams)))
    for length, (positions, ids) in enumerate(ngrams.find_in(name_words), 1):
        begins += np.bincount(ids, name_words.ids[positions - 1] == BREAK, len(ngrams))
        ends += np.bincount(ids, name_words.ids[positions + length] == BREAK, len(ngrams))
        contains += np.bincount(np.unique(ids << 32 | name_words.rows[positions]) >> 32, minlength=len(ngrams))
    for chains, at_edge in ((ngrams.heads, begins), (ngrams.tails, ends)):
        for part in (chains[:, 0], chains[:, 1], chains[:, -1]):
            others = np.maximum(at_edge[part] - is_known, 0)
            yield np.log1p(others)
            yield (others + 0.1) / (np.maximum(contains[part] - is_known, others) + 1)
            yield np.log((others + 0.1) / ngrams.counts[part])
        yield is_known[_one_shorter(ngrams, chains)] & (ngrams.lengths > 1)
        yield (is_known[chains] * np.arange(1, MAX_LENGTH + 1) * (chains != chains[:, -1:])).max(1)
    words = _words_of(ngrams)
    shared = np.log((np.maximum(contains[words] - is_known[:, None], 0) + 0.1) / ngrams.counts[words])
    yield shared.min(1)
    yield shared.mean(1, where=np.arange(MAX_LENGTH) < ngrams.lengths[:, None])


def neighbour_overlap(ngrams: Sequences, is_known: np.ndarray) -> Columns:
    """Measure how often the other sequences with the same neighbours are known names."""
    for neighbours in (ngrams.before, ngrams.after):
        cells = neighbours.tocoo()
        shares = cells.data / ngrams.counts[cells.row]
        known = shares * is_known[cells.row]
        by_names, by_all = (np.bincount(cells.col, weights)[cells.col] - weights for weights in (known, shares))
        prior = (is_known.sum() + 1) / (len(ngrams) + 1)
        yield np.bincount(cells.row, shares * np.log((by_names + 10 * prior) / (by_all + 10)), len(ngrams))


def _entropy(neighbours: sparse.csr_array) -> np.ndarray:
    """Return the entropy of each row's neighbours. Each break counts as a different neighbour."""
    words, totals = neighbours[:, BREAK + 1 :], neighbours.sum(axis=1)
    words.data = special.xlogy(words.data, words.data)
    return np.asarray(np.log(totals) - words.sum(axis=1) / totals)


def _one_shorter(ngrams: Sequences, chains: np.ndarray) -> np.ndarray:
    return np.asarray(chains[np.arange(len(ngrams)), np.maximum(ngrams.lengths - 2, 0)])


def _words_of(ngrams: Sequences) -> np.ndarray:
    """Return each word's own sequence id, padded by repeating the last; shape (sequences, MAX_LENGTH)."""
    return np.asarray(ngrams.tails[ngrams.heads, 0])


def _over_words(ngrams: Sequences, values: np.ndarray) -> Columns:
    per_position = values[_words_of(ngrams)]
    yield per_position[:, 0]
    yield per_position[:, -1]
    yield per_position.mean(1, where=np.arange(MAX_LENGTH) < ngrams.lengths[:, None])
