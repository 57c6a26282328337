"""Mining raw text: count, score by statistics, then rescore and type with a transformer."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from weaksup.errors import WeaksupError
from weaksup.messages import Message
from weaksup.mining import MAX_CANDIDATES, Candidate, Usage, contexts
from weaksup.mining.ensemble import ENOUGH_POSITIVES, ensemble_scores
from weaksup.mining.features import features_of, untaught_scores
from weaksup.mining.sequences import NONE, Sequences
from weaksup.spans import Entry
from weaksup.tokens import fold

if TYPE_CHECKING:
    from weaksup.engine import Engine
    from weaksup.taggers.base import Tagger

Progress = Callable[[str, int, int], None]

# About a tenth of the frequent sequences are good phrases.
SHORTLISTED_SHARE = 0.2
MIN_SHORTLIST = 200
# The transformers' work is bounded, whatever the corpus.
ENCODER_LAYERS = 6
USAGES_ENCODED = 15_000
KNOWN_NAMES_READ = 3_000
PHRASES_TAGGED = 2_000
# A type with fewer names than this in the text is also taught by bare entries.
NAMES_PER_TYPE = 20
# What a tagger's certainty adds to a phrase's log-odds, and its weight on the type against the classifier's.
TAGGER_BONUS = 3.0
TAGGER_TYPE_WEIGHT = 2.0


@dataclass(frozen=True)
class Shortlist:
    """A row for each phrase: the first `size` are the candidates, then come poor phrases and known names.

    `names` are the entries that the rows are, each with its row.
    """

    size: int
    usages: list[tuple[Usage, ...]]
    frequencies: np.ndarray
    odds: np.ndarray
    is_known: np.ndarray
    is_searched: np.ndarray
    names: list[tuple[int, Entry]]


def mine(
    texts: Mapping[str, int],
    entries: Sequence[Entry],
    *,
    encoder: str,
    searches: Sequence[str] = (),
    model: "Engine | None" = None,
    barred: Sequence[str] = (),
    limit: int = MAX_CANDIDATES,
    progress: Progress = lambda stage, done, total: None,
) -> list[Candidate]:
    """The phrases of `texts`, each given with how often it was seen, that are likeliest to be names; best first.

    `entries` teach what a name looks like. Neither they nor the `barred` phrases are returned.
    """
    if not entries:
        raise WeaksupError("Mining learns what a name looks like from the dictionary. Load one first.")
    draw = np.random.default_rng(0)
    listed = shortlist(texts, entries, searches, barred, limit, draw, progress)
    if not listed.size:
        return []

    progress(Message("Loading the encoder"), 0, 0)
    from weaksup.taggers.transformer import TransformerTagger  # torch is slow to import

    bare = _bare_entries(entries, Counter(entry.type for _, entry in listed.names))
    names = [*listed.names, *enumerate(bare, len(listed.usages))]
    labels = sorted({entry.type for _, entry in names} | set(model.labels if model else ()))
    tagger = TransformerTagger.create(labels, encoder=encoder, at_most=ENCODER_LAYERS)
    each = max(1, USAGES_ENCODED // len(listed.usages))
    shown = [*(some[:each] for some in listed.usages), *([Usage(entry.text, 0, len(entry.text))] for entry in bare)]
    vectors = contexts.vectors_of(shown, tagger, partial(progress, Message("Reading phrases in their contexts")))
    progress(Message("Scoring and typing phrases"), 0, 0)
    in_text = vectors[: len(listed.usages)]
    odds = contexts.rescored(listed.odds, in_text, listed.is_known, listed.is_searched, draw)[: listed.size]
    chances = contexts.type_chances(vectors, [(row, entry.type) for row, entry in names], labels)

    if model is None and len(listed.names) >= ENOUGH_POSITIVES:
        model = _taught_by_matches(tagger, listed, [entry for _, entry in names], progress)
    if model is not None:
        best = np.argsort(-odds)[:PHRASES_TAGGED]
        stage = partial(progress, Message("Tagging the best phrases"))
        tagged = contexts.model_chances([listed.usages[row] for row in best], model, labels, stage)
        odds[best] += TAGGER_BONUS * tagged.sum(1)
        chances[best] += TAGGER_TYPE_WEIGHT * tagged
    return [
        Candidate(
            Counter(usage.phrase for usage in listed.usages[row]).most_common(1)[0][0],
            labels[chances[row].argmax()],
            float(expit(odds[row] - TAGGER_BONUS / 2 * (model is not None))),
            int(listed.frequencies[row]),
            listed.usages[row],
        )
        for row in np.argsort(-odds, kind="stable")
    ]


def shortlist(
    texts: Mapping[str, int],
    entries: Sequence[Entry],
    searches: Sequence[str],
    barred: Sequence[str],
    limit: int,
    draw: np.random.Generator,
    progress: Progress,
) -> Shortlist:
    """By statistics alone. This is the part whose work grows with the corpus."""
    progress(Message("Counting phrases"), 0, 0)
    found = Sequences(texts)
    entry_numbers, could_be = found.numbers_of([entry.text for entry in entries]), found.could_be_names
    is_known = _among(found, entry_numbers) & could_be
    is_wanted = could_be & ~is_known & ~_among(found, found.numbers_of(barred))

    progress(Message("Scoring phrases by their statistics"), 0, 0)
    scores = np.zeros(len(found))
    if min(is_known.sum(), is_wanted.sum()) >= ENOUGH_POSITIVES:
        features = features_of(found, list({fold(entry.text): None for entry in entries}), is_known)[could_be]
        scores[could_be] = ensemble_scores(features, is_known[could_be], draw)
    elif is_wanted.any():
        scores = untaught_scores(found)
    ranked = np.flatnonzero(is_wanted)[np.argsort(-scores[is_wanted], kind="stable")]
    size = min(limit, len(ranked), max(MIN_SHORTLIST, round(SHORTLISTED_SHARE * len(ranked))))
    poor = draw.permutation(ranked[size:])[: max(MIN_SHORTLIST, size // 20)]
    rows = np.concatenate([ranked[:size], poor, draw.permutation(np.flatnonzero(is_known))[:KNOWN_NAMES_READ]])
    row_of = {number: row for row, number in enumerate(rows.tolist())}
    return Shortlist(
        size,
        list(map(found.usages, rows)),
        found.frequencies[rows],
        logit(0.005 + 0.99 * scores[rows]),
        is_known[rows],
        _among(found, found.numbers_of(searches))[rows],
        [(row_of[at], entry) for entry, at in zip(entries, entry_numbers.tolist(), strict=True) if at in row_of],
    )


def _among(found: Sequences, numbers: np.ndarray) -> np.ndarray:
    return np.bincount(numbers[numbers != NONE], minlength=len(found)) > 0


def _bare_entries(entries: Iterable[Entry], taught: Counter[str]) -> list[Entry]:
    chosen = []
    for entry in entries:
        if taught[entry.type] < NAMES_PER_TYPE:
            taught[entry.type] += 1
            chosen.append(entry)
    return chosen


def _taught_by_matches(tagger: "Tagger", listed: Shortlist, names: Sequence[Entry], progress: Progress) -> "Engine":
    """For want of a trained model: as in AutoNER (Shang et al. 2018), matches supervise and the rest is unknown."""
    from weaksup.training.cold_start import train_on_matches
    from weaksup.training.material import Material
    from weaksup.training.trainer import Trainer

    trainer = Trainer(on_step=lambda step: progress(step.stage, step.done, step.total))
    texts = list({usage.text: None for row, _ in listed.names for usage in listed.usages[row]})
    train_on_matches(tagger, Material([], entries=names, raw=texts), trainer)
    return trainer.fast_copy(tagger, texts)
