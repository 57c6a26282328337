import os
from itertools import combinations
from pathlib import Path

import pytest
from django.urls import reverse
from nervaluate import Evaluator

from labeling.projects.access import ProjectAccess
from labeling.projects.models import Project, Role
from labeling.projects.types import ProjectTypes, create_types
from labeling.review import decisions, team
from tests import toy
from tests.labeling.review_client import act, add_sample, decide, reloaded, shown_to, undo
from weaksup import formats
from weaksup.spans import Record

AS_DISH, AS_PLACE = [(0, 4, "dish")], [(0, 4, "place")]


@pytest.fixture
def sample(seeded):
    return add_sample(seeded, toy.record("[udon|merchant] now"), origin="query")


@pytest.fixture
def require(project, member):
    def save(**fields):
        member().post(reverse("settings", args=[project.pk]), {"double_annotation_percent": 0} | fields)

    return save


def test_an_annotators_approval_waits_for_a_reviewers(sample, project, require, member, export):
    require(needs_second_approval="on")
    annotator, reviewer = member(Role.ANNOTATOR), member(Role.REVIEWER)
    decide(annotator, sample, spans=AS_DISH)
    assert (reloaded(sample).state, export("train")[60:]) == ("check", [])
    assert shown_to(member(Role.ANNOTATOR), project, "check") is None
    assert "only a reviewer" in decide(member(Role.ANNOTATOR), reloaded(sample))
    decide(annotator, reloaded(sample), spans=AS_DISH)
    assert reloaded(sample).state == "check"
    decide(reviewer, shown_to(reviewer, project, "check"))
    assert export("train")[60:] == toy.parse_lines(toy.jsonl(["[udon|dish] now"]))
    undo(reviewer, sample)
    assert (reloaded(sample).state, export("train")[60:]) == ("check", [])


def test_a_reviewer_cannot_confirm_an_approval_that_was_withdrawn(sample, require, member):
    require(needs_second_approval="on")
    annotator = member(Role.ANNOTATOR)
    decide(annotator, sample, spans=AS_PLACE)
    as_leased = reloaded(sample)
    undo(annotator, sample)
    assert "Not saved" in decide(member(Role.REVIEWER), as_leased)
    assert reloaded(sample).state == "pending"


def test_an_annotator_can_neither_read_nor_end_a_dispute(sample, project, require, member):
    require(double_annotation_percent=100)
    first, second = member(Role.ANNOTATOR), member(Role.ANNOTATOR)
    decide(first, sample, spans=AS_DISH)
    decide(second, sample, "reject")
    assert "dish" not in second.get(reverse("history", args=[project.pk, sample.pk])).text
    [card] = second.get(reverse("sample", args=[project.pk, sample.pk])).context["state"]["cards"]
    assert (card["options"], first.user.username in card["why"]) == ([sample.proposal], False)
    assert "only a reviewer" in decide(second, reloaded(sample), spans=AS_DISH)
    project.samples.update(held_until=None)
    [card] = act(member(), project, "deal", queue="disputed", want=1)["cards"]
    assert card["options"] == [card["spans"]] == [[[0, 4, ProjectTypes(project).ids["dish"]]]]


def test_a_flag_takes_its_comment_to_a_reviewer(sample, project, member):
    decide(member(Role.ANNOTATOR), sample, "flag", comment="<b>Noodles?")
    reviewer = member(Role.REVIEWER)
    assert shown_to(reviewer, project) is None
    assert "&lt;b&gt;Noodles?" in act(reviewer, project, "deal", queue="flagged", want=1)["cards"][0]["why"]
    decide(reviewer, reloaded(sample), "reject")
    assert reloaded(sample).state == "rejected"


def test_the_second_person_sees_nothing_of_the_firsts_answer(sample, project, require, member, export):
    require(double_annotation_percent=100)
    first, second = member(Role.ANNOTATOR), member(Role.REVIEWER)
    [before] = act(first, project, "deal", want=1)["cards"]
    decide(first, sample, spans=AS_DISH)
    assert shown_to(first, project) is None
    [after] = act(second, project, "deal", want=1)["cards"]
    assert after | {"seen": None} == before
    assert "dish" not in second.get(reverse("history", args=[project.pk, sample.pk])).text
    assert export("samples")[0]["spans"][0]["label"] == "merchant"


@pytest.mark.parametrize(
    ("opinions", "state"),
    [
        ([("approve", AS_DISH), ("approve", AS_DISH)], "approved"),
        ([("reject", AS_DISH), ("reject", AS_PLACE)], "rejected"),
        ([("approve", AS_DISH), ("approve", AS_PLACE)], "disputed"),
        ([("approve", []), ("reject", [])], "disputed"),
    ],
)
def test_two_opinions_settle_a_sample_only_if_they_agree(sample, require, member, opinions, state):
    require(double_annotation_percent=100)
    for action, spans in opinions:
        assert decide(member(Role.ANNOTATOR), sample, action, spans) is None
    assert reloaded(sample).state == state


def test_one_person_cannot_be_both_opinions(sample, project, require, member):
    require(double_annotation_percent=100)
    reviewer = member(Role.REVIEWER)
    for _ in range(2):
        decide(reviewer, reloaded(sample), spans=AS_DISH)
    assert reloaded(sample).state == "second"
    require()
    decide(reviewer, shown_to(reviewer, project), spans=AS_DISH)
    assert reloaded(sample).state == "approved"


def test_a_reviewer_settles_a_dispute_and_the_agreement_stays_as_it_was(sample, project, require, member, export):
    require(double_annotation_percent=100)
    first, second = member(Role.ANNOTATOR), member(Role.REVIEWER)
    decide(first, sample, spans=[*AS_DISH, (5, 8, "place")])
    decide(second, reloaded(sample), spans=AS_DISH)
    [card] = act(second, project, "deal", queue="disputed", want=1)["cards"]
    assert [len(spans) for spans in card["options"]] == [2, 1]
    act(second, project, "approve", sample.pk, spans=card["options"][0], seen=card["seen"])
    assert export("train")[60:] == toy.parse_lines(toy.jsonl(["[udon|dish] [now|place]"]))
    [(pair, scores)] = member().get(reverse("team", args=[project.pk])).context["agreement"].items()
    assert (pair, scores.f1, scores.exact_match) == ((first.user.username, second.user.username), 2 / 3, 0)


def test_about_the_chosen_share_is_doubled(seeded, require, member):
    require(double_annotation_percent=25)
    access = ProjectAccess(Project.objects.get(), member().user, Role.ANNOTATOR)
    for number in range(200):
        decisions.decide(access, add_sample(seeded, Record(f"text {number}")).pk, decisions.DecisionInput("approve"))
    assert 35 < seeded.samples.filter(state="second").count() < 65


def test_managers_see_throughput_edit_rates_and_time_left(corrected, member):
    annotator, (approved, edited, rejected, undone) = member(Role.ANNOTATOR), corrected.samples.all()[:4]
    decide(annotator, approved, seconds=2)
    decide(annotator, edited, spans=[], seconds=4)
    decide(annotator, rejected, "reject", seconds=10**6)
    decide(annotator, undone, seconds=1)
    undo(annotator, undone)
    page = member().get(reverse("team", args=[corrected.pk])).context
    [person], left = page["people"], corrected.samples.count() - 3
    assert (person["today"], person["hourly"], person["shares"]) == (3, round(3600 / 42), [1 / 3, 1 / 3, 0])
    assert (page["backlog"].seconds, page["backlog"].days) == (42 * left, left / 3)


def test_agreement_on_three_peoples_music_queries_equals_an_independent_scorers(project, member):
    folder = Path(os.environ.get("WEAKSUP_TEST_DATA", "")) / "agreement"
    if not folder.is_dir():
        pytest.skip("WEAKSUP_TEST_DATA names no folder with agreement/, the labels of deezer/music-ner-eacl2023")
    files = [formats.read_gold(folder / f"annotator{number}.bio") for number in (1, 2, 3)]
    labels = sorted({span.label for records in files for record in records for span in record.spans})
    create_types(project, labels)
    project.double_annotation_percent = 100
    seats = [ProjectAccess(project, member().user, Role.ANNOTATOR) for _ in files]
    for pair in combinations(range(3), 2):
        for number, record in enumerate(files[0]):
            sample = add_sample(project, Record(f"{record.text} {pair} {number}"))
            for person in pair:
                decisions.decide(
                    seats[person], sample.pk, decisions.DecisionInput("approve", files[person][number].spans)
                )
    measured = team.agreement(seats[0])
    for pair, scores in zip(combinations(files, 2), measured.values(), strict=True):
        spans = [[[span._replace(end=span.end - 1)._asdict() for span in r.spans] for r in some] for some in pair]
        strict = Evaluator(*spans, tags=labels, loader="dict").evaluate()["overall"]["strict"]
        assert (scores.texts, scores.f1) == (600, pytest.approx(strict.f1))
