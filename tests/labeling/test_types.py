from unittest.mock import Mock

import pytest
from django.urls import reverse

from labeling.corpus import selectors
from labeling.datasets.loads import undo_load
from labeling.projects.types import ProjectTypes, change_type
from labeling.registry import evaluation
from labeling.registry.loaded_model import LoadedModel
from labeling.registry.summaries import version_summaries
from tests import toy
from tests.labeling.review_client import act, add_sample, decide, reloaded, undo


@pytest.fixture
def merge(project, member):
    def post(absorbed, survivor):
        ids = ProjectTypes(project).ids
        fields = {"absorbed": ids[absorbed], "survivor": ids[survivor]}
        return member().post(reverse("merge-types", args=[project.pk]), fields, follow=True).text

    return post


def renamed(items, old, new):
    return [item | {"spans": [s | {"label": s["label"].replace(old, new)} for s in item["spans"]]} for item in items]


def test_renaming_and_recolouring_keep_the_labels(seeded, member, export):
    before = export("gold")
    url = reverse("change-type", args=[seeded.pk, ProjectTypes(seeded).ids["dish"]])
    member().post(url, {"name": "菜品", "colour": "plum"})
    assert (export("gold"), seeded.types.get(name="菜品").colour) == (renamed(before, "dish", "菜品"), "plum")


def test_merging_keeps_every_label_entry_and_rule(seeded, load, export, merge):
    load("dictionary", "text,type,frequency,city\nsoho,place,3,NY\nsoho,merchant,4,\nharlem,place,1,\n")
    seeded.rules.create(pattern="x", type_id=ProjectTypes(seeded).ids["place"])
    before = export("gold")
    assert "Merged place into merchant" in merge("place", "merchant")
    assert export("gold") == renamed(before, "place", "merchant")
    assert [entry for entry in export("dictionary") if entry["text"] in ("soho", "harlem")] == [
        {"text": "soho", "type": "merchant", "frequency": 7, "city": "NY"},
        {"text": "harlem", "type": "merchant"},
    ]
    assert ([kind.name for kind in ProjectTypes(seeded)], seeded.rules.get().type.name) == (
        ["dish", "merchant"],
        "merchant",
    )
    undo_load(seeded.loads.first())
    assert "soho" not in [entry["text"] for entry in export("dictionary")]


def test_decisions_made_before_a_merge_still_arrive_and_can_be_undone(seeded, member, export, merge):
    saved, unsent = (add_sample(seeded, toy.record(f"[{text}|place]"), origin="query") for text in ("oslo", "rome"))
    annotator = member()
    decide(annotator, saved)
    merge("place", "merchant")
    merge("merchant", "dish")
    assert act(annotator, seeded, "approve", unsent.pk, spans=unsent.spans) == {}
    assert reloaded(unsent).current_decision.action == "approve"
    assert export("train")[60:] == toy.parse_lines(toy.jsonl(["[oslo|dish]", "[rome|dish]"]))
    assert undo(annotator, saved) is None


@pytest.mark.parametrize(("absorbed", "survivor"), [("place", "dish"), ("dish", "place")])
def test_a_model_goes_on_working_after_a_merge(corrected, weaksup, file, merge, absorbed, survivor):
    merge(absorbed, survivor)
    [item] = toy.parse_lines(weaksup("predict", "shop", file("ramen near soho")))
    assert [(span["label"], span["confidence"] > 0.5) for span in item["spans"]] == [(survivor, True)] * 2
    weaksup("approve", "shop", "--min-ratio", 0)
    assert "Made v2" in weaksup("finetune", "shop")


def test_a_merge_outdates_scores_even_if_dev_had_only_the_type_that_stays(seeded, weaksup, merge):
    selectors.queries(seeded, "dev").update(spans=[[0, 1, ProjectTypes(seeded).ids["dish"]]])
    selectors.entries(seeded).delete()
    weaksup("evaluate", "shop")
    assert not version_summaries(seeded)[0].is_stale
    merge("place", "dish")
    assert version_summaries(seeded)[0].is_stale


def test_a_type_can_be_renamed_while_a_model_is_scored(seeded):
    eval_set, dish = evaluation.eval_sets(seeded)["dev"], seeded.types.get(name="dish")
    reader, run = LoadedModel(seeded.versions.get()), Mock(project=seeded)
    before = evaluation.evaluate(run, reader, eval_set).scores
    change_type(dish, name="meal", colour="plum")
    assert evaluation.evaluate(run, reader, eval_set).scores == before
    assert before["by_type"][str(dish.pk)]["f1"] > 0.8


def test_a_merge_retires_only_the_corrections_that_it_makes_needless(seeded, merge):
    ids = ProjectTypes(seeded).ids
    made = [
        add_sample(
            seeded,
            toy.record(f"[{predicted_type} x|dish]"),
            predicted_type=ids[predicted_type],
            target_type=ids["dish"],
        )
        for predicted_type in ("place", "merchant", "dish")
    ]
    merge("place", "dish")
    assert [reloaded(sample).state for sample in made] == ["retired", "pending", "pending"]


def test_a_file_with_a_merged_types_name_means_the_survivor(seeded, load, merge, export):
    assert "two different" in merge("dish", "dish")
    merge("place", "dish")
    load("dictionary", "text,type\noslo,place\n")
    assert export("dictionary")[-1] == {"text": "oslo", "type": "dish"}


def test_only_an_unused_type_can_be_deleted(loaded, member, merge):
    manager = member()
    for name in ("spare", "other", "heir"):
        manager.post(reverse("types", args=[loaded.pk]), {"name": name})
    add_sample(loaded, toy.record("[oslo|other]"))
    merge("other", "heir")
    for entity_type in loaded.live_types:
        manager.post(reverse("delete-type", args=[loaded.pk, entity_type.pk]))
    assert [entity_type.name for entity_type in ProjectTypes(loaded)] == ["dish", "merchant", "place", "heir"]
