import pytest

from tests import toy
from weaksup.metrics import entry_accuracy, score
from weaksup.tagger_specs import tagger_class
from weaksup.taggers import load_tagger
from weaksup.taggers.examples import BatchSource
from weaksup.training.material import Material
from weaksup.training.recipes import RECIPES, train_seed
from weaksup.training.trainer import Trainer

SAMPLES = [toy.record(f"[{text}|merchant]") for text in toy.MISREAD]


def typed_right(tagger):
    return entry_accuracy([{"merchant"}] * len(toy.MISREAD), tagger.predict(toy.MISREAD))


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_teaches_the_samples_and_reports_its_steps(name, tagger, encoder):
    assert typed_right(tagger) < 0.2
    steps = []
    trainer, material = Trainer(dev=toy.gold()[:10], on_step=steps.append), Material(toy.gold(), SAMPLES)
    if not RECIPES[name].continues:
        tagger = tagger_class("transformer").create(material.labels, encoder=encoder)
    RECIPES[name].run(tagger, material, trainer)
    assert typed_right(tagger) > 0.5
    assert steps[-1].done == steps[-1].total == sum(stage.steps for stage in trainer.stages)
    assert all(stage.dev_f1 is not None for stage in trainer.stages)


def test_replay_keeps_the_gold_and_weak_only_forgets_it(seed_folder):
    f1 = {}
    for name in ("replay", "weak-only"):
        tagger = load_tagger(seed_folder)
        RECIPES[name].run(tagger, Material(toy.gold(), SAMPLES), Trainer())
        f1[name] = score(toy.gold(), tagger.predict([record.text for record in toy.gold()])).f1
    assert f1["weak-only"] < 0.9 < f1["replay"]


def test_batches_grow_until_every_record_is_seen_within_the_steps():
    many = [toy.record(f"text {number}") for number in range(100)]
    batches = list(Trainer().batches(5, BatchSource(toy.gold(), 30), BatchSource(many, 2)))
    assert len(batches) == 5
    assert {example.tokens[-1].text for batch in batches for example in batch} >= set(map(str, range(100)))


def test_the_same_seed_gives_the_same_model(encoder):
    def losses(seed):
        steps = []
        trainer = Trainer(seed=seed, on_step=steps.append)
        material = Material(toy.gold()[:5])
        train_seed(tagger_class("transformer").create(material.labels, encoder=encoder), material, trainer)
        return [step.loss for step in steps]

    assert losses(1) == losses(1) != losses(2)
