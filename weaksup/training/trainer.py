"""Runs a recipe's stages: draws their batches, reports progress, and scores each on dev."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from math import ceil

import torch

from weaksup.metrics import score
from weaksup.spans import Record
from weaksup.taggers.base import Tagger
from weaksup.training.loop import fit


@dataclass(frozen=True)
class Step:
    stage: str
    done: int
    total: int
    loss: float


@dataclass(frozen=True)
class Stage:
    name: str
    steps: int
    dev_f1: float | None


class Trainer:
    def __init__(
        self, *, seed: int = 0, dev: Sequence[Record] = (), on_step: Callable[[Step], None] = lambda step: None
    ) -> None:
        torch.manual_seed(seed)
        self.random = random.Random(seed)
        self.stages: list[Stage] = []
        self._dev = dev
        self._on_step = on_step
        self._done = self._total = 0

    def plan(self, *steps: int) -> None:
        """Announce the coming stages' lengths, so that progress is reported against the whole."""
        self._total = self._done + sum(steps)

    def batches(self, steps: int, *sources: tuple[Sequence[Record], int]) -> list[list[Record]]:
        """Each batch takes the given number from every source, or more if some would otherwise go unseen."""
        streams = [
            (self._shuffled(records), max(size, ceil(len(records) / steps))) for records, size in sources if records
        ]
        return [[record for stream, size in streams for record in islice(stream, size)] for _ in range(steps)]

    def run(self, name: str, tagger: Tagger, batches: Sequence[Sequence[Record]], *, rate_scale: float = 1.0) -> Stage:
        self._total = max(self._total, self._done + len(batches))
        for loss in fit(tagger, batches, rate_scale=rate_scale):
            self._done += 1
            self._on_step(Step(name, self._done, self._total, loss))
        dev_f1 = score(self._dev, tagger.predict([record.text for record in self._dev])).f1 if self._dev else None
        self.stages.append(Stage(name, len(batches), dev_f1))
        return self.stages[-1]

    def _shuffled(self, records: Sequence[Record]) -> Iterator[Record]:
        for _ in count():
            yield from self.random.sample(records, len(records))
