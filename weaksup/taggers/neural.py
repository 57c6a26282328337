"""The torch taggers share this base class, which puts a linear head on one vector for each token."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from weaksup.errors import WeaksupError
from weaksup.model_files import WEIGHTS_FILE
from weaksup.taggers.base import Tagger
from weaksup.taggers.network import Network, best_device
from weaksup.tags import TagSet, get_tagset
from weaksup.tokenized import FloatArray, IntArray


class NeuralTagger(Network, Tagger):
    def __init__(self, labels: Sequence[str], width: int, **options: Any) -> None:
        super().__init__()
        self.labels, self.scheme, self.options = tuple(labels), options.get("scheme", "bio"), options
        self.dropout = nn.Dropout(0.1)
        self.head = nn.Linear(width, len(self.tagset))

    @property
    def tagset(self) -> TagSet:
        return get_tagset(self.labels, self.scheme)

    @abstractmethod
    def _vectors(self, words: Sequence[str], offsets: IntArray, added: Tensor | None) -> Tensor:
        """Return shape (tokens, width), for concatenated texts. `added` is added to the tokens' embeddings."""

    @torch.inference_mode()
    def token_vectors(self, words: Sequence[str], offsets: IntArray) -> FloatArray:
        """Return the vectors below the head, as features for a classifier, which needs no great precision."""
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bfloat16):
            return self.eval()._vectors(words, offsets, None).float().numpy(force=True)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self.device)

    def _padded(self, scores: Tensor, path: IntArray, lengths: Sequence[int]) -> tuple[Tensor, Tensor, Tensor]:
        """Return the tokens' scores and tags as a CRF takes them: emissions, tags and mask."""
        mask = self._tensor(np.arange(max(lengths)) < np.array(lengths)[:, None])  # (batch, length)
        tags = torch.zeros_like(mask, dtype=torch.long).index_put((mask,), self._tensor(path))
        return scores.new_zeros(*mask.shape, scores.size(1)).index_put((mask,), scores), tags, mask

    def grow(self, labels: Iterable[str]) -> None:
        super().grow(labels)
        self.head = self._with_weights_of(self.head, nn.Linear(self.head.in_features, len(self.tagset)))

    @torch.no_grad()
    def _with_weights_of(self, old: nn.Module, larger: Any) -> Any:
        for learned, new in zip(old.parameters(), larger.to(self.device).parameters(), strict=True):
            new[tuple(slice(size) for size in learned.shape)] = learned
        return larger

    @abstractmethod
    def _save_config(self, folder: Path) -> None:
        """Write what `_from_config` needs."""

    @classmethod
    @abstractmethod
    def _from_config(cls, folder: Path, labels: Sequence[str], **options: Any) -> Self:
        """Return a tagger of the saved shape, whose weights are yet to be loaded."""

    def _save_weights(self, folder: Path) -> None:
        self._save_config(folder)
        safetensors.torch.save_model(self, str(folder / WEIGHTS_FILE))

    def _load_weights(self, folder: Path, description: Mapping[str, Any]) -> None:
        # Not strict, since a folder of format 1 can hold a CRF that its tagger never used.
        missing, _ = safetensors.torch.load_model(self, folder / WEIGHTS_FILE, strict=False)
        if missing:
            raise WeaksupError("The model in {folder} lacks some of its weights.", folder=folder)

    @classmethod
    def load(cls, folder: Path, description: Mapping[str, Any]) -> Self:
        tagger = cls._from_config(folder, description["labels"], **description.get("options", {}))
        tagger._load_weights(folder, description)
        return tagger.to(best_device()).eval()
