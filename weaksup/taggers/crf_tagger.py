"""The taggers that score paths share this base class: a CRF over the head's scores, and dictionary hints as inputs."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from weaksup.calibration import Calibration
from weaksup.inference.hints import HintFeatures, hint_features
from weaksup.inference.path_scorer import PathScorer
from weaksup.taggers.crf import Crf
from weaksup.taggers.examples import Example
from weaksup.taggers.hints import Hints
from weaksup.taggers.neural import NeuralTagger
from weaksup.tags import FORBIDDEN, OUTSIDE
from weaksup.tokenized import FloatArray, IntArray, to_offsets

# What an entity tag costs at a token whose label is unknown. With no cost, nothing would teach the outside tag.
UNKNOWN_ENTITY_COST = 0.3


class CrfTagger(NeuralTagger, PathScorer):
    crf_class: ClassVar[type[Crf]] = Crf

    def __init__(self, labels: Sequence[str], width: int, **options: Any) -> None:
        super().__init__(labels, width, **options)
        self.crf = self.crf_class(self.tagset)
        self.hints: Hints | None = None

    @property
    @abstractmethod
    def input_width(self) -> int:
        """Return the width of the embeddings."""

    @property
    def transitions(self) -> FloatArray:
        return self.crf.transitions

    @property
    def hint_bonus(self) -> FloatArray | None:
        return self.hints.bonuses().numpy(force=True) if self.hints else None

    @property
    def supports_float16(self) -> bool:
        return self.device.type == "cuda" and self.supports_half_precision

    @torch.inference_mode()
    def token_scores(self, words: Sequence[str], offsets: IntArray, features: HintFeatures | None) -> FloatArray:
        if self.training:
            self.eval()
        with torch.autocast(self.device.type, torch.float16, enabled=self.precision == "float16"):
            scores = self._scores(words, offsets, None if features is None else self._tensor(features).float())
        return scores.numpy(force=True)

    def _scores(self, words: Sequence[str], offsets: IntArray, features: Tensor | None) -> Tensor:
        added = self.hints.vectors(features) if self.hints and features is not None else None
        vectors = self._vectors(words, offsets, added)
        with torch.autocast(self.device.type, enabled=False):
            scores: Tensor = self.head(self.dropout(vectors.float()))
        return scores

    def emissions(self, examples: Sequence[Example]) -> Tensor:
        """Return the tag scores of the examples' tokens, end to end; shape (tokens, tags)."""
        offsets = to_offsets([len(item.tokens) for item in examples])
        features = None
        if self.hints and any(item.matches for item in examples):
            features = self._tensor(hint_features([item.matches for item in examples], offsets, self.labels)).float()
        scores = self._scores([token.text for item in examples for token in item.tokens], offsets, features)
        scores = self._join_merged_tags(scores, torch.logaddexp)
        with torch.autocast(self.device.type, enabled=False):
            return scores + features @ self.hints.bonuses() if self.hints and features is not None else scores

    def loss(self, examples: Sequence[Example]) -> Tensor:
        """Return the mean negative log-likelihood of the examples' labels."""
        path = np.concatenate([self.tagset.encode(item.tokens, item.spans) for item in examples])
        emissions, tags, mask = self._padded(self.emissions(examples), path, [len(item.tokens) for item in examples])
        if not any(item.unknown for item in examples):
            return self.crf.loss(emissions, tags, mask).mean()
        log_weights = torch.full_like(emissions, FORBIDDEN).scatter(2, tags.unsqueeze(2), 0)
        for row, item in enumerate(examples):
            unknown = set(item.unknown)
            log_weights[row, list(unknown), OUTSIDE + 1 :] = -UNKNOWN_ENTITY_COST
            # A labelled span's end is known, so the token after it cannot continue it.
            log_weights[row, [i for i in unknown if i - 1 not in unknown], OUTSIDE + 2 :: 2] = FORBIDDEN
        return self.crf.partial_loss(emissions, log_weights, mask).mean()

    def grow(self, labels: Iterable[str]) -> None:
        super().grow(labels)
        self.calibration = None  # it has a row for each label
        self.crf = self._with_weights_of(self.crf, self.crf_class(self.tagset))

    def enable_hints(self) -> None:
        """Use a dictionary's matches from now on, where they are given. The tag set can then grow no more."""
        self.hints = Hints(self.tagset, self.input_width).to(self.device)

    def top_parameters(self) -> list[nn.Parameter]:
        return [*super().top_parameters(), *self.crf.parameters(), *(self.hints.parameters() if self.hints else ())]

    def _description(self) -> dict[str, Any]:
        calibration = self.calibration and asdict(self.calibration)
        return super()._description() | {
            "hints": self.hints is not None,
            "fusion_margin": self.fusion_margin,
            "calibration": calibration,
        }

    def _load_weights(self, folder: Path, description: Mapping[str, Any]) -> None:
        if description.get("hints"):
            self.enable_hints()
        self.fusion_margin = description.get("fusion_margin")
        self.calibration = Calibration.from_description(description)
        super()._load_weights(folder, description)
