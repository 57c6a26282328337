"""The `auto` recipe: all that was found to help, with dev choosing among the few things that can hurt."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from weaksup.dictionary.fusion import DEFAULT_MARGIN, Prediction
from weaksup.examples import Example
from weaksup.phrases import Phrase
from weaksup.spans import Record
from weaksup.training.augmentation import Augmenter
from weaksup.training.material import BATCH_SIZE, Material, Source, gold_steps

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger
    from weaksup.training.trainer import Trainer

DICTIONARY_STEPS = 200
SELF_TRAINING_STEPS = 300
SUREST_SHARE = 0.6
# Made-up and self-made labels pull a model off real queries; part of the way back it does better than at either end.
SWAP_RETREAT = 0.4
SELF_TRAINING_RETREAT = 0.3
# Stages built on fewer gold queries than this would teach only their few frames.
ENOUGH_GOLD = 20
# Dev is small, so it overrules the recipe only on a difference as large as this.
CLEAR_LOSS = 0.02
# The largest comes first and wins ties: the larger the margin, the sooner an edit to the dictionary shows.
MARGINS = (DEFAULT_MARGIN, 0.5)


def auto(tagger: "Tagger", material: Material, trainer: "Trainer") -> None:
    augmenter = Augmenter(material, trainer.random)
    if not tagger.scores_paths:
        _without_scores(tagger, material, trainer, augmenter)
        return
    rests_on_gold = len(material.gold) >= ENOUGH_GOLD or not material.raw
    first_steps = max(DICTIONARY_STEPS, gold_steps(material.gold)) if rests_on_gold else 0
    last_steps = gold_steps(material.gold) // 5 if rests_on_gold else 0
    catching_up = min(gold_steps(material.gold), material.new_gold) // 2 if material.new_gold >= ENOUGH_GOLD else 0
    trainer.plan(catching_up, first_steps, SELF_TRAINING_STEPS if material.raw else 0, last_steps)
    trainer.note(Phrase("Seed model"), tagger)
    if catching_up:  # first, or the later stages would retreat to a model that lacks it
        trainer.run(Phrase("Catching up on new gold"), tagger, catching_up, Source(material.gold, BATCH_SIZE))

    trainer.dictionary = material.dictionary
    tagger.take_hints()
    tagger.fusion_margin = DEFAULT_MARGIN
    trainer.note(Phrase("Dictionary bonus and fusion"), tagger)

    # Samples come without hints: they teach the model itself the entries that it misread.
    samples = Source(material.samples, 4)
    swapping = rests_on_gold and _learn_dictionary(tagger, material, trainer, augmenter, samples, first_steps)
    if material.raw:
        name = Phrase("Self-training on raw queries")
        taught = surest(material.raw, trainer.label(name, tagger, material.raw, augmenter.dictionary))
        sources = [_hinted_gold(material, augmenter), Source(taught, 16, augmenter.hinted, complete=False)]
        if swapping or not rests_on_gold:
            sources.append(Source([*material.gold, *taught], 8, augmenter.swapped, complete=False))
        trainer.run(name, tagger, SELF_TRAINING_STEPS, *sources, samples, rate_scale=0.7, retreat=SELF_TRAINING_RETREAT)
    if rests_on_gold:
        gold = Source(material.gold, BATCH_SIZE, augmenter.hinted)
        trainer.run(
            Phrase("Last pass on gold"), tagger, last_steps, gold, replace(samples, complete=False), rate_scale=0.2
        )
    _set_margin(tagger, trainer)


def _without_scores(tagger: "Tagger", material: Material, trainer: "Trainer", augmenter: Augmenter) -> None:
    """Hints, fusion and self-training all weigh one reading against another, which leaves swapping."""
    steps, gold = tagger.patience * DICTIONARY_STEPS, Source(material.gold, BATCH_SIZE // 2)
    swaps = Source(material.gold, BATCH_SIZE // 2, lambda record: Example.of(augmenter.swap(record)), complete=False)
    trainer.plan(steps, steps // 5)
    trainer.note(Phrase("Seed model"), tagger)
    name = Phrase("Samples, and entries swapped into gold")
    trainer.run(name, tagger, steps, gold, swaps, Source(material.samples, 4), retreat=SWAP_RETREAT)
    trainer.run(Phrase("Last pass on gold"), tagger, steps // 5, replace(gold, share=BATCH_SIZE), rate_scale=0.2)


def _hinted_gold(material: Material, augmenter: Augmenter) -> Source:
    """A few in each batch, and more as there is more of it."""
    count = len(material.gold)
    return Source(material.gold, min(BATCH_SIZE, max(4, count // 50)) if count >= ENOUGH_GOLD else 1, augmenter.hinted)


def _learn_dictionary(
    tagger: "Tagger", material: Material, trainer: "Trainer", augmenter: Augmenter, samples: Source, steps: int
) -> bool:
    """Returns whether swapping entries into gold helped. With a noisy dictionary it does not, and is undone."""
    gold = _hinted_gold(material, augmenter)
    before = {name: weights.clone() for name, weights in tagger.state_dict().items()}
    swaps = Source(material.gold, 20, augmenter.swapped, complete=False)
    trainer.run(
        Phrase("Hints, samples, and entries swapped into gold"),
        tagger,
        steps,
        gold,
        swaps,
        samples,
        retreat=SWAP_RETREAT,
    )
    earlier, now = (stage.dev_f1 for stage in trainer.stages[-2:])
    if earlier is None or now is None or now > earlier - CLEAR_LOSS:
        return True
    trainer.stages[-1] = replace(trainer.stages[-1], kept=False)
    tagger.load_state_dict(before)
    trainer.extend(steps // 2)
    trainer.run(
        Phrase("Hints and samples"), tagger, steps // 2, replace(gold, share=BATCH_SIZE), samples, rate_scale=0.5
    )
    return False


def surest(texts: Sequence[str], predictions: Sequence[Prediction]) -> list[Record]:
    """The surer part of a model's own labels. Readings with no span are the easiest, so they get only their share."""
    kept = []
    for has_spans in (True, False):
        group = [pair for pair in zip(texts, predictions, strict=True) if bool(pair[1].findings) == has_spans]
        group.sort(key=lambda pair: -pair[1].confidence)
        for text, prediction in group[: round(SUREST_SHARE * len(group))]:
            kept.append(
                Record(text, tuple(found.span for found in prediction.findings if found.confidence is not None))
            )
    return kept


def _set_margin(tagger: "Tagger", trainer: "Trainer") -> None:
    def f1_at(margin: float) -> float:
        tagger.fusion_margin = margin
        return trainer.dev_f1(tagger) or 0

    tagger.fusion_margin = max(MARGINS, key=f1_at)
    trainer.note(Phrase("Fusion at margin {margin:g}", margin=tagger.fusion_margin), tagger)
