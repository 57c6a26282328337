"""The one path from texts to spans. What scores the tokens may be torch or ONNX Runtime."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from weaksup.dictionary.matching import Dictionary, Match
from weaksup.inference.hints import Features, features_of
from weaksup.inference.reading import Reading
from weaksup.inference.threads import one_ahead
from weaksup.spans import Span
from weaksup.tags import FORBIDDEN, TagSet
from weaksup.tokenized import Floats, Integers, Tokenized

# Enough for texts of one length to fill batches, and little enough to keep memory flat.
CHARACTERS_PER_BLOCK = 50_000

Scores = TypeVar("Scores", bound=Any)


class Engine(ABC):
    tagset: TagSet
    # None for a model that is meant to be used without the dictionary.
    fusion_margin: float | None = None
    precision = "float32"
    # False where the emissions only repeat a decision, so that ratios and probabilities would mean nothing.
    scores_paths = True

    @property
    @abstractmethod
    def moves(self) -> Floats:
        """The CRF's scores, as `decoding` takes them."""

    @property
    @abstractmethod
    def bonus(self) -> Floats | None:
        """What each hint adds to each tag, (features, tags), if the model takes hints."""

    @abstractmethod
    def token_scores(self, words: Sequence[str], edges: Integers, features: Features | None) -> Floats:
        """The network's scores, (tokens, tags), for texts that lie end to end. There is at least one token."""

    @property
    def labels(self) -> tuple[str, ...]:
        return self.tagset.labels

    def rename(self, labels: Sequence[str]) -> None:
        """Give the labels new names, in the order of `self.labels`. Those that get one name become one label."""
        if tuple(labels) != self.labels:
            self.tagset = TagSet(tuple(labels), self.tagset.scheme)

    def predict(self, texts: Sequence[str]) -> list[tuple[Span, ...]]:
        """The bare model's spans for each text, in order; a blank text has none. `fusion.annotate` gives more."""
        return [spans for reading in self.read(texts) for spans in reading.predictions]

    def read(self, texts: Sequence[str], dictionary: Dictionary | None = None) -> Iterator[Reading]:
        """The texts in order, a block at a time."""
        blocks = list(_blocks(texts))
        each: Callable[..., Iterator[Reading]] = one_ahead if len(blocks) > 1 else map
        return each(partial(self._read_block, dictionary), blocks)

    def _read_block(self, dictionary: Dictionary | None, texts: Sequence[str]) -> Reading:
        text, bonus = Tokenized(texts), self.bonus
        matches: Sequence[Sequence[Match]] = dictionary.matches_in(text) if dictionary else [()] * len(texts)
        emissions = np.empty((0, len(self.tagset)), np.float32)
        if text.words:
            features = None if bonus is None else features_of(matches, text.edges, self.labels)
            emissions = self._with_twins_joined(self._emissions(text, features), np.logaddexp)
            if features is not None and bonus is not None:
                tokens, hints = features.nonzero()
                np.add.at(emissions, tokens, bonus[hints])
        return Reading(self.tagset, self.moves, text, matches, emissions, is_scored=self.scores_paths)

    def _emissions(self, text: Tokenized, features: Features | None) -> Floats:
        return self.token_scores(text.words, text.edges, features)

    def _with_twins_joined(self, scores: Scores, logaddexp: Callable[[Scores, Scores], Scores]) -> Scores:
        for unused, used in self.tagset.twins:
            scores[:, [used]] = logaddexp(scores[:, [unused]], scores[:, [used]])
            scores[:, unused] = FORBIDDEN
        return scores


def _blocks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    first = filled = 0
    for position, text in enumerate(texts):
        if filled > CHARACTERS_PER_BLOCK:
            yield texts[first:position]
            first, filled = position, 0
        filled += len(text) + 1
    if filled:
        yield texts[first:]
