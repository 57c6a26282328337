"""This module corrects a model's predictions on dictionary entries by probability ratio.

The dictionary is trusted over the model. The best correction is the one that the model finds least surprising,
weighed by how often entries of its type turn out to be one whole span.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from weaksup.errors import WeaksupError
from weaksup.spans import Record, Span, overlay

if TYPE_CHECKING:
    from weaksup.engine import Engine, TaggedBatch

Strategy = Literal["closest", "partial", "whole"]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)
MAX_RIVALS = 5
# Entries are presumed whole, with the weight of this many examples.
PRIOR_WHOLE_SHARE = 0.99
PRIOR_EXAMPLES = 10
# The model has seen few bare names and is far too sure of itself, so its ratio is flattened by this.
RATIO_TEMPERATURE = 10


class Proposal(NamedTuple):
    """`log_ratio` is log P(candidate) - log P(prediction), or None for a type that the model does not know."""

    spans: tuple[Span, ...]
    type: str
    log_ratio: float | None


class Correction(NamedTuple):
    text: str
    prediction: tuple[Span, ...]
    chosen: Proposal
    rivals: tuple[Proposal, ...]

    @property
    def replaced_label(self) -> str | None:
        """Return the label of the longest predicted span that the chosen correction removes."""
        removed = [span for span in self.prediction if span not in self.chosen.spans]
        return max(removed, key=lambda span: span.end - span.start).label if removed else None


def correct(
    engine: "Engine",
    entries: Mapping[str, Collection[str]],
    *,
    strategy: Strategy = "closest",
    whole_shares: Mapping[str, float] | None = None,
) -> list[Correction]:
    """Return corrections, in order, for the `entries` (text to types) whose prediction disagrees with their types.

    `whole_shares` gives, by type, the share of entries that are one span; `whole_shares_from` estimates it.
    """
    if strategy not in STRATEGIES:
        raise WeaksupError(
            "There is no strategy {strategy!r}; choose from {choices}.",
            strategy=strategy,
            choices=", ".join(STRATEGIES),
        )
    from weaksup.inference.path_scorer import (
        PathScorer,  # here, so that commands which only name a strategy need no numba
    )

    if not isinstance(engine, PathScorer):
        raise WeaksupError("This tagger cannot score alternative labels, so it cannot correct a prediction.")
    corrections: list[Correction] = []
    shares = defaultdict(lambda: PRIOR_WHOLE_SHARE, whole_shares or {})
    for batch in engine.tag_batches(list(entries)):
        corrections += _corrections(batch, [entries[text] for text in batch.text.texts], strategy, shares)
    return corrections


def _corrections(
    batch: "TaggedBatch", types: Sequence[Collection[str]], strategy: Strategy, shares: Mapping[str, float]
) -> Iterator[Correction]:
    text, known = batch.text, set(batch.labels)
    ranges_by_row = {
        row: candidate_ranges(text.texts[row], prediction, strategy)
        for row, prediction in enumerate(batch.predictions)
        if text.texts[row].strip() and not _agrees(text.texts[row], prediction, types[row], strategy, shares)
    }
    candidates = [
        (row, Span(start, end, label))
        for row, ranges in ranges_by_row.items()
        for label in sorted(types[row])
        if label in known
        for start, end in ranges
    ]
    scored: dict[int, list[tuple[float, Span]]] = {row: [] for row in ranges_by_row}
    for (row, span), log_ratio in zip(candidates, batch.log_ratios(candidates), strict=True):
        scored[row].append((log_ratio, span))
    for row, ratios in scored.items():
        prediction, whole = batch.predictions[row], _trimmed(text.texts[row], 0, len(text.texts[row]))
        best = sorted(ratios, key=lambda pair: -_merit(pair[0], pair[1], whole, shares))[: 1 + MAX_RIVALS]
        chosen, *rivals = (
            *(Proposal(tuple(overlay(prediction, [span])), span.label, log_ratio) for log_ratio, span in best),
            *(Proposal((Span(*whole, label),), label, None) for label in sorted(types[row]) if label not in known),
        )
        yield Correction(text.texts[row], prediction, chosen, tuple(rivals))


def _agrees(
    text: str, prediction: Sequence[Span], types: Collection[str], strategy: Strategy, shares: Mapping[str, float]
) -> bool:
    """Tell whether a span has one of the types. For a type whose entries are whole, it must be the whole text."""
    return any(
        span[:2] == _trimmed(text, 0, len(text))
        or strategy == "partial"
        or (strategy == "closest" and shares[span.label] < 0.5)
        for span in prediction
        if span.label in types
    )


def _merit(log_ratio: float, span: Span, whole: tuple[int, int], shares: Mapping[str, float]) -> float:
    share = shares[span.label] if span[:2] == whole else 1 - shares[span.label]
    return log_ratio / RATIO_TEMPERATURE + math.log(max(share, 1e-9))


def whole_shares_from(gold: Iterable[tuple[str, bool]], decisions: Iterable[tuple[str, bool]] = ()) -> dict[str, float]:
    """Estimate each type's share of whole entries from (type, is whole) examples: the gold's, and then reviewers'.

    The gold shows entries inside queries, while a decision is about a bare entry, so decisions soon outweigh it.
    """
    shares: dict[str, float] = {}
    for examples in (gold, decisions):
        counts = Counter(examples)
        for label in {label for label, _ in counts}:
            whole = counts[label, True] + PRIOR_EXAMPLES * shares.get(label, PRIOR_WHOLE_SHARE)
            shares[label] = whole / (counts[label, True] + counts[label, False] + PRIOR_EXAMPLES)
    return shares


def wholeness(record: Record, start: int, end: int, types: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Yield (type, is whole) for an entry that lies at this range of a labelled text.

    It says nothing where the entry cuts a span, or no span in it has its type: those words then mean something else.
    """
    touched = [span for span in record.spans if span.start < end and span.end > start]
    if all(start <= span.start and span.end <= end for span in touched):
        for label in {span.label for span in touched}.intersection(types):
            yield label, touched[0][:2] == (start, end)


def candidate_ranges(text: str, prediction: Sequence[Span], strategy: Strategy) -> list[tuple[int, int]]:
    """Return each distinct range that the strategy can give the entry's type: the whole text, and the terms.

    A term is a predicted span, or a run of tokens tagged as outside.
    """
    ranges = [] if strategy == "partial" else [(0, len(text))]
    if strategy != "whole":
        ranges += pairwise([0, *(edge for span in prediction for edge in span[:2]), len(text)])
    return list(dict.fromkeys(_trimmed(text, start, end) for start, end in ranges if text[start:end].strip()))


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    return end - len(text[start:end].lstrip()), start + len(text[start:end].rstrip())
