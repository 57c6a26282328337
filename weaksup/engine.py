"""An engine is anything that turns texts into spans. `inference.path_scorer` extends it with probabilities."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Protocol

from weaksup.calibration import Calibration
from weaksup.spans import Span
from weaksup.threads import map_with_prefetch
from weaksup.tokenized import Tokenized
from weaksup.tokens import Match

# Enough for texts of one length to fill an encoder's batches, and little enough to keep memory flat.
CHARACTERS_PER_BATCH = 50_000

MatchRows = Sequence[Sequence[Match]]


class Matcher(Protocol):
    """A matcher finds dictionary entries in texts, as `Dictionary` does."""

    def matches_in(self, text: Tokenized, *, near: bool = ...) -> MatchRows: ...


class TaggedBatch:
    """This holds some texts with their dictionary matches and predicted spans, one row for each text."""

    def __init__(
        self, labels: Sequence[str], text: Tokenized, matches: MatchRows, predictions: Sequence[tuple[Span, ...]]
    ) -> None:
        self.labels, self.text, self.matches, self.predictions = labels, text, matches, predictions

    def log_ratios(self, changes: Sequence[tuple[int, Span]]) -> list[float]:
        """Return, for each (row, span), log P(the prediction with that span laid over it) - log P(the prediction).

        A tagger that only gives spans allows no other labelling.
        """
        return [-math.inf] * len(changes)

    def probabilities(
        self, spans: Sequence[Sequence[Span]], temperature: float = 1
    ) -> tuple[list[float], list[list[float | None]]]:
        """Return the probability of each row's whole prediction, and of each of its `spans` (None if unknown)."""
        return [0.0] * len(spans), [[None] * len(row) for row in spans]


class Engine(ABC):
    labels: tuple[str, ...]
    # None for a model that is meant to be used without the dictionary.
    fusion_margin: float | None = None
    calibration: Calibration | None = None
    precision = "float32"

    @abstractmethod
    def _tag(self, text: Tokenized, matches: MatchRows) -> TaggedBatch: ...

    @property
    def weighs_dictionary(self) -> bool:
        """Tell whether it has learned how far to trust each type's matches, the near ones too."""
        return self.calibration is not None and self.calibration.threshold is not None

    @property
    def supports_float16(self) -> bool:
        """Tell whether `precision` may be set to "float16"."""
        return False

    def rename(self, labels: Sequence[str]) -> None:
        """Give the labels new names, in the order of `self.labels`. Those that get one name become one label."""
        self.labels = tuple(labels)

    def predict(self, texts: Sequence[str]) -> list[tuple[Span, ...]]:
        """Return the model's own spans for each text, in order. `fusion.annotate` adds the dictionary."""
        return [spans for batch in self.tag_batches(texts) for spans in batch.predictions]

    def tag_batches(self, texts: Sequence[str], dictionary: Matcher | None = None) -> Iterator[TaggedBatch]:
        """Tag the texts in order, a batch at a time."""
        batches = list(_batches(texts))
        mapper: Callable[..., Iterator[TaggedBatch]] = map_with_prefetch if len(batches) > 1 else map
        return mapper(partial(self._match_and_tag, dictionary), batches)

    def _match_and_tag(self, dictionary: Matcher | None, texts: Sequence[str]) -> TaggedBatch:
        text = Tokenized(texts)
        return self._tag(
            text, dictionary.matches_in(text, near=self.weighs_dictionary) if dictionary else [()] * len(texts)
        )


def _batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    first = size = 0
    for position, text in enumerate(texts):
        if size > CHARACTERS_PER_BATCH:
            yield texts[first:position]
            first, size = position, 0
        size += len(text) + 1
    if size:
        yield texts[first:]
