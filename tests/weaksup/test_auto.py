import random
from dataclasses import replace

import torch

from tests import toy
from weaksup.dictionary.fusion import annotate
from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.rules import Rule
from weaksup.metrics import score
from weaksup.spans import Entry, Span
from weaksup.splits import text_key
from weaksup.tagger_specs import tagger_class
from weaksup.taggers import load_tagger
from weaksup.taggers.examples import BatchSource
from weaksup.training.augmentation import Augmenter
from weaksup.training.auto import auto
from weaksup.training.cold_start import partly_labelled, trusted_matches
from weaksup.training.material import Material
from weaksup.training.recipes import train_seed
from weaksup.training.trainer import Trainer

TEXTS = [record.text for record in toy.gold()]
ENTRIES = [
    Entry(name, label)
    for label, names in (("dish", toy.DISHES), ("merchant", toy.MERCHANTS), ("place", toy.PLACES))
    for name in names
]


def test_auto_scores_each_stage_and_its_model_keeps_its_hints(tagger, tmp_path):
    dictionary, trainer = Dictionary(ENTRIES), Trainer(dev=toy.gold()[:20])
    auto(
        tagger, Material(toy.gold()[20:], entries=ENTRIES, raw=TEXTS[20:], dictionary=dictionary, new_gold=20), trainer
    )
    assert [stage.name.split()[0] for stage in trainer.stages] == [
        *("Seed", "Catching", "With", "Samples,", "Self-training", "Last")
    ]
    assert trainer.stages[-1].dev_f1 > 0.9
    tagger.save(tmp_path)
    assert annotate(load_tagger(tmp_path), TEXTS, dictionary) == annotate(tagger, TEXTS, dictionary)
    assert annotate(tagger, TEXTS, dictionary) != annotate(tagger, TEXTS, Dictionary([]))


def test_a_stage_that_dev_finds_clearly_worse_is_undone(tagger, monkeypatch):
    trainer, scores = Trainer(), iter([0.8, 0.8, 0.7])
    monkeypatch.setattr(trainer, "evaluate", lambda tagger: next(scores, 0.8))
    auto(tagger, Material(toy.gold(), entries=ENTRIES), trainer)
    assert [(stage.name, stage.kept) for stage in trainer.stages[2:4]] == [
        ("Samples, and entries swapped into gold", False),
        ("Gold and samples", True),
    ]


def test_a_stage_retreats_by_its_share_of_the_way(seed_folder):
    def trained(weight_interpolation):
        tagger = load_tagger(seed_folder)
        Trainer().run("stage", tagger, 3, BatchSource(toy.gold(), 4), weight_interpolation=weight_interpolation)
        return tagger.head.weight.detach()

    start, end = load_tagger(seed_folder).head.weight.detach(), trained(0)
    assert not torch.allclose(start, end)
    assert torch.allclose(trained(0.25), 0.25 * start + 0.75 * end, atol=1e-6)


def test_a_swap_keeps_the_context_and_the_offsets_and_avoids_dev_and_test():
    entries = [Entry("兄弟烧烤", "merchant"), Entry("lunas", "merchant")]
    augmenter = Augmenter(Material([], entries=entries, excluded_keys={text_key("Lunas in Soho!")}), random.Random(0))
    swapped = {augmenter.swap(toy.record("[joes|merchant] in [soho|place]!")) for _ in range(20)}
    assert swapped == {toy.record(f"[{name}|merchant] in [soho|place]!") for name in ("joes", "兄弟烧烤")}


def test_a_whole_sample_is_taught_in_a_real_query_and_bare_only_as_real_queries_are():
    gold = [toy.record("[joes|merchant] in [soho|place]"), toy.record("[ramen|dish]")]
    augmenter = Augmenter(Material(gold), random.Random(0))
    framed = [augmenter.framed(toy.record(text)) for text in ("[cub cadet|merchant]", "[pho|dish]", "[a|dish] b")]
    assert framed == [toy.record(text) for text in ("[cub cadet|merchant] in [soho|place]", "[pho|dish]", "[a|dish] b")]


def test_unknown_ranges_of_gold_are_neither_outside_nor_swapped():
    record = replace(toy.record("dark red [ramen|dish] now"), unknown=((0, 14),))
    augmenter = Augmenter(Material([record], entries=ENTRIES), random.Random(0))
    assert (augmenter.swapped(record).unknown, augmenter.swap(record)) == ([0, 1], record)


def test_rules_teach_a_model_that_has_no_gold(encoder):
    raw = [f"{text} {number} oz" for number, text in enumerate(TEXTS[:40])]
    material = Material([], entries=ENTRIES, raw=raw, dictionary=Dictionary(ENTRIES, [Rule(r"\d+ oz", "size")]))
    tagger = tagger_class("transformer").create(material.labels, encoder=encoder)
    train_seed(tagger, material, Trainer())
    assert Span(16, 21, "size") in tagger.predict(["ramen near soho 77 oz"])[0]


def test_slight_common_and_outvoted_matches_are_unknown_rather_than_outside():
    rows = [
        ("ramen", "dish"),
        ("in", "place"),
        ("5", "price"),
        ("tea", "merchant"),
        ("green tea", "dish"),
        ("iced tea", "dish"),
    ]
    entries = [Entry(*row) for row in rows]
    [matched, *_] = trusted_matches(["5 ramen in tea", *["in"] * 30], entries, Dictionary(entries))
    assert matched == toy.record("5 [ramen|dish] in tea")
    assert partly_labelled(matched).unknown == [0, 2, 3]


def test_a_model_starts_from_a_dictionary_and_raw_queries_alone(encoder):
    trainer, material = Trainer(), Material([], entries=ENTRIES, raw=TEXTS[:40])
    tagger = tagger_class("transformer").create(material.labels, encoder=encoder)
    train_seed(tagger, material, trainer)
    assert score(toy.gold()[40:], tagger.predict(TEXTS[40:])).f1 > 0.8
