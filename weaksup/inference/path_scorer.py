"""A path scorer is an engine that can score any path of tags, and so can correct, fuse and give confidences."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from weaksup.engine import Engine, MatchRows
from weaksup.inference.decoded_batch import DecodedBatch
from weaksup.inference.hints import HintFeatures, hint_features
from weaksup.tags import FORBIDDEN, TagSet, get_tagset
from weaksup.tokenized import FloatArray, IntArray, Tokenized

Scores = TypeVar("Scores", bound=Any)


class PathScorer(Engine):
    """A subclass scores each token's tags, on torch or on ONNX Runtime, and this class decodes them."""

    scheme = "bio"

    @property
    def tagset(self) -> TagSet:
        return get_tagset(self.labels, self.scheme)

    @property
    @abstractmethod
    def transitions(self) -> FloatArray:
        """Return the CRF's scores, laid out as `decoding` takes them."""

    @property
    @abstractmethod
    def hint_bonus(self) -> FloatArray | None:
        """Return what each hint feature adds to each tag, (features, tags), if the model takes hints."""

    @abstractmethod
    def token_scores(self, words: Sequence[str], offsets: IntArray, features: HintFeatures | None) -> FloatArray:
        """Return the network's scores, (tokens, tags), for concatenated texts. There is at least one token."""

    def _tag(self, text: Tokenized, matches: MatchRows) -> DecodedBatch:
        emissions, bonus = np.empty((0, len(self.tagset)), np.float32), self.hint_bonus
        if text.words:
            features = None if bonus is None else hint_features(matches, text.offsets, self.labels)
            emissions = self._join_merged_tags(self.token_scores(text.words, text.offsets, features), np.logaddexp)
            if features is not None and bonus is not None:
                tokens, hints = features.nonzero()
                np.add.at(emissions, tokens, bonus[hints])
        return DecodedBatch(self.tagset, self.transitions, text, matches, emissions)

    def _join_merged_tags(self, scores: Scores, logaddexp: Callable[[Scores, Scores], Scores]) -> Scores:
        for unused, used in self.tagset.merged_tags:
            scores[:, [used]] = logaddexp(scores[:, [unused]], scores[:, [used]])
            scores[:, unused] = FORBIDDEN
        return scores
