"""What every tagger shares: an architecture gives one vector a token, and a head and a CRF do the rest."""

import json
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from weaksup.crf import Crf
from weaksup.examples import Example
from weaksup.inference.engine import Engine
from weaksup.inference.hints import Features, features_of
from weaksup.taggers import DESCRIPTION_FILE, FORMAT_VERSION, WEIGHTS_FILE
from weaksup.taggers.hints import Hints
from weaksup.taggers.learner import Learner, best_device
from weaksup.tags import FORBIDDEN, OUTSIDE, TagSet
from weaksup.tokenized import Floats, Integers, edges_of

if TYPE_CHECKING:
    from weaksup.training.material import Material
    from weaksup.training.trainer import Trainer

# What an entity tag costs at a token whose label is unknown. With no cost, nothing would teach the outside tag.
UNKNOWN_ENTITY_COST = 0.3


class Tagger(Learner, Engine):
    """A model that can be trained. It reads with torch; `precision.load_engine` opens a saved one in a faster form.

    Its `options` are saved with it, and handed to `_rebuild`.
    """

    architecture: ClassVar[str]
    chain: ClassVar[type[Crf]] = Crf
    # How many times the usual number of steps it needs on gold.
    patience = 1

    def __init__(self, labels: Sequence[str], width: int, **options: Any) -> None:
        super().__init__()
        self.options = options
        self.tagset = TagSet(tuple(labels), options.get("scheme", "bio"))
        self.dropout = nn.Dropout(0.1)
        self.head = nn.Linear(width, len(self.tagset))
        self.crf = self.chain(self.tagset)
        self.hints: Hints | None = None

    @classmethod
    @abstractmethod
    def create(cls, labels: Sequence[str], *, encoder: str, **options: Any) -> Self:
        """An untrained tagger. `design.Design` has the options."""

    @classmethod
    @abstractmethod
    def _rebuild(cls, folder: Path, labels: Sequence[str], **options: Any) -> Self:
        """A tagger of the saved shape, whose weights are yet to be loaded."""

    @abstractmethod
    def _save_shape(self, folder: Path) -> None:
        """Write what `_rebuild` needs."""

    def prepare(self, material: "Material", trainer: "Trainer") -> None:
        """Take from the data what a new tagger needs before it is trained."""

    def _vectors(self, words: Sequence[str], edges: Integers, added: Tensor | None) -> Tensor:
        """Shape (tokens, width), for texts that lie end to end. `added` (tokens, input width) joins the embeddings."""
        raise NotImplementedError

    @property
    @abstractmethod
    def input_width(self) -> int:
        """Of the embeddings."""

    @property
    def moves(self) -> Floats:
        return self.crf.moves

    @property
    def bonus(self) -> Floats | None:
        return self.hints.bonuses().numpy(force=True) if self.hints else None

    @torch.inference_mode()
    def token_scores(self, words: Sequence[str], edges: Integers, features: Features | None) -> Floats:
        if self.training:
            self.eval()
        with torch.autocast(self.device.type, torch.float16, enabled=self.precision == "float16"):
            return self._scores(words, edges, None if features is None else self._tensor(features).float()).numpy(
                force=True
            )

    @torch.inference_mode()
    def token_vectors(self, words: Sequence[str], edges: Integers) -> Floats:
        """What lies below the head, as features for a classifier, which needs no great precision."""
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bfloat16):
            return self.eval()._vectors(words, edges, None).float().numpy(force=True)

    def _scores(self, words: Sequence[str], edges: Integers, features: Tensor | None) -> Tensor:
        vectors = self._vectors(
            words, edges, self.hints.vectors(features) if self.hints and features is not None else None
        )
        with torch.autocast(self.device.type, enabled=False):
            scores: Tensor = self.head(self.dropout(vectors.float()))
        return scores

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self.device)

    def emissions(self, examples: Sequence[Example]) -> Tensor:
        """The tag scores of the examples' tokens, end to end; shape (tokens, tags)."""
        edges = edges_of([len(item.tokens) for item in examples])
        features = None
        if self.hints and any(item.matches for item in examples):
            features = self._tensor(features_of([item.matches for item in examples], edges, self.labels)).float()
        scores = self._scores([token.text for item in examples for token in item.tokens], edges, features)
        scores = self._with_twins_joined(scores, torch.logaddexp)
        with torch.autocast(self.device.type, enabled=False):
            return scores + features @ self.hints.bonuses() if self.hints and features is not None else scores

    def loss(self, examples: Sequence[Example]) -> Tensor:
        """The mean negative log-likelihood of the examples' labels."""
        path = np.concatenate([self.tagset.encode(item.tokens, item.spans) for item in examples])
        emissions, tags, mask = self._padded(self.emissions(examples), path, [len(item.tokens) for item in examples])
        if not any(item.unknown for item in examples):
            return self.crf.loss(emissions, tags, mask).mean()
        log_weights = torch.full_like(emissions, FORBIDDEN).scatter(2, tags.unsqueeze(2), 0)
        for row, item in enumerate(examples):
            unknown = set(item.unknown)
            log_weights[row, list(unknown), OUTSIDE + 1 :] = -UNKNOWN_ENTITY_COST
            # A labelled span's end is known, so the token after it cannot continue it.
            log_weights[row, [at for at in unknown if at - 1 not in unknown], OUTSIDE + 2 :: 2] = FORBIDDEN
        return self.crf.partial_loss(emissions, log_weights, mask).mean()

    def _padded(self, scores: Tensor, path: Integers, lengths: Sequence[int]) -> tuple[Tensor, Tensor, Tensor]:
        """Tokens' scores and tags as a CRF takes them: emissions, tags and mask."""
        mask = self._tensor(np.arange(max(lengths)) < np.array(lengths)[:, None])  # (batch, length)
        tags = torch.zeros_like(mask, dtype=torch.long).index_put((mask,), self._tensor(path))
        return scores.new_zeros(*mask.shape, scores.size(1)).index_put((mask,), scores), tags, mask

    @torch.no_grad()
    def grow(self, labels: Iterable[str]) -> None:
        """Add the labels that are new, keeping every learned weight."""
        tagset = self.tagset.grown(labels)
        head, crf = nn.Linear(self.head.in_features, len(tagset)).to(self.device), self.chain(tagset).to(self.device)
        for earlier, grown in ((self.head, head), (self.crf, crf)):
            for old, new in zip(earlier.parameters(), grown.parameters(), strict=True):
                new[tuple(slice(size) for size in old.shape)] = old
        self.tagset, self.head, self.crf = tagset, head, crf

    def take_hints(self) -> None:
        """From now on, use a dictionary's matches where they are given. The tag set can then grow no more."""
        self.hints = Hints(self.tagset, self.input_width).to(self.device)

    def top_parameters(self) -> list[nn.Parameter]:
        return [*self.head.parameters(), *self.crf.parameters(), *(self.hints.parameters() if self.hints else ())]

    def save(self, folder: str | Path) -> None:
        """Write a folder that `load_tagger` opens with no network. It holds no pickle and no code."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self._save_shape(folder)
        safetensors.torch.save_model(self, str(folder / WEIGHTS_FILE))
        description = {
            "format": FORMAT_VERSION,
            "architecture": self.architecture,
            "options": self.options,
            "labels": self.labels,
            "hints": self.hints is not None,
            "fusion_margin": self.fusion_margin,
        }
        (folder / DESCRIPTION_FILE).write_text(json.dumps(description, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, description: Mapping[str, Any]) -> Self:
        tagger = cls._rebuild(folder, description["labels"], **description.get("options", {}))
        if description.get("hints"):
            tagger.take_hints()
        tagger.fusion_margin = description.get("fusion_margin")
        safetensors.torch.load_model(tagger, folder / WEIGHTS_FILE)
        return tagger.to(best_device()).eval()
