"""The trainer runs a recipe's stages: it draws their batches, reports progress, and scores each on dev."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from weaksup.dictionary.fusion import Prediction, annotate
from weaksup.dictionary.matching import Dictionary
from weaksup.engine import Engine
from weaksup.inference.path_scorer import PathScorer
from weaksup.inference.precision import hasten
from weaksup.messages import Message
from weaksup.metrics import score
from weaksup.spans import Record
from weaksup.taggers.base import Tagger
from weaksup.taggers.examples import BatchSource, Example
from weaksup.taggers.network import Loss, Network
from weaksup.training.calibrating import DictionaryTrust, calibrate
from weaksup.training.checkpoints import Checkpoints

TEXTS_PER_REPORT = 1_000


@dataclass(frozen=True)
class Step:
    stage: str
    done: int
    total: int
    loss: float | None = None
    unit: str = Message("steps")


@dataclass(frozen=True)
class Stage:
    """A stage that is not `kept` did worse on dev than what came before, and was undone."""

    name: str
    steps: int
    dev_f1: float | None
    kept: bool = True


class Trainer:
    def __init__(
        self,
        *,
        seed: int = 0,
        dev: Sequence[Record] = (),
        on_step: Callable[[Step], None] = lambda step: None,
        checkpoints: Path | None = None,
    ) -> None:
        """Seed the random generators. `checkpoints` must be a folder used for this data and seed alone."""
        self._checkpoints = checkpoints and Checkpoints(checkpoints)
        torch.manual_seed(seed)
        self.random = random.Random(seed)
        self.stages: list[Stage] = []
        # With this set, the tagger is calibrated and scored together with the dictionary.
        self.trust: DictionaryTrust | None = None
        self.dev = dev
        self._on_step = on_step
        self._done = self._total = 0

    def plan(self, *steps: int) -> None:
        """Announce the coming stages' lengths, so that progress is reported against the whole."""
        self._total = self._done + sum(steps)

    def extend(self, steps: int) -> None:
        self._total += steps

    def run(
        self,
        name: str,
        model: Tagger | Network,
        steps: int,
        *sources: BatchSource,
        rate_scale: float = 1.0,
        weight_interpolation: float = 0.0,
        loss_of: Loss | None = None,
        scored: bool = True,
    ) -> None:
        """Train for one stage. The keywords but `scored` apply to a torch network alone.

        Afterwards the weights move back by `weight_interpolation` of the way that they came, which averages two models.
        """
        self._total = max(self._total, self._done + steps)
        batches = self.batches(steps, *sources)
        if isinstance(model, Network):
            losses = self._fit_network(model, batches, steps, loss_of, rate_scale, weight_interpolation)
        else:
            losses = model.fit(batches, steps)
        for loss in losses:
            self._done += 1
            self._on_step(Step(name, self._done, self._total, loss))
        self.stages.append(Stage(name, steps, self.evaluate(model) if scored and isinstance(model, Tagger) else None))

    def _fit_network(
        self,
        network: Network,
        batches: Iterator[list[Example]],
        steps: int,
        loss_of: Loss | None,
        rate_scale: float,
        interpolation: float,
    ) -> Iterator[float]:
        starts = [(weights, weights.detach().clone()) for weights in network.parameters() if interpolation]
        stage = len(self.stages)
        first = self._checkpoints.restore(stage, network) if self._checkpoints else 0
        self._done += first
        if first:
            self._on_step(Step(Message("Going on from a checkpoint"), self._done, self._total))
        losses = network.fit(batches, steps, loss_of=loss_of, rate_scale=rate_scale, first=first)
        for step, loss in enumerate(losses, first + 1):
            yield loss
            if self._checkpoints:
                self._checkpoints.save_if_due(stage, step, network)
        for weights, start in starts:
            weights.data.lerp_(start, interpolation)

    def record_stage(self, name: str, tagger: Tagger) -> None:
        self.stages.append(Stage(name, 0, self.evaluate(tagger)))

    def evaluate(self, tagger: Tagger) -> float | None:
        """Calibrate the tagger as it now is, and score it."""
        if isinstance(tagger, PathScorer):
            calibrate(tagger, self.dev, self.trust)
        dictionary = self.trust.dictionary if self.trust else None
        predictions = annotate(tagger, [record.text for record in self.dev], dictionary)
        return score(self.dev, (prediction.spans for prediction in predictions)).f1 if self.dev else None

    def report_texts(self, name: str, done: int, total: int) -> None:
        """Report progress on labelling texts."""
        self._on_step(Step(name, done, total, unit=Message("texts")))

    def fast_copy(self, tagger: Tagger, texts: Sequence[str], dictionary: Dictionary | None = None) -> Engine:
        """Return a copy of the tagger in the fastest form that agrees with it on these texts."""
        with TemporaryDirectory() as folder:
            tagger.save(folder)
            return hasten(folder, texts, dictionary)

    def label(
        self, name: str, tagger: Tagger, texts: Sequence[str], dictionary: Dictionary | None
    ) -> dict[str, Prediction]:
        self.report_texts(name, 0, len(texts))
        engine = self.fast_copy(tagger, texts, dictionary)
        predictions: list[Prediction] = []
        for first in range(0, len(texts), TEXTS_PER_REPORT):
            predictions += annotate(engine, texts[first : first + TEXTS_PER_REPORT], dictionary)
            self.report_texts(name, len(predictions), len(texts))
        return dict(zip(texts, predictions, strict=True))

    def batches(self, steps: int, *sources: BatchSource) -> Iterator[list[Example]]:
        """Draw batches that take a share from every source, or more if some of a `use_all` one would go unseen."""
        streams = [
            (self._stream(source), max(source.per_batch, ceil(len(source.records) / steps) if source.use_all else 0))
            for source in sources
            if source.records
        ]
        return ([example for stream, size in streams for example in islice(stream, size)] for _ in range(steps))

    def _stream(self, source: BatchSource) -> Iterator[Example]:
        for _ in count():
            yield from map(source.prepare, self.random.sample(source.records, len(source.records)))
