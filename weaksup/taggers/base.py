"""What every tagger shares: an architecture gives one vector a token, and a head and a CRF do the rest."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import safetensors.torch
import torch
from torch import Tensor, nn

from weaksup.crf import FORBIDDEN, Crf
from weaksup.dictionary.matching import Dictionary, Match
from weaksup.examples import Example
from weaksup.inference.batching import TOKENS_PER_BATCH, batches_by_length
from weaksup.spans import Span
from weaksup.taggers import DESCRIPTION_FILE, FORMAT_VERSION
from weaksup.taggers.hints import Hints
from weaksup.taggers.reading import Reading
from weaksup.tags import OUTSIDE, TagSet
from weaksup.tokens import Token, tokenize

WEIGHTS_FILE = "weights.safetensors"
# What an entity tag costs at a token whose label is unknown. With no cost, nothing would teach the outside tag.
UNKNOWN_ENTITY_COST = 0.3
# Above this probability, a reading leads its runner-up by more than bfloat16 can blur.
CLOSE_CALL = 0.56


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
        self.hints: Hints | None = None
        # None for a model that is meant to be used without the dictionary.
        self.fusion_margin: float | None = None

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
    def _vectors(self, rows: Sequence[Sequence[Token]], added: Tensor | None) -> Tensor:
        """One vector a token, (batch, length, width). `added` (batch, length, input width) joins their embeddings."""

    @property
    @abstractmethod
    def input_width(self) -> int:
        """Of the embeddings."""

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
        """The bare model's spans for each text, in order; a blank text has none. `fusion.annotate` gives more."""
        predictions: list[tuple[Span, ...]] = [()] * len(texts)
        for batch in self.read(texts):
            for position, spans in zip(batch.positions, batch.predictions, strict=True):
                predictions[position] = spans
        return predictions

    @torch.inference_mode()
    def read(self, texts: Sequence[str], dictionary: Dictionary | None = None) -> Iterator[Reading]:
        """Decode the texts that are not blank, in batches of similar length."""
        if self.training:
            self.eval()
        tokenized = [tokenize(text) for text in texts]
        for positions in batches_by_length([len(tokens) for tokens in tokenized], budget=TOKENS_PER_BATCH):
            rows = [tokenized[position] for position in positions]
            matches = [dictionary.matches(tokens) if dictionary else [] for tokens in rows]
            emissions, mask = (self._quick_emissions if self.reads_in_bfloat16 else self.emissions)(rows, matches)
            paths = self.crf.best_paths(emissions, mask)
            predictions = list(map(self.tagset.decode, rows, paths.tolist()))
            yield Reading(self, positions, rows, matches, predictions, emissions, mask, paths)

    def emissions(
        self, rows: Sequence[Sequence[Token]], matches: Sequence[Sequence[Match]] = ()
    ) -> tuple[Tensor, Tensor]:
        """Tag scores (batch, length, tags) and their mask (batch, length)."""
        lengths = [len(tokens) for tokens in rows]
        added = bonuses = None
        if self.hints and any(matches):
            features = self.hints.features(matches, self.labels, max(lengths))
            added, bonuses = self.hints.vectors(features), self.hints.bonuses(features)
        vectors = self._vectors(rows, added)
        with torch.autocast(self.device.type, enabled=False):
            emissions = self.head(self.dropout(vectors.float()))
        for unused, used in self.tagset.twins:
            emissions[..., used] = emissions[..., [unused, used]].logsumexp(2)
            emissions[..., unused] = FORBIDDEN
        mask = torch.arange(max(lengths)) < torch.tensor(lengths).unsqueeze(1)
        return emissions if bonuses is None else emissions + bonuses, mask.to(self.device)

    def _quick_emissions(
        self, rows: Sequence[Sequence[Token]], matches: Sequence[Sequence[Match]]
    ) -> tuple[Tensor, Tensor]:
        """In bfloat16, but close calls again in float32, so that rounding does not decide a reading."""
        with torch.autocast(self.device.type, torch.bfloat16):
            emissions, mask = self.emissions(rows, matches)
        probabilities = (-self.crf.loss(emissions, self.crf.best_paths(emissions, mask), mask)).exp()
        if close := (probabilities < CLOSE_CALL).nonzero().flatten().tolist():
            exact, _ = self.emissions([rows[row] for row in close], [matches[row] for row in close])
            emissions[close, : exact.size(1)] = exact
        return emissions, mask

    def loss(self, examples: Sequence[Example]) -> Tensor:
        """The mean negative log-likelihood of the examples' labels."""
        emissions, mask = self.emissions([item.tokens for item in examples], [item.matches for item in examples])
        tags = self.tag_tensor(((item.tokens, item.spans) for item in examples), mask.size(1))
        if not any(item.unknown for item in examples):
            return self.crf.loss(emissions, tags, mask).mean()
        log_weights = torch.full_like(emissions, FORBIDDEN).scatter(2, tags.unsqueeze(2), 0)
        for row, item in enumerate(examples):
            unknown = set(item.unknown)
            log_weights[row, list(unknown), OUTSIDE + 1 :] = -UNKNOWN_ENTITY_COST
            # A labelled span's end is known, so the token after it cannot continue it.
            log_weights[row, [at for at in unknown if at - 1 not in unknown], OUTSIDE + 2 :: 2] = FORBIDDEN
        return self.crf.partial_loss(emissions, log_weights, mask).mean()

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

    def take_hints(self) -> None:
        """From now on, use a dictionary's matches where they are given. The tag set can then grow no more."""
        self.hints = Hints(len(self.labels), self.input_width).to(self.device)

    def rename(self, labels: Sequence[str]) -> None:
        """Give the labels new names, in the order of `self.labels`. Those that get one name become one label."""
        self.tagset = TagSet(tuple(labels))

    def top_parameters(self) -> list[nn.Parameter]:
        """The head's and the CRF's, which start from nothing and so learn faster."""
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
            "labels": self.labels,
            "hints": self.hints is not None,
            "fusion_margin": self.fusion_margin,
        }
        (folder / DESCRIPTION_FILE).write_text(json.dumps(description, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, description: Mapping[str, Any]) -> Self:
        tagger = cls._rebuild(folder, description["labels"])
        if description.get("hints"):
            tagger.take_hints()
        tagger.fusion_margin = description.get("fusion_margin")
        safetensors.torch.load_model(tagger, folder / WEIGHTS_FILE)
        return tagger.to(best_device()).eval()
