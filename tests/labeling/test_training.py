import json
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.urls import reverse

from labeling.projects.types import ProjectTypes, change_type
from labeling.registry import evaluation, versions
from labeling.registry.summaries import version_summaries
from labeling.review.bulk import approve_group
from labeling.review.groups import SampleGroup
from labeling.training import data
from labeling.training.counts import training_counts
from tests import toy
from tests.labeling.review_client import decide
from weaksup.spans import Record


def manifest(version):
    return toy.parse_lines(Path(default_storage.path(version.folder), "manifest.jsonl").read_text())


def test_the_loop_from_the_command_line(loaded, load, weaksup, encoder, file):
    assert "Made v1" in weaksup("train", "shop", "--encoder", encoder, "--layers", 1)
    load("dictionary", "text,type\n" + "".join(f"qq{number},code\n" for number in range(30)))
    weaksup("correct", "shop")
    assert "0 still pending" in weaksup("approve", "shop", "--min-ratio", 0)
    assert "Made v2" in weaksup("finetune", "shop", "--recipe", "replay")
    scores = json.loads(weaksup("evaluate", "shop", "--model", 2, "--json"))
    assert scores["split"] == "dev"
    assert min(scores["precision"], scores["recall"], scores["f1"]) > 0.8
    predicted = toy.parse_lines(weaksup("predict", "shop", file("qq7\r\n\r\n ramen near soho"), "--model", 2))
    assert {span.pop("source") for item in predicted for span in item["spans"]} == {"model"}
    assert all(0 < span.pop("confidence") <= 1 for item in predicted for span in item["spans"])
    assert predicted == toy.parse_lines(toy.jsonl(["[qq7|code]", "", " [ramen|dish] near [soho|place]"]))
    assert {job.state for job in loaded.jobs.all()} == {"done"}


def test_only_approved_samples_and_no_dev_or_test_text_reach_training(corrected, load, weaksup, member):
    person = member()
    edited, rejected, in_test, pending = corrected.samples.order_by("pk")[:4]
    decide(person, edited, spans=[])
    decide(person, rejected, "reject")
    decide(person, in_test, spans=[])
    leaked = toy.gold()[0].text
    load("test", toy.jsonl([Record(in_test.text.upper()), Record(f" {leaked.upper()}")]))
    weaksup("finetune", "shop", "--recipe", "weak-only")
    learned = {item["text"]: item for item in manifest(corrected.versions.last())}
    assert (learned[edited.text]["source"], learned[edited.text]["spans"]) == ("reviewed", [])
    assert len(learned) == 59 + 1
    assert not learned.keys() & {rejected.text, in_test.text, pending.text, leaked}


def test_the_budget_takes_every_human_decision_and_draws_from_the_rest(corrected, member, monkeypatch):
    person, types = member(), ProjectTypes(corrected)
    for sample in corrected.samples.all()[:3]:
        decide(person, sample, spans=[])
    approve_group(corrected, SampleGroup())
    for budget, drawn in ((5, 2), (2, 0)):
        monkeypatch.setattr(data, "SAMPLE_BUDGET", budget)
        counts = data.take_snapshot(corrected, types, with_samples=True, with_dictionary=False, seed=0).counts
        assert (counts["reviewed"], counts["bulk"], training_counts(corrected).bulk_drawn) == (3, drawn, drawn)


def test_a_worse_version_is_held_back_can_be_activated_and_is_not_built_upon(corrected, weaksup, member):
    weaksup("approve", "shop", "--min-ratio", 0)
    assert "Held back" in weaksup("finetune", "shop", "--recipe", "weak-only")
    assert versions.active_version(corrected).number == 1
    manager = member()
    assert "Held back: dev F1" in manager.get(reverse("overview", args=[corrected.pk])).text
    manager.post(reverse("activate", args=[corrected.pk, 2]))
    assert versions.active_version(corrected).number == 2
    weaksup("finetune", "shop", "--recipe", "mixed")
    assert corrected.versions.last().parent.number == 1
    assert versions.active_version(corrected).number == 3


def test_scores_are_kept_with_their_data_and_measured_again_when_it_changes(seeded, load, weaksup, monkeypatch):
    before = json.loads(weaksup("evaluate", "shop", "--json"))
    with monkeypatch.context() as patch:
        patch.setattr(evaluation, "evaluate", lambda *_: pytest.fail("The scores were stored."))
        assert json.loads(weaksup("evaluate", "shop", "--json")) == before
    load("dev", toy.jsonl(["[near|dish]"]))
    assert version_summaries(seeded)[0].is_stale
    assert json.loads(weaksup("evaluate", "shop", "--json"))["recall"] < before["recall"]
    assert not version_summaries(seeded)[0].is_stale


def test_the_query_log_weights_whole_query_accuracy(seeded, load, weaksup):
    unlearned = toy.gold()[60]
    load("test", toy.jsonl([unlearned, "[near|dish]"]))
    load("queries", f"{unlearned.text.title()}\t9\n")
    scores = json.loads(weaksup("evaluate", "shop", "--json"))
    assert (scores["split"], scores["query_accuracy"], scores["weighted_query_accuracy"]) == ("test", 0.5, 0.9)


def test_a_pinned_version_serves_while_another_is_active(seeded, add_version):
    versions.pin(seeded, seeded.versions.get())
    add_version()
    assert (versions.active_version(seeded).number, versions.get_version(seeded, None).number) == (2, 1)


def test_a_renamed_type_shows_in_an_older_models_predictions(seeded, weaksup, file):
    change_type(seeded.types.get(name="dish"), name="food", colour="red")
    assert '"label": "food"' in weaksup("predict", "shop", file("ramen near soho"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "shop"], "no gold to train on. Load"),
        (["finetune", "shop"], "no model yet"),
        (["evaluate", "shop"], "no model yet"),
        (["approve", "shop", "--min-ratio", "nan"], "from 0 to 1"),
        (["export", "shop", "dictionary", "--format", "conll"], "choose from jsonl, csv, tsv"),
        (["train", "nope"], "no project 'nope'.*Projects: shop"),
    ],
)
def test_a_command_out_of_turn_says_what_to_do(project, weaksup, arguments, message):
    with pytest.raises(CommandError, match=message):
        weaksup(*arguments)


def test_a_missing_encoder_fails_the_job_and_makes_no_version(loaded, weaksup, tmp_path):
    with pytest.raises(CommandError, match="could not be loaded"):
        weaksup("train", "shop", "--encoder", tmp_path)
    assert (loaded.jobs.first().state, loaded.versions.count()) == ("failed", 0)
