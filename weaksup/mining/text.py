"""This module mines raw text: it counts phrases, scores them by statistics, then rescores and types them in context."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from weaksup.engine import Engine
from weaksup.errors import WeaksupError
from weaksup.messages import Message
from weaksup.mining import MAX_CANDIDATES, Candidate, Usage, contexts
from weaksup.mining.features import MIN_POSITIVES, ensemble_scores, feature_matrix, unsupervised_scores
from weaksup.mining.sequences import NONE, Sequences
from weaksup.spans import Entry
from weaksup.tokens import fold

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger

Progress = Callable[[str, int, int], None]

# About a tenth of the frequent sequences are good phrases.
SHORTLISTED_SHARE = 0.2
MIN_SHORTLIST = 200
# The transformers' work is bounded, whatever the corpus.
ENCODER_LAYERS = 6
MAX_USAGES_ENCODED = 15_000
MAX_KNOWN_NAMES = 3_000
MAX_PHRASES_TAGGED = 2_000
# A type with fewer names than this in the text is also learned from entries with no context.
MIN_NAMES_PER_TYPE = 20
# What a tagger's certainty adds to a phrase's log-odds, and its weight on the type against the classifier's.
TAGGER_BONUS = 3.0
TAGGER_TYPE_WEIGHT = 2.0


@dataclass(frozen=True)
class Shortlist:
    """A shortlist has a row per phrase: the first `size` are candidates, then come low scorers and known names.

    `names` holds (row, entry) for each row that is a dictionary entry.
    """

    size: int
    usages: list[tuple[Usage, ...]]
    frequencies: np.ndarray
    log_odds: np.ndarray
    is_known: np.ndarray
    is_searched: np.ndarray
    names: list[tuple[int, Entry]]


def mine(
    texts: Mapping[str, int],
    entries: Sequence[Entry],
    *,
    encoder: str,
    searches: Sequence[str] = (),
    model: Engine | None = None,
    barred: Sequence[str] = (),
    limit: int = MAX_CANDIDATES,
    progress: Progress = lambda stage, done, total: None,
) -> list[Candidate]:
    """Return the phrases that are likeliest to be names, best first. `texts` maps each text to its frequency.

    `entries` teach what a name looks like. Neither they nor the `barred` phrases are returned.
    """
    if not entries:
        raise WeaksupError("Mining learns what a name looks like from the dictionary. Load one first.")
    rng = np.random.default_rng(0)
    shortlist = build_shortlist(texts, entries, searches, barred, limit, rng, progress)
    if not shortlist.size:
        return []

    progress(Message("Loading the encoder"), 0, 0)
    from weaksup.taggers.transformer import TransformerTagger  # torch is slow to import

    bare = _bare_entries(entries, Counter(entry.type for _, entry in shortlist.names))
    names = [*shortlist.names, *enumerate(bare, len(shortlist.usages))]
    labels = sorted({entry.type for _, entry in names} | set(model.labels if model else ()))
    tagger = TransformerTagger.create(labels, encoder=encoder, at_most=ENCODER_LAYERS)
    per_row = max(1, MAX_USAGES_ENCODED // len(shortlist.usages))
    usages = [group[:per_row] for group in shortlist.usages] + [(Usage(e.text, 0, len(e.text)),) for e in bare]
    vectors = contexts.phrase_vectors(usages, tagger, partial(progress, Message("Reading phrases in their contexts")))
    progress(Message("Scoring and typing phrases"), 0, 0)
    in_text, size = vectors[: len(shortlist.usages)], shortlist.size
    log_odds = contexts.rescore(shortlist.log_odds, in_text, shortlist.is_known, shortlist.is_searched, rng)[:size]
    type_scores = contexts.type_probabilities(vectors, [(row, entry.type) for row, entry in names], labels)

    if model is None and len(shortlist.names) >= MIN_POSITIVES:
        model = _train_tagger(tagger, shortlist, [entry for _, entry in names], progress)
    if model is not None:
        best = np.argsort(-log_odds)[:MAX_PHRASES_TAGGED]
        stage = partial(progress, Message("Tagging the best phrases"))
        tagged = contexts.span_probabilities([shortlist.usages[row] for row in best], model, labels, stage)
        log_odds[best] += TAGGER_BONUS * tagged.sum(1)
        type_scores[best] += TAGGER_TYPE_WEIGHT * tagged
    return [
        Candidate(
            Counter(usage.phrase for usage in shortlist.usages[row]).most_common(1)[0][0],
            labels[type_scores[row].argmax()],
            float(expit(log_odds[row] - TAGGER_BONUS / 2 * (model is not None))),
            int(shortlist.frequencies[row]),
            shortlist.usages[row],
        )
        for row in np.argsort(-log_odds, kind="stable")
    ]


def build_shortlist(
    texts: Mapping[str, int],
    entries: Sequence[Entry],
    searches: Sequence[str],
    barred: Sequence[str],
    limit: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Shortlist:
    """Choose the candidates by statistics alone. This is the part whose work grows with the corpus."""
    progress(Message("Counting phrases"), 0, 0)
    ngrams = Sequences(texts)
    entry_ids, is_eligible = ngrams.ids_of([entry.text for entry in entries]), ngrams.could_be_names
    is_known = _mask(ngrams, entry_ids) & is_eligible
    is_candidate = is_eligible & ~is_known & ~_mask(ngrams, ngrams.ids_of(barred))

    progress(Message("Scoring phrases by their statistics"), 0, 0)
    scores = np.zeros(len(ngrams))
    if min(is_known.sum(), is_candidate.sum()) >= MIN_POSITIVES:
        features = feature_matrix(ngrams, list({fold(entry.text): None for entry in entries}), is_known)[is_eligible]
        scores[is_eligible] = ensemble_scores(features, is_known[is_eligible], rng)
    elif is_candidate.any():
        scores = unsupervised_scores(ngrams)
    ranked = np.flatnonzero(is_candidate)[np.argsort(-scores[is_candidate], kind="stable")]
    size = min(limit, len(ranked), max(MIN_SHORTLIST, round(SHORTLISTED_SHARE * len(ranked))))
    negatives = rng.permutation(ranked[size:])[: max(MIN_SHORTLIST, size // 20)]
    rows = np.concatenate([ranked[:size], negatives, rng.permutation(np.flatnonzero(is_known))[:MAX_KNOWN_NAMES]])
    row_of = {sequence_id: row for row, sequence_id in enumerate(rows.tolist())}
    return Shortlist(
        size,
        list(map(ngrams.usages, rows)),
        ngrams.frequencies[rows],
        logit(0.005 + 0.99 * scores[rows]),
        is_known[rows],
        _mask(ngrams, ngrams.ids_of(searches))[rows],
        [(row_of[i], entry) for entry, i in zip(entries, entry_ids.tolist(), strict=True) if i in row_of],
    )


def _mask(ngrams: Sequences, ids: np.ndarray) -> np.ndarray:
    return np.bincount(ids[ids != NONE], minlength=len(ngrams)) > 0


def _bare_entries(entries: Iterable[Entry], type_counts: Counter[str]) -> list[Entry]:
    chosen = []
    for entry in entries:
        if type_counts[entry.type] < MIN_NAMES_PER_TYPE:
            type_counts[entry.type] += 1
            chosen.append(entry)
    return chosen


def _train_tagger(tagger: "Tagger", shortlist: Shortlist, names: Sequence[Entry], progress: Progress) -> Engine:
    """Train a tagger where there is none. As in AutoNER (Shang et al. 2018), tokens outside matches are unknown."""
    from weaksup.training.cold_start import train_on_matches
    from weaksup.training.material import Material
    from weaksup.training.trainer import Trainer

    trainer = Trainer(on_step=lambda step: progress(step.stage, step.done, step.total))
    texts = list({usage.text: None for row, _ in shortlist.names for usage in shortlist.usages[row]})
    train_on_matches(tagger, Material([], entries=names, raw=texts), trainer)
    return trainer.fast_copy(tagger, texts)
