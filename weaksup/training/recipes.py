"""Recipes are named ways to turn gold, approved samples, a dictionary and raw queries into a model.

Importing this does not load torch.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from weaksup.messages import Message
from weaksup.spans import Record
from weaksup.taggers.examples import BatchSource
from weaksup.training.auto import auto
from weaksup.training.cold_start import train_on_matches
from weaksup.training.material import BATCH_SIZE, Material, gold_steps
from weaksup.training.weak_labels import LEARNING_SOURCES, VOTED_PER_BATCH, outdo_matches, voted_labels

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger
    from weaksup.training.trainer import Trainer

CORRECTION_STEPS = 150
# How many samples one fine-tune learns from: all that a person decided on, then a random sample of the rest.
SAMPLE_BUDGET = CORRECTION_STEPS * BATCH_SIZE // 2


@dataclass(frozen=True)
class Recipe:
    """`run` is given the seed model if the recipe `continues`, else an untrained tagger on the seed's encoder.

    One that `uses_dictionary` also gets the entries and raw queries, and can do without samples.
    """

    summary: str
    run: Callable[["Tagger", Material, "Trainer"], None]
    continues: bool = True
    uses_dictionary: bool = False


def train_seed(tagger: "Tagger", material: Material, trainer: "Trainer") -> None:
    """Train on the gold alone or, where there is none, on the sources' labels or the dictionary's matches."""
    if material.has_gold_spans:
        steps = tagger.step_multiplier * gold_steps(material.gold)
        trainer.run(Message("Training on gold"), tagger, steps, BatchSource(material.gold, BATCH_SIZE))
    elif outdo_matches(voted := voted_labels(material, trainer.dev, {}, tagger.labels), material, trainer.dev):
        steps = tagger.step_multiplier * gold_steps(voted) // 2  # a fine-tune goes over them again
        trainer.run(LEARNING_SOURCES, tagger, steps, BatchSource(voted, VOTED_PER_BATCH, use_all=False))
    else:
        train_on_matches(tagger, material, trainer)


def augment(tagger: "Tagger", material: Material, trainer: "Trainer") -> list[Record]:
    """Train on the gold and on queries generated from it, before any recipe. Return the generated queries."""
    from weaksup.training.daga import generate

    generated = generate(material.gold, material.excluded_keys, trainer)
    if generated:
        sources = BatchSource(material.gold, BATCH_SIZE // 2), BatchSource(generated, BATCH_SIZE // 2, use_all=False)
        trainer.run(
            Message("Gold and generated queries"), tagger, tagger.step_multiplier * gold_steps(material.gold), *sources
        )
    return generated


def _replay(tagger: "Tagger", material: Material, trainer: "Trainer") -> None:
    last_steps = gold_steps(material.gold) // 5
    trainer.plan(CORRECTION_STEPS, last_steps)
    sources = BatchSource(material.gold, BATCH_SIZE // 2), BatchSource(material.samples, BATCH_SIZE // 2)
    trainer.run(Message("Samples with gold replayed"), tagger, CORRECTION_STEPS, *sources, rate_scale=0.5)
    # Bare entries have no context and few outside tags; ending on gold restores what real queries look like.
    trainer.run(
        Message("Last pass on gold"), tagger, last_steps, BatchSource(material.gold, BATCH_SIZE), rate_scale=0.25
    )


def _weak_only(tagger: "Tagger", material: Material, trainer: "Trainer") -> None:
    trainer.run(Message("Samples alone"), tagger, CORRECTION_STEPS // 2, BatchSource(material.samples, BATCH_SIZE))


def _mixed(tagger: "Tagger", material: Material, trainer: "Trainer") -> None:
    combined = BatchSource([*material.gold, *material.samples], BATCH_SIZE)
    trainer.run(
        Message("Gold and samples"),
        tagger,
        tagger.step_multiplier * (gold_steps(material.gold) + CORRECTION_STEPS),
        combined,
    )


SEED = Recipe(Message("Learn from the gold alone."), train_seed, continues=False)
RECIPES = {
    "auto": Recipe(
        Message("Use the samples, the dictionary, the label sources and the raw queries."), auto, uses_dictionary=True
    ),
    "replay": Recipe(Message("Continue the seed model on samples and gold, half and half, and end on gold."), _replay),
    "weak-only": Recipe(Message("Continue the seed model on samples alone. This usually lowers F1."), _weak_only),
    "mixed": Recipe(Message("Train afresh on gold and samples in one pile."), _mixed, continues=False),
}
DEFAULT_RECIPE = "auto"
