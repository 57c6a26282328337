import json
from importlib import import_module
from itertools import count
from unittest.mock import Mock

import pytest
from django.apps import apps
from django.core.management import CommandError
from django.urls import reverse
from django.utils import translation

from labeling.common.translation import translate
from labeling.registry import evaluation, promotion, versions
from labeling.registry.models import Evaluation
from labeling.registry.summaries import version_summaries
from labeling.training.tasks import train
from tests import toy
from weaksup import gate
from weaksup.dictionary.fusion import Prediction
from weaksup.messages import Message
from weaksup.spans import Record
from weaksup.taggers import load_tagger
from weaksup.training.recipes import Recipe

GATE_MIGRATION = import_module("labeling.registry.migrations.0006_gate")


@pytest.fixture
def make(seeded, weaksup, monkeypatch, seed_folder, encoder):
    """Runs a command that makes a version, with the toy model in place of training. It never finds what it `misses`."""
    monkeypatch.setattr(train.Design, "create", lambda *_: load_tagger(seed_folder))
    idle = {name: Recipe(**vars(recipe) | {"run": Mock()}) for name, recipe in train.RECIPES.items()}
    monkeypatch.setattr(train, "RECIPES", idle)
    monkeypatch.setattr(train, "SEED", Recipe(**vars(train.SEED) | {"run": Mock()}))
    annotate = evaluation.annotate

    def run(command, *options, misses=lambda span: False):
        def worse(*arguments):
            return [
                Prediction(tuple(found for found in row.findings if not misses(found.span)), row.confidence)
                for row in annotate(*arguments)
            ]

        monkeypatch.setattr(evaluation, "annotate", worse)
        return weaksup(command, "shop", *options, *(("--encoder", encoder) if command == "train" else ()))

    weaksup("evaluate", "shop")
    return run


def one_in(number):
    counter = count()
    return lambda span: next(counter) % number == 0


def page(client, name, project, *arguments, **query):
    return client.get(reverse(name, args=[project.pk, *arguments]), query)


def test_a_version_that_loses_on_a_type_waits_and_its_outcome_and_error_analysis_say_so(make, seeded, member):
    outcome = make("finetune", misses=lambda span: span.label == "place")
    assert "Held back" in outcome
    assert "points on place (F1 " in outcome
    assert versions.active_version(seeded).number == 1
    analysis = page(member(), "errors", seeded, 2, against=1).text
    assert "v2 clearly loses" in analysis
    assert "The difference is clear" not in analysis


def test_an_outcome_names_a_loss_on_unseen_entries_although_the_version_wins_overall():
    comparison = gate.Comparison(
        gate.Change(0.6, 0.7, 0.02, 200), "new", {}, gate.accuracy_change(0.8, 0.67, count=140)
    )
    assert promotion.judge(comparison, active="v1").verdict == (
        "Held back: dev F1 70.0 against 60.0 for v1; "
        "it clearly loses 13.0 points on unseen entries (80.0% to 67.0% of 140)."
    )


def test_an_auto_fine_tune_takes_over_from_its_seed_model_when_dev_cannot_tell_them_apart(make, seeded):
    assert "too close for dev to tell" in make("finetune", misses=one_in(1_000))
    assert versions.active_version(seeded).number == 2


@pytest.mark.parametrize(("activate", "promoted"), [(True, True), (False, False)])
def test_with_no_dev_a_version_takes_over_unevaluated_unless_asked_not_to(activate, promoted):
    outcome = promotion.judge(None, active=None, activate=activate)
    assert (outcome.promoted, outcome.evaluated) == (promoted, False)


def test_no_activate_keeps_the_active_version_and_says_what_the_gate_would_have_done(make, seeded):
    assert "It would have taken over" in make("finetune", "--no-activate")
    assert "It would have been held back" in make("finetune", "--no-activate", misses=one_in(2))
    assert versions.active_version(seeded).number == 1


@pytest.mark.parametrize(("form", "activate"), [({}, True), ({"no_activate": "on"}, False)])
def test_the_overviews_checkbox_asks_not_to_activate(seeded, member, form, activate):
    manager = member()
    assert 'name="no_activate"' in page(manager, "overview", seeded).text
    manager.post(reverse("start-job", args=[seeded.pk, "finetune"]), form)
    assert seeded.jobs.get(kind="finetune").params["activate"] is activate


@pytest.fixture
def better_seed(make, seeded):
    """v2 is the active fine-tune of v1, and v3 a seed model that is better than v1 and no better than v2."""
    make("finetune")
    row = Evaluation.objects.get(version__number=1, subject="dev")
    row.predictions |= {text: [[], 1] for text in list(row.predictions)[:3]}
    row.save()
    assert "the next fine-tune starts from it" in make("train")
    return seeded


def test_the_next_fine_tune_starts_from_a_better_seed_model_while_the_fine_tune_stays_active(better_seed, make, member):
    assert versions.active_version(better_seed).number == 2
    assert "v3, a better seed model than the one behind v2" in page(member(), "overview", better_seed).text
    assert "not the better seed model" in make("train", misses=one_in(5))
    make("finetune")
    assert better_seed.versions.last().parent.number == 3


@pytest.mark.parametrize(("action", "number"), [("delete-version", 3), ("activate", 1)])
def test_deleting_the_better_seed_model_or_activating_another_undoes_its_choice(better_seed, member, action, number):
    response = member().post(reverse(action, args=[better_seed.pk, number]), follow=True)
    assert "Fine-tunes now start from v1." in response.text
    assert versions.starting_seed(better_seed).number == 1


def test_activating_another_fine_tune_of_the_beaten_seed_model_keeps_the_better_one(better_seed):
    sibling = better_seed.versions.get(number=2)
    sibling.pk, sibling.number = None, 4
    sibling.save()
    versions.activate(sibling)
    assert versions.starting_seed(better_seed).number == 3


def test_a_score_leaves_out_the_queries_that_the_version_had_learned(seeded, load, weaksup, member):
    load("test", toy.jsonl([*toy.gold()[:2], "[near|dish]"]))
    scores = json.loads(weaksup("evaluate", "shop", "--json"))
    assert (scores["trained_on"], scores["queries"], scores["f1"]) == (2, 1, 0)
    assert "leaving out 2 that it had learned" in weaksup("evaluate", "shop")
    assert "that it had learned (2)" in page(member(), "models", seeded).text


def test_a_version_that_learned_every_test_query_has_no_test_score(seeded, load, weaksup, member):
    load("test", toy.jsonl(toy.gold()[:2]))
    with pytest.raises(CommandError, match="learned every test query"):
        weaksup("evaluate", "shop")
    assert "test" not in version_summaries(seeded)[0].scores
    assert page(member(), "version", seeded, 1).status_code == 200


def test_two_versions_are_compared_on_the_queries_that_neither_learned(make, seeded, load, member):
    load("dev", toy.jsonl([Record(toy.gold()[0].text)]))
    assert "which is no better" in make("train")
    first, second = (summary.scores["dev"] for summary in version_summaries(seeded))
    assert second["queries"] == first["queries"] + 1
    assert second["f1"] < first["f1"]
    response = page(member(), "version", seeded, 2)
    assert f"on the {first['queries']} dev queries that neither learned" in response.text
    assert response.context["measures"][0][1:] == (first["f1"], first["f1"])


def test_stored_scores_that_included_learned_queries_count_as_old(seeded, weaksup):
    weaksup("evaluate", "shop")
    GATE_MIGRATION.retire_scores_on_learned_queries(apps, None)
    assert not version_summaries(seeded)[0].is_stale
    row = Evaluation.objects.get(subject="dev")
    row.scores["trained_on"] = 2
    row.save()
    GATE_MIGRATION.retire_scores_on_learned_queries(apps, None)
    [summary] = version_summaries(seeded)
    assert (summary.is_stale, summary.left_out_count) == (True, 0)


@pytest.mark.parametrize("template", [*GATE_MIGRATION.EARLIER_VERDICTS, "Took over: {on_dev}."])
def test_verdicts_that_earlier_releases_stored_keep_their_chinese(template):
    verdict = Message(template, on_dev="", on_unseen="", right=0.5, before=0.5)
    with translation.override("zh-hans"):
        assert translate(verdict) != verdict
