"""What a transformer makes of phrases where they are used: how like a name each is, and of which type."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from weaksup.mining import Usage
from weaksup.spans import Span
from weaksup.tokenized import FloatArray, Tokenized, to_offsets

if TYPE_CHECKING:
    from weaksup.engine import Engine
    from weaksup.taggers.neural import NeuralTagger

Usages = Sequence[Sequence[Usage]]
Progress = Callable[[int, int], None]

CONTEXT_TOKENS = 4
PHRASES_PER_BLOCK = 1_000
ROUNDS = 2
FOLDS = 4
POSITIVE_POOL = 0.15
NEGATIVE_POOL = 0.7
# Of the scorer's log-odds, against the ensemble's.
SCORER_WEIGHT = 0.4
# The longer the vectors, the less a classifier's penalty binds. Its own setting has no one name in all scikit-learns.
LENGTH = 3**0.5
TYPE_STRETCH = 10**0.5


def vectors_of(phrases: Usages, encoder: "NeuralTagger", progress: Progress) -> FloatArray:
    """The states of each phrase's first and last token, averaged over its usages."""
    blocks = []
    for block in _blocks(phrases, progress):
        words: list[str] = []
        lengths, edge_tokens = [], []
        for before, phrase, after in _words_around([usage for usages in block for usage in usages]):
            first = len(words) + len(before[-CONTEXT_TOKENS:])
            window = [*before[-CONTEXT_TOKENS:], *phrase, *after[:CONTEXT_TOKENS]]
            edge_tokens.append((first, first + len(phrase) - 1))
            lengths.append(len(window))
            words += window
        states = encoder.token_vectors(words, to_offsets(lengths))[np.array(edge_tokens)]
        blocks.append(_means(states.reshape(len(states), -1), block))
    vectors: FloatArray = StandardScaler(copy=False).fit_transform(np.concatenate(blocks))
    return vectors * np.float32(LENGTH / vectors.shape[1] ** 0.5)


def rescored(
    odds: np.ndarray, vectors: FloatArray, is_known: np.ndarray, is_searched: np.ndarray, draw: np.random.Generator
) -> np.ndarray:
    """New log-odds. The scorer learns the known names and the high phrases that people searched for, against the low
    ones that nobody did. Its scores refresh the pools for the next round. No phrase is scored by its own lesson."""
    folds, blended = draw.permutation(len(odds)) % FOLDS, odds
    for _ in range(ROUNDS):
        ranks = rankdata(-blended) / len(odds)
        is_positive = is_known | (is_searched & (ranks < POSITIVE_POOL))
        is_pooled = is_positive | (~is_searched & (ranks > 1 - NEGATIVE_POOL))
        own = np.zeros(len(odds))
        for fold in range(FOLDS):
            rows = is_pooled & (folds != fold)
            if len(set(is_positive[rows])) < 2:
                return blended
            scorer = LogisticRegression(class_weight="balanced").fit(vectors[rows], is_positive[rows])
            own[folds == fold] = scorer.decision_function(vectors[folds == fold])
        blended = odds + SCORER_WEIGHT * own
    return blended


def type_chances(vectors: FloatArray, taught: Sequence[tuple[int, str]], labels: Sequence[str]) -> np.ndarray:
    """Shape (phrases, labels). Known names in their contexts supervise the types, and other phrases have no say."""
    chances = np.zeros((len(vectors), len(labels)))
    column_of = {label: column for column, label in enumerate(labels)}
    rows, columns = [row for row, _ in taught], [column_of[label] for _, label in taught]
    if len(set(columns)) < 2:
        chances[:, columns] = 1
    else:
        classifier = LogisticRegression(max_iter=300).fit(TYPE_STRETCH * vectors[rows], columns)
        chances[:, classifier.classes_] = classifier.predict_proba(TYPE_STRETCH * vectors)
    return chances


def model_chances(phrases: Usages, model: "Engine", labels: Sequence[str], progress: Progress) -> np.ndarray:
    """Shape (phrases, labels): a trained tagger's probability of exactly that span and type, averaged over usages."""
    blocks = []
    for block in _blocks(phrases, progress):
        usages = [usage for some in block for usage in some]
        asked = ([Span(usage.start, usage.end, label) for label in labels] for usage in usages)
        chances = [
            row
            for batch in model.tag_batches([usage.text for usage in usages])
            for row in batch.probabilities(list(islice(asked, len(batch.text.texts))))[1]
        ]
        blocks.append(_means(np.nan_to_num(np.array(chances, float)), block))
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


def _means(rows: np.ndarray, phrases: Usages) -> np.ndarray:
    offsets = to_offsets([len(usages) for usages in phrases])
    return np.asarray(np.add.reduceat(rows, offsets[:-1]) / np.diff(offsets)[:, None].astype(rows.dtype))
