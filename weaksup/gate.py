"""This module decides whether a new version should replace the active one. Scores are from 0 to 1.

Dev is small, so a difference counts only as far as it exceeds its standard error, and where dev cannot tell two
versions apart, the way that they were trained decides.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from weaksup.spans import Record, Span

Predictions = Sequence[Sequence[Span]]
Favourite = Literal["new", "active"] | None

# A difference in overall F1 or on unseen entries is clear at this many standard errors.
CLEAR = 2.0
# A smaller loss on a type or on unseen entries never holds a version back.
MIN_LOSS = 0.05
# A type with few spans, or a small loss, needs this many standard errors.
MIN_TYPE_SPANS, BEYOND_DOUBT = 10, 2.5
# A large loss on a common type needs less, since a needless wait costs little and 20 spans can seldom prove more.
COMMON_TYPE_SPANS, LARGE_LOSS = 15, 0.10
# Each common type may be this likely to fail by chance. More than five share five types' allowance between them.
CHANCE_PER_TYPE, TYPES_ALLOWED = 0.1, 5


@dataclass(frozen=True)
class Change:
    """A change holds a score of two versions on `count` spans or entries, and the standard error of the gain."""

    before: float
    after: float
    error: float
    count: int

    @property
    def gain(self) -> float:
        return round(self.after - self.before, 9)

    def is_loss(self, *, errors: float = CLEAR, at_least: float = 0) -> bool:
        """Return whether the score fell by more than so many standard errors, and by `at_least`."""
        return -self.gain > errors * self.error and -self.gain >= at_least


@dataclass(frozen=True)
class Training:
    """A training says whether a version came from the `auto` recipe, and how much gold and weak labels it had."""

    is_auto: bool
    gold: int
    samples: int = 0


@dataclass(frozen=True)
class Comparison:
    """A comparison holds the change in dev F1, and the clear losses by type (the worst first) and on unseen entries."""

    f1: Change
    favourite: Favourite
    type_losses: dict[str, Change]
    unseen_loss: Change | None

    @property
    def is_better(self) -> bool:
        """Return whether the new version is better overall. A favourite wins unless dev says clearly otherwise."""
        if self.favourite == "new":
            return not self.f1.is_loss()
        return self.f1.gain > (CLEAR * self.f1.error if self.favourite == "active" else 0)

    @property
    def passes(self) -> bool:
        return self.is_better and not self.type_losses and self.unseen_loss is None


def compare(
    gold: Sequence[Record],
    active: Predictions,
    new: Predictions,
    *,
    unseen: Change | None = None,
    favourite: Favourite = None,
) -> Comparison:
    """Compare two versions' predictions for the same queries, and their accuracy on unseen entries if it is known."""
    unseen_loss = unseen if unseen and unseen.is_loss(at_least=MIN_LOSS) else None
    return Comparison(f1_change(gold, active, new), favourite, _type_losses(gold, active, new), unseen_loss)


def _type_losses(gold: Sequence[Record], before: Predictions, after: Predictions) -> dict[str, Change]:
    spans = Counter(span.label for record in gold for span in record.spans)
    changes = {label: f1_change(gold, before, after, label=label) for label in spans if spans[label] >= MIN_TYPE_SPANS}
    common = [label for label in spans if spans[label] >= COMMON_TYPE_SPANS]
    errors = NormalDist().inv_cdf(1 - CHANCE_PER_TYPE * TYPES_ALLOWED / max(len(common), TYPES_ALLOWED))
    return {
        label: change
        for label, change in sorted(changes.items(), key=lambda pair: pair[1].gain)
        if change.is_loss(errors=BEYOND_DOUBT, at_least=MIN_LOSS)
        or (label in common and change.is_loss(errors=errors, at_least=LARGE_LOSS))
    }


def favourite_of(*, active: Training, new: Training) -> Favourite:
    """Return the version that is likely to be better before dev is seen, if either is."""
    if new.is_auto and (not active.is_auto or new.gold + new.samples > active.gold + active.samples):
        return "new"
    return "active" if active.is_auto and not new.is_auto and new.gold <= active.gold else None


def f1_change(gold: Sequence[Record], before: Predictions, after: Predictions, *, label: str | None = None) -> Change:
    """Return the change in F1 on one type, or on all. Its error is paired by query, by the delta method."""
    expected = [{span for span in record.spans if label in (None, span.label)} for record in gold]

    def f1_and_influence(predictions: Predictions) -> tuple[float, np.ndarray]:
        found = [{span for span in spans if label in (None, span.label)} for spans in predictions]
        pairs = list(zip(expected, found, strict=True))
        right = np.array([2 * len(wanted & spans) for wanted, spans in pairs])  # (queries,)
        total = np.array([len(wanted) + len(spans) for wanted, spans in pairs])  # (queries,)
        f1 = float(right.sum() / max(total.sum(), 1))
        return f1, (right - f1 * total) / max(total.sum(), 1)

    (f1_before, influence_before), (f1_after, influence_after) = map(f1_and_influence, (before, after))
    error = float(np.linalg.norm(influence_after - influence_before))
    return Change(f1_before, f1_after, error, sum(map(len, expected)))


def accuracy_change(before: float, after: float, *, count: int) -> Change:
    """Return the change in accuracy on `count` entries. Its error is unpaired, which errs on the large side."""
    return Change(before, after, math.sqrt((before * (1 - before) + after * (1 - after)) / count), count)
