"""The `auto` recipe does all that was found to help, and lets dev choose among the few things that can hurt."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from weaksup.dictionary.fusion import DEFAULT_MARGIN
from weaksup.dictionary.matching import Dictionary
from weaksup.messages import Message
from weaksup.spans import Record
from weaksup.taggers.examples import BatchSource, Example
from weaksup.training.augmentation import Augmenter
from weaksup.training.material import BATCH_SIZE, Material, gold_steps
from weaksup.training.weak_labels import LEARNING_SOURCES, VOTED_PER_BATCH, most_confident, voted_labels, voted_steps

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger
    from weaksup.taggers.crf_tagger import CrfTagger
    from weaksup.training.trainer import Trainer

DICTIONARY_STEPS = 200
SELF_TRAINING_STEPS = 300
# With fewer raw queries left than this for each that the sources taught, the later stages only lose accuracy.
MIN_UNTAUGHT_RATIO = 0.25
LAST_PASS_SHARE = 0.2
# Synthetic and pseudo-labels pull a model off real queries; weights part of the way back beat those at either end.
SWAP_INTERPOLATION = 0.4
SELF_TRAINING_INTERPOLATION = 0.3
# Stages built on fewer gold queries than this would teach only their few templates.
MIN_GOLD = 20
# Dev is small, so it overrules the recipe only on a difference as large as this.
MAX_F1_DROP = 0.02
# A type whose matches are right less often than this has too many wrong entries to learn from.
MIN_SWAP_PRECISION = 0.15


def auto(tagger: "Tagger", material: Material, trainer: "Trainer") -> None:
    from weaksup.taggers.crf_tagger import CrfTagger  # here, so that naming a recipe needs no torch
    from weaksup.training.calibrating import DictionaryTrust

    # With hardly any gold to learn from, dev is all that can speak for the dictionary.
    judges = material.gold if len(material.gold) >= MIN_GOLD else [*material.gold, *trainer.dev]
    trust = DictionaryTrust(material.dictionary or Dictionary(material.entries), judges)
    augmenter = Augmenter(material, trainer.random, lambda label: trust.precision(label) >= MIN_SWAP_PRECISION)
    if not isinstance(tagger, CrfTagger):
        _auto_without_scores(tagger, material, trainer, augmenter)
        return
    uses_gold = len(material.gold) >= MIN_GOLD or not (material.raw or material.proposals)
    first_steps = max(DICTIONARY_STEPS, gold_steps(material.gold)) if uses_gold else 0
    last_steps = round(LAST_PASS_SHARE * gold_steps(material.gold)) if uses_gold else 0
    catch_up = min(gold_steps(material.gold), material.new_gold) // 2 if material.new_gold >= MIN_GOLD else 0
    trainer.plan(catch_up, first_steps, SELF_TRAINING_STEPS if material.raw else 0, last_steps)
    trainer.record_stage(Message("Seed model"), tagger)
    if catch_up:  # first, or the later stages would interpolate towards a model that lacks it
        trainer.run(Message("Catching up on new gold"), tagger, catch_up, BatchSource(material.gold, BATCH_SIZE))

    trainer.trust = trust
    tagger.enable_hints()
    tagger.fusion_margin = DEFAULT_MARGIN
    trainer.record_stage(Message("With the dictionary, before any training"), tagger)

    # Samples come without hints: they teach the model itself the entries that it got wrong.
    samples = BatchSource(material.samples, 4, lambda sample: Example.of(augmenter.framed(sample)))
    swapping = not uses_gold or _learn_dictionary(tagger, material, trainer, augmenter, samples, first_steps)

    def with_known(weak: BatchSource, frames: Sequence[Record]) -> tuple[BatchSource, ...]:
        """Return weak labels with the gold, the samples, and entries swapped into the gold and these frames."""
        swaps = BatchSource([*material.gold, *frames] if swapping else [], 8, augmenter.swapped, use_all=False)
        return _hinted_gold(material, augmenter), weak, swaps, samples

    voted = _vote(tagger, material, trainer, augmenter)
    taught = {record.text for record in voted}
    raw = [text for text in material.raw if text not in taught]
    if voted:
        is_enough = len(raw) < MIN_UNTAUGHT_RATIO * len(voted)
        trainer.plan(voted_steps(voted), 0 if is_enough else SELF_TRAINING_STEPS + last_steps)
        sources = with_known(BatchSource(voted, VOTED_PER_BATCH, augmenter.hinted), voted)
        trainer.run(LEARNING_SOURCES, tagger, voted_steps(voted), *sources)
        if is_enough:
            return
    if raw:
        name = Message("Self-training on raw queries")
        confident = most_confident(trainer.label(name, tagger, raw, augmenter.dictionary), tagger.labels)
        augmenter.add_frames(confident)
        trainer.run(
            name,
            tagger,
            SELF_TRAINING_STEPS,
            *with_known(BatchSource(confident, 16, augmenter.hinted, use_all=False), [*voted, *confident]),
            BatchSource(voted, 8, augmenter.hinted, use_all=False),
            rate_scale=0.7,
            weight_interpolation=SELF_TRAINING_INTERPOLATION,
        )
    if uses_gold:
        gold = BatchSource(material.gold, BATCH_SIZE, augmenter.hinted)
        trainer.run(
            Message("Last pass on gold"), tagger, last_steps, gold, replace(samples, use_all=False), rate_scale=0.2
        )


def _auto_without_scores(tagger: "Tagger", material: Material, trainer: "Trainer", augmenter: Augmenter) -> None:
    """Train a tagger that cannot score paths by swapping and from the sources. The rest needs scores."""
    steps, gold = tagger.step_multiplier * DICTIONARY_STEPS, BatchSource(material.gold, BATCH_SIZE // 2)
    swaps = BatchSource(
        material.gold, BATCH_SIZE // 2, lambda record: Example.of(augmenter.swap(record)), use_all=False
    )
    trainer.plan(steps, steps // 5)
    trainer.record_stage(Message("Seed model"), tagger)
    name = Message("Samples, and entries swapped into gold")
    samples = BatchSource(material.samples, 4, lambda sample: Example.of(augmenter.framed(sample)))
    trainer.run(name, tagger, steps, gold, swaps, samples, weight_interpolation=SWAP_INTERPOLATION)
    if voted := _vote(tagger, material, trainer, augmenter):
        trainer.extend(more := tagger.step_multiplier * voted_steps(voted))
        trainer.run(LEARNING_SOURCES, tagger, more, gold, BatchSource(voted, VOTED_PER_BATCH))
    trainer.run(Message("Last pass on gold"), tagger, steps // 5, replace(gold, per_batch=BATCH_SIZE), rate_scale=0.2)


def _hinted_gold(material: Material, augmenter: Augmenter) -> BatchSource:
    """Return the gold with hints: a few records in each batch, and more as the gold grows."""
    count = len(material.gold)
    return BatchSource(
        material.gold, min(BATCH_SIZE, max(4, count // 50)) if count >= MIN_GOLD else 1, augmenter.hinted
    )


def _learn_dictionary(
    tagger: "CrfTagger", material: Material, trainer: "Trainer", augmenter: Augmenter, samples: BatchSource, steps: int
) -> bool:
    """Train with entries swapped into gold, and return whether it helped. If not (a noisy dictionary), undo it."""
    gold = _hinted_gold(material, augmenter)
    before = {name: weights.clone() for name, weights in tagger.state_dict().items()}
    swaps = BatchSource(material.gold, 20, augmenter.swapped, use_all=False)
    trainer.run(
        Message("Samples, and entries swapped into gold"),
        tagger,
        steps,
        gold,
        swaps,
        samples,
        weight_interpolation=SWAP_INTERPOLATION,
    )
    earlier, now = (stage.dev_f1 for stage in trainer.stages[-2:])
    if earlier is None or now is None or now > earlier - MAX_F1_DROP:
        return True
    trainer.stages[-1] = replace(trainer.stages[-1], kept=False)
    tagger.load_state_dict(before)
    trainer.extend(steps // 2)
    trainer.run(
        Message("Gold and samples"), tagger, steps // 2, replace(gold, per_batch=BATCH_SIZE), samples, rate_scale=0.5
    )
    return False


def _vote(tagger: "Tagger", material: Material, trainer: "Trainer", augmenter: Augmenter) -> list[Record]:
    """Return the labels that the sources and the model, as it now is, vote for."""
    if not material.proposals:
        return []
    texts = [*material.proposals, *(record.text for record in trainer.dev)]
    predictions = trainer.label(Message("Weighing the label sources"), tagger, texts, augmenter.dictionary)
    voted = voted_labels(material, trainer.dev, predictions, tagger.labels)
    augmenter.add_frames(voted)
    return voted
