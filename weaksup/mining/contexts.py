"""This module uses a transformer on phrases in context, to score how likely each is to be a name and of which type."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from weaksup.engine import Engine
from weaksup.mining import Usage
from weaksup.spans import Span
from weaksup.tokenized import FloatArray, Tokenized, to_offsets

if TYPE_CHECKING:
    from weaksup.taggers.neural import NeuralTagger

Usages = Sequence[Sequence[Usage]]
Progress = Callable[[int, int], None]

CONTEXT_TOKENS = 4
PHRASES_PER_BLOCK = 1_000
ROUNDS = 2
FOLDS = 4
POSITIVE_POOL = 0.15
NEGATIVE_POOL = 0.7
# The weight of the scorer's log-odds, relative to the ensemble's.
SCORER_WEIGHT = 0.4
# Longer vectors weaken a classifier's regularisation, whose own parameter is named differently across scikit-learns.
VECTOR_NORM = 3**0.5
TYPE_VECTOR_SCALE = 10**0.5


def phrase_vectors(phrases: Usages, encoder: "NeuralTagger", progress: Progress) -> FloatArray:
    """Return the hidden states of each phrase's first and last token, averaged over its usages."""
    blocks = []
    for block in _blocks(phrases, progress):
        words: list[str] = []
        lengths, end_tokens = [], []
        for before, phrase, after in _words_around([usage for usages in block for usage in usages]):
            first = len(words) + len(before[-CONTEXT_TOKENS:])
            window = [*before[-CONTEXT_TOKENS:], *phrase, *after[:CONTEXT_TOKENS]]
            end_tokens.append((first, first + len(phrase) - 1))
            lengths.append(len(window))
            words += window
        states = encoder.token_vectors(words, to_offsets(lengths))[np.array(end_tokens)]
        blocks.append(_mean_per_phrase(states.reshape(len(states), -1), block))
    vectors: FloatArray = StandardScaler(copy=False).fit_transform(np.concatenate(blocks))
    return vectors * np.float32(VECTOR_NORM / vectors.shape[1] ** 0.5)


def rescore(
    log_odds: np.ndarray, vectors: FloatArray, is_known: np.ndarray, is_searched: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return new log-odds, each from a classifier of other folds. It learns known names and high-ranked phrases that
    were searched for, against low-ranked ones that were not. Its scores refresh these pools for the next round."""
    folds, blended = rng.permutation(len(log_odds)) % FOLDS, log_odds
    for _ in range(ROUNDS):
        ranks = rankdata(-blended) / len(log_odds)
        is_positive = is_known | (is_searched & (ranks < POSITIVE_POOL))
        is_pooled = is_positive | (~is_searched & (ranks > 1 - NEGATIVE_POOL))
        fold_odds = np.zeros(len(log_odds))
        for fold in range(FOLDS):
            rows = is_pooled & (folds != fold)
            if len(set(is_positive[rows])) < 2:
                return blended
            scorer = LogisticRegression(class_weight="balanced").fit(vectors[rows], is_positive[rows])
            fold_odds[folds == fold] = scorer.decision_function(vectors[folds == fold])
        blended = log_odds + SCORER_WEIGHT * fold_odds
    return blended


def type_probabilities(vectors: FloatArray, examples: Sequence[tuple[int, str]], labels: Sequence[str]) -> np.ndarray:
    """Return type probabilities, shape (phrases, labels), from a classifier trained only on the known names."""
    probabilities = np.zeros((len(vectors), len(labels)))
    column_of = {label: column for column, label in enumerate(labels)}
    rows, columns = [row for row, _ in examples], [column_of[label] for _, label in examples]
    if len(set(columns)) < 2:
        probabilities[:, columns] = 1
    else:
        classifier = LogisticRegression(max_iter=300).fit(TYPE_VECTOR_SCALE * vectors[rows], columns)
        probabilities[:, classifier.classes_] = classifier.predict_proba(TYPE_VECTOR_SCALE * vectors)
    return probabilities


def span_probabilities(phrases: Usages, model: Engine, labels: Sequence[str], progress: Progress) -> np.ndarray:
    """Return a tagger's probability of exactly that span and type, averaged over usages; shape (phrases, labels)."""
    blocks = []
    for block in _blocks(phrases, progress):
        usages = [usage for group in block for usage in group]
        spans = ([Span(usage.start, usage.end, label) for label in labels] for usage in usages)
        probabilities = [
            row
            for batch in model.tag_batches([usage.text for usage in usages])
            for row in batch.probabilities(list(islice(spans, len(batch.text.texts))))[1]
        ]
        blocks.append(_mean_per_phrase(np.nan_to_num(np.array(probabilities, float)), block))
    return np.concatenate(blocks)


def _blocks(phrases: Usages, progress: Progress) -> Iterator[Usages]:
    for first in range(0, len(phrases), PHRASES_PER_BLOCK):
        progress(first, len(phrases))
        yield phrases[first : first + PHRASES_PER_BLOCK]


def _words_around(usages: Sequence[Usage]) -> Iterator[list[list[str]]]:
    text = Tokenized([part for text, start, end in usages for part in (text[:start], text[start:end], text[end:])])
    offsets = text.offsets.tolist()
    for first in range(0, 3 * len(usages), 3):
        yield [text.words[offsets[part] : offsets[part + 1]] for part in range(first, first + 3)]


def _mean_per_phrase(rows: np.ndarray, phrases: Usages) -> np.ndarray:
    offsets = to_offsets([len(usages) for usages in phrases])
    return np.asarray(np.add.reduceat(rows, offsets[:-1]) / np.diff(offsets)[:, None].astype(rows.dtype))
