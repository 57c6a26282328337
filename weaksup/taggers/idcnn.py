"""The iterated dilated convolutional network (Strubell et al. 2017) is small, and the usual student."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import safe_open
from torch import Tensor, nn

from weaksup.inference.idcnn import DILATIONS, neighbours
from weaksup.inference.subwords import SubwordTokenizer
from weaksup.model_files import ENCODER_FOLDER, WEIGHTS_FILE
from weaksup.taggers.base import StageRunner
from weaksup.taggers.crf_tagger import CrfTagger
from weaksup.taggers.dropout import ByteDropout
from weaksup.taggers.examples import TrainingData
from weaksup.taggers.network import best_device
from weaksup.taggers.transformer import TransformerTagger
from weaksup.tokenized import IntArray

WIDTH = 128
GOLD_DROPOUT = 0.3
# Pieces share these rows, so a step costs the same whatever the vocabulary. It is a prime.
LEARNED_ROWS = 8191


def reduce_embeddings(table: Tensor) -> Tensor:
    """Project an embedding table onto its principal components."""
    table = nn.functional.normalize(table.detach().cpu() - table.detach().cpu().mean(0), dim=1)
    _, directions = torch.linalg.eigh(table.T @ table)  # the largest come last
    table = nn.functional.normalize(table @ directions[:, -WIDTH:], dim=1)
    return table * table.size(1) ** 0.5 / 2  # type: ignore[no-any-return]


def reduced_embeddings_of(encoder: str) -> tuple[SubwordTokenizer, Tensor]:
    source = TransformerTagger.create([], encoder=encoder, layers=1)
    return source.subwords, reduce_embeddings(source.encoder.get_input_embeddings().weight)


class IdcnnTagger(CrfTagger):
    """A token starts as the sum of its first and last piece: an encoder's embedding, narrowed, plus a learned one."""

    name = "idcnn"
    learning_rate = 3e-3
    step_multiplier = 6
    pretrained: Tensor

    def __init__(self, labels: Sequence[str], subwords: SubwordTokenizer, pretrained: Tensor, **options: Any) -> None:
        width = pretrained.size(1)
        super().__init__(labels, width, **options)
        self.subwords = subwords
        self.dropout = ByteDropout(0.1)
        self.register_buffer("pretrained", pretrained)
        self.learned = nn.Parameter(torch.zeros(LEARNED_ROWS, width))
        # Each layer's padding vector beyond the ends of a text.
        self.border = nn.Parameter(torch.zeros(len(DILATIONS), width))
        self.layers = nn.ModuleList(nn.Linear(3 * width, width) for _ in DILATIONS)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in DILATIONS)

    @classmethod
    def create(cls, labels: Sequence[str], *, encoder: str, **options: Any) -> Self:
        return cls(labels, *reduced_embeddings_of(encoder), **options).to(best_device())

    @classmethod
    def _from_config(cls, folder: Path, labels: Sequence[str], **options: Any) -> Self:
        with safe_open(folder / WEIGHTS_FILE, "pt") as file:
            return cls(labels, SubwordTokenizer.load(folder / ENCODER_FOLDER), file.get_tensor("pretrained"), **options)

    def prepare(self, data: TrainingData, trainer: StageRunner) -> None:
        if not data.raw:  # gold alone is small enough to overfit, unlike a teacher's labels
            self.dropout = ByteDropout(GOLD_DROPOUT)

    def _save_config(self, folder: Path) -> None:
        self.subwords.save(folder / ENCODER_FOLDER)

    @property
    def input_width(self) -> int:
        return self.pretrained.size(1)

    def _vectors(self, words: Sequence[str], offsets: IntArray, added: Tensor | None) -> Tensor:
        ends = self._tensor(self.subwords.ends(words)).long()  # (tokens, 2)
        states = (self.pretrained[ends] + nn.functional.embedding(ends % len(self.learned), self.learned)).sum(1)
        if added is not None:
            states = states + added
        near = self._tensor(neighbours(offsets) % (len(words) + 1)).flatten(1)  # (layers, tokens * 3)
        for indices, border, layer, norm in zip(near, self.border, self.layers, self.norms, strict=True):
            window = torch.cat([self.dropout(states), border[None]]).index_select(0, indices).view(len(words), -1)
            states = norm(states + layer(window).relu())
        return states
