import json

import pytest
from django.urls import reverse

from labeling.corpus import editing, selectors
from labeling.datasets.loads import undo_load
from labeling.projects.models import Role
from labeling.projects.types import ProjectTypes
from labeling.registry import error_analysis
from labeling.review import gold, queue
from labeling.review.models import Sample
from labeling.training import data
from tests import toy
from tests.labeling.review_client import add_sample, decide, shown_to, undo
from tests.labeling.test_training import manifest
from weaksup.splits import UNSEEN_KEY_LIMIT

RAW = ["sushi near joes today", "soho pizza now", "curry at harlem please", "best best tacos"]


@pytest.fixture
def labelled(seeded, load, weaksup):
    load("queries", "\n".join([*RAW, toy.gold()[0].text.upper(), toy.gold()[-1].text]))
    weaksup("label", "shop")
    return seeded


def test_raw_queries_that_are_not_gold_become_samples_once_for_each_model(
    labelled, export, weaksup, add_version, member
):
    assert sorted((sample["text"], sample["origin"]) for sample in export("samples")) == [
        (text, "query") for text in sorted(RAW)
    ]
    assert "labelled 0" in weaksup("label", "shop")
    decide(member(), labelled.samples.get(text=RAW[0]), "reject")
    add_version()
    assert "labelled 3" in weaksup("label", "shop")
    assert sorted(sample["model"] for sample in export("samples")) == [1, 2, 2, 2]


def test_a_reviewed_query_joins_train_until_it_is_undone(labelled, member, export):
    annotator, sample = member(Role.ANNOTATOR), labelled.samples.get(text=RAW[1])
    decide(annotator, sample, spans=[(0, 4, "place")])
    assert export("train")[60:] == [{"text": RAW[1], "spans": [{"start": 0, "end": 4, "label": "place"}]}]
    undo(annotator, sample)
    assert export("train")[60:] == []


def test_the_queue_puts_the_unsure_and_frequent_first_and_avoids_what_was_just_reviewed(seeded, member):
    for text, doubt, frequency in [
        ("sure", 0.01, 1000),
        ("rare one", 0.9, 1),
        ("cheap hot pot", 0.9, 50),
        ("cheap hot pot now", 0.9, 40),
    ]:
        rank = queue.rank(doubt=doubt, frequency=frequency)
        add_sample(seeded, toy.record(text), origin="query", rank=rank)
    person, order = member(), []
    while sample := shown_to(person, seeded):
        order.append(sample.text)
        decide(person, sample, "reject")
    assert order == ["cheap hot pot", "rare one", "cheap hot pot now", "sure"]


def test_the_blind_queue_shows_nothing_and_builds_dev_then_test(labelled, member, export, monkeypatch):
    monkeypatch.setattr(gold, "MIN_DEV_QUERIES", len(export("dev")) + 1)
    annotator, placed = member(Role.ANNOTATOR), []
    while sample := shown_to(annotator, labelled, "blind"):
        assert sample.spans == sample.prediction == []
        decide(annotator, sample)
        placed.append((sample.key, Sample.objects.get(pk=sample.pk).gold.split))
    assert len(placed) == len(RAW)
    assert [split for _, split in placed] == ["dev", *("test" if key % 2 else "dev" for key, _ in placed[1:])]
    assert export("samples") == []
    assert not data.training_queries(labelled).exists()


def test_the_blind_draw_goes_by_frequency(seeded, load, monkeypatch):
    monkeypatch.setattr(gold, "BLIND_DRAW_SIZE", 1)
    load("queries", "popular\t1000000000\n" + "".join(f"rare {number}\n" for number in range(50)))
    gold.draw_blind(seeded)
    assert seeded.samples.get().text == "popular"


def test_auto_leaves_out_what_was_rejected_and_follows_the_dictionary_afterwards(labelled, weaksup, member, load, file):
    weaksup("correct", "shop")
    rejected = [labelled.samples.filter(origin=origin).first() for origin in ("query", "entry")]
    for sample in rejected:
        decide(member(), sample, "reject")
    before = labelled.samples.count()
    weaksup("finetune", "shop")
    version = labelled.versions.last()
    learned = {item["text"] for item in manifest(version) if item["source"] != "gold"}
    unseen = {entry.text for entry in selectors.entries(labelled).filter(key__lt=UNSEEN_KEY_LIMIT)}
    assert learned == (set(RAW) | {entry.text for entry in selectors.entries(labelled)}) - unseen - {
        s.text for s in rejected
    }
    assert (version.recipe, version.uses_dictionary, labelled.samples.count()) == ("auto", True, before)

    def read(model):
        [item] = toy.parse_lines(weaksup("predict", "shop", file("ramen near soho"), "--model", model))
        return [(span["label"], span["source"]) for span in item["spans"]]

    assert read(2) == [("dish", "both"), ("place", "model")]
    load("dictionary", "text,type\nsoho,district\n")
    member().post(
        reverse("rules", args=[labelled.pk]), {"pattern": "ram+en", "type": ProjectTypes(labelled).ids["merchant"]}
    )
    assert read(2) == [("merchant", "rule"), ("district", "dictionary")]
    assert read(1) == [("dish", "model"), ("place", "model")]


def test_a_project_with_no_gold_can_start(project, load, weaksup, encoder):
    load("dictionary", "text,type\n" + "".join(f"{dish},dish\n" for dish in toy.DISHES))
    load("queries", "\n".join(record.text for record in toy.gold()))
    assert "unevaluated" in weaksup("train", "shop", "--encoder", encoder)
    load("train", toy.jsonl(["hello"]))
    assert "Made v2" in weaksup("finetune", "shop")
    assert [stage["name"][0] for stage in project.versions.last().stages if stage["steps"]] == [
        "Self-training on raw queries"
    ]


def test_a_rule_is_previewed_and_a_faulty_one_is_not_saved(loaded, member):
    reviewer, dish = member(Role.REVIEWER), ProjectTypes(loaded).ids["dish"]
    preview = reviewer.get(reverse("preview-rule", args=[loaded.pk]), {"pattern": r"best (\S+)", "type": dish})
    assert preview.context["count"] == sum(record.text.startswith("best") for record in toy.gold())
    assert (
        "not valid"
        in reviewer.post(reverse("rules", args=[loaded.pk]), {"pattern": "(", "type": dish}, follow=True).text
    )
    assert not loaded.rules.exists()


def test_error_analysis_finds_wrong_entries_to_retype_and_dev_labels_to_send_back(
    seeded, load, weaksup, member, add_version, monkeypatch
):
    monkeypatch.setattr(error_analysis, "MIN_SUSPECT_CONFIDENCE", 0)
    load("dev", toy.jsonl(["[sushi|merchant] near [soho|place] now"]))
    load("test", toy.jsonl(["[tacos|merchant] near [soho|place]"]))
    load("dictionary", "text,type\nharlem,dish\n")
    add_version()
    for model in (1, 2):
        weaksup("evaluate", "shop", "--model", model)
    reviewer = member(Role.REVIEWER)

    def analysis():
        return reviewer.get(reverse("errors", args=[seeded.pk, 2]), {"against": 1}).context

    def suspects():
        return reviewer.get(reverse("suspects", args=[seeded.pk, 2])).context["rows"]

    [(entry, type_id, _)], listed = analysis()["entries"], {query.text: query.pk for query in suspects()}
    assert ("sushi near soho now" in listed, "tacos near soho" in listed, entry.text) == (True, False, "harlem")
    assert analysis()["difference"] == {"f1": 0, "low": 0, "high": 0}
    reviewer.post(reverse("send-suspects", args=[seeded.pk]), {"queries": list(listed.values())})
    reviewer.post(reverse("entry", args=[seeded.pk, entry.pk]), {"retype": type_id})
    assert suspects() == analysis()["entries"] == []
    assert json.loads(weaksup("evaluate", "shop", "--json"))["split"] == "test"


def test_review_never_overwrites_or_doubles_gold_that_was_labelled_elsewhere(labelled, member, export, load):
    annotator = member(Role.ANNOTATOR)
    moved, by_hand = labelled.samples.get(text=RAW[0]), labelled.samples.get(text=RAW[1])
    decide(annotator, moved, "approve")
    for row in (selectors.queries(labelled, "train").last(), selectors.queries(labelled, "raw").get(text=RAW[1])):
        editing.label_query(row, spans=[], split="test")
    assert "other gold labels" in undo(annotator, moved)
    assert "other gold labels" in decide(annotator, by_hand, "approve")
    load("dev", toy.jsonl([RAW[2].upper()]))
    assert labelled.samples.get(text=RAW[2]).state == "retired"
    assert (len(export("train")), len(export("test"))) == (60, 2)


def test_undoing_a_query_log_retires_its_samples(labelled, export):
    undo_load(labelled.loads.first())
    assert export("samples") == []


def test_the_blind_draw_leaves_a_held_query_alone(labelled, member):
    held = shown_to(member(), labelled, "query")
    gold.draw_blind(labelled)
    assert [sample.text for sample in labelled.samples.filter(origin="query", state="pending")] == [held.text]


def test_auto_does_not_learn_an_entry_whose_type_a_person_took_away(corrected, member):
    cleared, confirmed = corrected.samples.all()[:2]
    decide(member(), cleared, "approve", [])
    decide(member(), confirmed, "approve")
    learnable = data.training_entries(corrected).filter(key__in=[cleared.key, confirmed.key])
    assert [entry.text for entry in learnable] == [confirmed.text]


def test_plain_matching_needs_no_model(loaded, weaksup, file):
    [item] = toy.parse_lines(weaksup("predict", "shop", file("RAMEN at lunas"), "--matching", "plain"))
    assert [span["label"] for span in item["spans"]] == ["dish", "merchant"]
