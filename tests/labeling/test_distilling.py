import json

import pytest
from django.core.management import CommandError
from django.urls import reverse

from labeling.dashboard.status import project_status
from labeling.registry import versions
from tests import toy
from weaksup.training import distillation

RAW = [f"{dish} near {place} now" for dish in toy.DISHES for place in toy.PLACES]


@pytest.fixture(autouse=True)
def _short_lessons(monkeypatch):
    monkeypatch.setattr(distillation, "TARGET_QUERIES", 300)
    monkeypatch.setattr(distillation, "MIN_STEPS", 150)


@pytest.mark.parametrize(
    "options",
    [[], ["--objective", "distributions"], ["--objective", "labels"], ["--tagger", "transformer", "--layers", 1]],
)
def test_a_student_learns_its_teachers_predictions_and_does_not_take_over(seeded, load, weaksup, encoder, options):
    load("queries", "\n".join(RAW))
    assert "A student of v1" in weaksup("distill", "shop", "--encoder", encoder, *options)
    assert json.loads(weaksup("evaluate", "shop", "--model", 2, "--json"))["f1"] > 0.9
    assert versions.get_version(seeded, None).number == project_status(seeded).latest.version.number == 1


def test_the_button_makes_a_student_that_serves_and_is_plotted(seeded, member, work):
    manager = member()
    assert "Load more" in manager.get(reverse("distill", args=[seeded.pk])).text
    manager.post(reverse("distill", args=[seeded.pk]), {"tagger": "idcnn", "serve": "on"})
    work()
    assert (versions.active_version(seeded).number, versions.get_version(seeded, None).number) == (1, 2)
    page = manager.get(reverse("models", args=[seeded.pk]))
    assert [point["label"] for point in page.context["speed_chart"]["points"]] == ["v1", "v2"]
    assert "A student of v1" in manager.get(reverse("version", args=[seeded.pk, 2])).text


def test_a_student_never_learns_a_dev_query(seeded, load, weaksup, monkeypatch):
    dev = {record.text for record in toy.gold()[60:]}
    load("queries", "\n".join([*RAW, *dev]))
    read, taught = set(), distillation.label_with_teacher
    monkeypatch.setattr(distillation, "label_with_teacher", lambda *given: read.update(given[-1]) or taught(*given))
    weaksup("distill", "shop")
    assert read > set(RAW)
    assert read.isdisjoint(dev)


def test_the_objective_follows_the_amount_of_text():
    assert list(map(distillation.objective_for, (3_000, 50_000, 10**6))) == ["logits", "distributions", "labels"]


def test_there_must_be_a_teacher(loaded, weaksup):
    with pytest.raises(CommandError, match="no model yet"):
        weaksup("distill", "shop")
