"""This module corrects a model's predictions on dictionary entries by probability ratio.

The dictionary is trusted over the model, so some span of the prediction should have the entry's
type. Where none has, the best correction is the one that the model finds least surprising.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from weaksup.errors import WeaksupError
from weaksup.metrics import agrees
from weaksup.spans import Span, overlay

if TYPE_CHECKING:
    from weaksup.engine import Engine, TaggedBatch

Strategy = Literal["closest", "partial", "whole"]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)
MAX_RIVALS = 5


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
    engine: "Engine", entries: Mapping[str, Collection[str]], *, strategy: Strategy = "closest"
) -> list[Correction]:
    """Return corrections, in order, for the `entries` (text to types) whose prediction disagrees with their types."""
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
    for batch in engine.tag_batches(list(entries)):
        corrections += _corrections(batch, [entries[text] for text in batch.text.texts], strategy)
    return corrections


def _corrections(batch: "TaggedBatch", types: Sequence[Collection[str]], strategy: Strategy) -> Iterator[Correction]:
    text, known = batch.text, set(batch.labels)
    ranges_by_row = {
        row: candidate_ranges(text.texts[row], prediction, strategy)
        for row, prediction in enumerate(batch.predictions)
        if not agrees(prediction, types[row]) and text.texts[row].strip()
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
        best = sorted(ratios, key=lambda pair: -pair[0])[: 1 + MAX_RIVALS]
        chosen, *rivals = (
            *(Proposal(tuple(overlay(prediction, [span])), span.label, log_ratio) for log_ratio, span in best),
            *(Proposal((Span(*whole, label),), label, None) for label in sorted(types[row]) if label not in known),
        )
        yield Correction(text.texts[row], prediction, chosen, tuple(rivals))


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
