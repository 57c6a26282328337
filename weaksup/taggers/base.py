"""A tagger is an engine that can be trained and saved. The interface assumes nothing about how that is done."""

import json
import random
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

from weaksup.engine import Engine
from weaksup.model_files import DESCRIPTION_FILE, FORMAT_VERSION
from weaksup.taggers.examples import BatchSource, Example, TrainingData


class StageRunner(Protocol):
    """This is as much of `training.Trainer` as a tagger may use to prepare itself."""

    random: random.Random

    def run(
        self,
        name: str,
        model: Any,
        steps: int,
        *sources: BatchSource,
        loss_of: Callable | None = ...,
        scored: bool = ...,
    ) -> None: ...


class Tagger(Engine):
    # Its key in `TAGGERS`.
    name: ClassVar[str]
    # How many times the usual number of steps it needs on gold.
    step_multiplier = 1
    # What `load` needs to know besides the labels. It is saved as JSON.
    options: dict[str, Any]

    @classmethod
    @abstractmethod
    def create(cls, labels: Sequence[str], *, encoder: str, **options: Any) -> Self:
        """Return an untrained tagger. `design.TaggerOptions` lists the options."""

    def prepare(self, data: TrainingData, trainer: StageRunner) -> None:
        """Take from the data what a new tagger needs before it is trained."""

    @abstractmethod
    def fit(self, batches: Iterable[Sequence[Example]], steps: int) -> Iterator[float]:
        """Take one optimiser step for each of the `steps` batches, and yield each step's loss."""

    def grow(self, labels: Iterable[str]) -> None:
        """Add the labels that are new, and keep all that has been learned."""
        self.labels = (*self.labels, *sorted(set(labels) - set(self.labels)))

    def save(self, folder: str | Path) -> None:
        """Write a folder that `load_tagger` opens with no network. It holds no pickle and no code."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self._save_weights(folder)
        (folder / DESCRIPTION_FILE).write_text(json.dumps(self._description(), ensure_ascii=False), encoding="utf-8")

    def _description(self) -> dict[str, Any]:
        return {"format": FORMAT_VERSION, "architecture": self.name, "options": self.options, "labels": self.labels}

    @abstractmethod
    def _save_weights(self, folder: Path) -> None: ...

    @classmethod
    @abstractmethod
    def load(cls, folder: Path, description: Mapping[str, Any]) -> Self:
        """Open a saved folder, given the content of its description file."""
