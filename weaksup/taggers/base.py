"""What every tagger shares: an architecture gives one vector a token, and a head and a CRF do the rest."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import safetensors.torch
import torch
from torch import Tensor, nn

from weaksup.crf import Crf
from weaksup.inference.batching import batches_by_length
from weaksup.spans import Record, Span
from weaksup.taggers import DESCRIPTION_FILE, FORMAT_VERSION
from weaksup.tags import OUTSIDE, TagSet
from weaksup.tokens import Token, tokenize

WEIGHTS_FILE = "weights.safetensors"
TOKENS_PER_BATCH = 2048


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Tagger(nn.Module, ABC):
    architecture: ClassVar[str]

    def __init__(self, labels: Sequence[str], width: int) -> None:
        super().__init__()
        self.tagset = TagSet(tuple(labels))
        self.dropout = nn.Dropout(0.1)
        self.head = nn.Linear(width, len(self.tagset))
        self.crf = Crf(self.tagset)
        self.reads_in_bfloat16 = False

    @classmethod
    @abstractmethod
    def create(cls, labels: Sequence[str], *, encoder: str, layers: int | None = None) -> Self:
        """An untrained tagger on a pretrained encoder."""

    @classmethod
    @abstractmethod
    def _rebuild(cls, folder: Path, labels: Sequence[str]) -> Self:
        """A tagger of the saved shape, whose weights are yet to be loaded."""

    @abstractmethod
    def _save_shape(self, folder: Path) -> None:
        """Write what `_rebuild` needs."""

    @abstractmethod
    def _vectors(self, rows: Sequence[Sequence[Token]]) -> Tensor:
        """One vector a token; shape (batch, length, width)."""

    @property
    @abstractmethod
    def learning_rate(self) -> float:
        """The peak rate for everything below the head."""

    @property
    def labels(self) -> tuple[str, ...]:
        return self.tagset.labels

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def predict(self, texts: Sequence[str]) -> list[tuple[Span, ...]]:
        """The spans of each text, in order. A blank text has none."""
        predictions: list[tuple[Span, ...]] = [()] * len(texts)
        for batch in self.read(texts):
            for position, spans in zip(batch.positions, batch.predictions, strict=True):
                predictions[position] = spans
        return predictions

    @torch.inference_mode()
    def read(self, texts: Sequence[str]) -> Iterator["Reading"]:
        """Decode the texts that are not blank, in batches of similar length."""
        if self.training:
            self.eval()
        tokenized = [tokenize(text) for text in texts]
        for positions in batches_by_length([len(tokens) for tokens in tokenized], budget=TOKENS_PER_BATCH):
            rows = [tokenized[position] for position in positions]
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.reads_in_bfloat16):
                emissions, mask = self.emissions(rows)
            paths = self.crf.best_paths(emissions, mask)
            predictions = list(map(self.tagset.decode, rows, paths.tolist()))
            yield Reading(self, positions, rows, predictions, emissions, mask, paths)

    def emissions(self, rows: Sequence[Sequence[Token]]) -> tuple[Tensor, Tensor]:
        """Tag scores (batch, length, tags) and their mask (batch, length)."""
        vectors = self._vectors(rows)
        with torch.autocast(self.device.type, enabled=False):
            emissions = self.head(self.dropout(vectors.float()))
        lengths = torch.tensor([len(tokens) for tokens in rows], device=self.device)
        return emissions, torch.arange(emissions.size(1), device=self.device) < lengths.unsqueeze(1)

    def loss(self, records: Sequence[Record]) -> Tensor:
        """The mean negative log-likelihood of the records' spans."""
        rows = [tokenize(record.text, record.spans) for record in records]
        emissions, mask = self.emissions(rows)
        tags = self.tag_tensor(zip(rows, (record.spans for record in records), strict=True), mask.size(1))
        return self.crf.loss(emissions, tags, mask).mean()

    def tag_tensor(self, labelled: Iterable[tuple[Sequence[Token], Iterable[Span]]], length: int) -> Tensor:
        padded = [self.tagset.encode(tokens, spans) + [OUTSIDE] * (length - len(tokens)) for tokens, spans in labelled]
        return torch.tensor(padded, device=self.device)

    @torch.no_grad()
    def grow(self, labels: Iterable[str]) -> None:
        """Add the labels that are new, keeping every learned weight."""
        tagset = self.tagset.grown(labels)
        head, crf = nn.Linear(self.head.in_features, len(tagset)).to(self.device), Crf(tagset).to(self.device)
        for old, new in zip(self.top_parameters(), [*head.parameters(), *crf.parameters()], strict=True):
            new[tuple(slice(size) for size in old.shape)] = old
        self.tagset, self.head, self.crf = tagset, head, crf

    def rename(self, labels: Sequence[str]) -> None:
        """Give the labels new names, in the order of `self.labels`."""
        self.tagset = TagSet(tuple(labels))

    def top_parameters(self) -> list[nn.Parameter]:
        """The head's and the CRF's, which start from nothing and so learn faster."""
        return [*self.head.parameters(), *self.crf.parameters()]

    def save(self, folder: str | Path) -> None:
        """Write a folder that `load_tagger` opens with no network. It holds no pickle and no code."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self._save_shape(folder)
        safetensors.torch.save_model(self, str(folder / WEIGHTS_FILE))
        description = {"format": FORMAT_VERSION, "architecture": self.architecture, "labels": self.labels}
        (folder / DESCRIPTION_FILE).write_text(json.dumps(description, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, labels: Sequence[str]) -> Self:
        tagger = cls._rebuild(folder, labels)
        safetensors.torch.load_model(tagger, folder / WEIGHTS_FILE)
        return tagger.to(best_device()).eval()


@dataclass(frozen=True)
class Reading:
    """A decoded batch. Row i is the caller's text number `positions[i]`."""

    tagger: Tagger
    positions: list[int]
    tokens: list[list[Token]]
    predictions: list[tuple[Span, ...]]
    emissions: Tensor
    mask: Tensor
    paths: Tensor

    @torch.inference_mode()
    def log_ratios(self, options: Sequence[tuple[int, Iterable[Span]]]) -> list[float]:
        """log P(spans) - log P(prediction) for each (row, spans). The CRF's normaliser cancels."""
        crf, length = self.tagger.crf, self.mask.size(1)
        best = crf.path_scores(self.emissions, self.paths, self.mask)
        step = max(1, 64 * TOKENS_PER_BATCH // length)  # a long text has many options, each as long as itself
        ratios: list[float] = []
        for first in range(0, len(options), step):
            some = options[first : first + step]
            rows = [row for row, _ in some]
            tags = self.tagger.tag_tensor(((self.tokens[row], spans) for row, spans in some), length)
            scores = crf.path_scores(self.emissions[rows], tags, self.mask[rows])
            ratios += (scores - best[rows]).clamp(max=0).tolist()
        return ratios
