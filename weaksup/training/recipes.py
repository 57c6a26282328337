"""Recipes: named ways to turn gold and approved samples into a model. Importing this does not load torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from weaksup.errors import WeaksupError
from weaksup.spans import Record

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger
    from weaksup.training.trainer import Trainer

BATCH_SIZE = 16
CORRECTION_STEPS = 150
# How many samples one fine-tune learns from: all that a person decided on, then a draw from the rest.
SAMPLE_BUDGET = CORRECTION_STEPS * BATCH_SIZE // 2


@dataclass(frozen=True)
class Material:
    gold: Sequence[Record]
    samples: Sequence[Record] = ()

    @property
    def labels(self) -> list[str]:
        return sorted({span.label for record in (*self.gold, *self.samples) for span in record.spans})


@dataclass(frozen=True)
class Recipe:
    """`continues` says whether `run` is given the seed model, or an untrained tagger on the seed's encoder."""

    summary: str
    continues: bool
    run: Callable[["Tagger", Material, "Trainer"], None]


def gold_steps(gold: Sequence[Record]) -> int:
    """About twelve passes over a few hundred examples, and fewer as they grow."""
    return min(round(11 * len(gold) ** 0.5), 2_000) if len(gold) > 50 else 80


def train_on_gold(tagger: "Tagger", material: Material, trainer: "Trainer") -> None:
    trainer.run("Gold", tagger, trainer.batches(gold_steps(material.gold), (material.gold, BATCH_SIZE)))


def _replay(tagger: "Tagger", material: Material, trainer: "Trainer") -> None:
    last_steps = gold_steps(material.gold) // 5
    trainer.plan(CORRECTION_STEPS, last_steps)
    halves = (material.gold, BATCH_SIZE // 2), (material.samples, BATCH_SIZE // 2)
    trainer.run("Samples with gold replayed", tagger, trainer.batches(CORRECTION_STEPS, *halves), rate_scale=0.5)
    # Bare entries have no context and few outside tags; ending on gold restores what real queries look like.
    trainer.run("Last pass on gold", tagger, trainer.batches(last_steps, (material.gold, BATCH_SIZE)), rate_scale=0.25)


def _weak_only(tagger: "Tagger", material: Material, trainer: "Trainer") -> None:
    trainer.run("Samples alone", tagger, trainer.batches(CORRECTION_STEPS // 2, (material.samples, BATCH_SIZE)))


def _mixed(tagger: "Tagger", material: Material, trainer: "Trainer") -> None:
    steps = gold_steps(material.gold) + CORRECTION_STEPS
    trainer.run("Gold and samples", tagger, trainer.batches(steps, ([*material.gold, *material.samples], BATCH_SIZE)))


RECIPES = {
    "replay": Recipe("Continue the seed model on samples and gold, half and half, and end on gold.", True, _replay),
    "weak-only": Recipe("Continue the seed model on samples alone. This usually lowers F1.", True, _weak_only),
    "mixed": Recipe("Train afresh on gold and samples in one pile.", False, _mixed),
}
DEFAULT_RECIPE = "replay"


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise WeaksupError(f"There is no recipe {name!r}; choose from {', '.join(RECIPES)}.")
    return RECIPES[name]
