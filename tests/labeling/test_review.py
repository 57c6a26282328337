import json
import math
import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from labeling.projects.models import Role
from labeling.projects.types import Types
from labeling.review import decisions, queue
from labeling.review.models import Decision
from weaksup.formats.jsonl import span_objects


def decide(client, sample, action, spans=None):
    spans = span_objects(Types(sample.project).spans(sample.spans)) if spans is None else spans
    fields = {"action": action, "revision": sample.revision, "spans": json.dumps(spans)}
    return client.post(reverse("sample", args=[sample.project_id, sample.pk]), fields, headers={"HX-Request": "true"})


def shown_to(client, project, queue=""):
    return client.get(reverse("review", args=[project.pk]), {"queue": queue}).context["sample"]


def test_approving_answers_with_the_next_sample_and_a_repeat_is_harmless(corrected, member):
    annotator = member(Role.ANNOTATOR)
    first = shown_to(annotator, corrected)
    answer, repeat = decide(annotator, first, "approve"), decide(annotator, first, "approve")
    assert answer.context["sample"] == repeat.context["sample"] != first
    assert repeat.context["notice"] == ""
    assert list(Decision.objects.values_list("action", "user")) == [("approve", annotator.user.pk)]


def test_an_edit_is_stored_beside_the_proposal_and_undo_brings_the_sample_back(corrected, member):
    annotator = member(Role.ANNOTATOR)
    sample = shown_to(annotator, corrected)
    decide(annotator, sample, "approve", [{"start": 0, "end": 1, "label": "place"}])
    sample.refresh_from_db()
    assert sample.spans == [[0, 1, Types(corrected).ids["place"]]] != sample.proposal
    annotator.post(reverse("undo", args=[corrected.pk, Decision.objects.get().pk]))
    again = shown_to(annotator, corrected)
    assert (again, again.state, again.spans) == (sample, "pending", sample.proposal)
    assert list(sample.decisions.order_by("pk").values_list("action", flat=True)) == ["edit", "undo"]


def test_a_skipped_sample_goes_to_colleagues_and_comes_back_last(corrected, member):
    first, second = member(Role.ANNOTATOR), member(Role.ANNOTATOR)
    skipped = shown_to(first, corrected)
    assert decide(first, skipped, "skip").context["sample"] != skipped
    assert shown_to(second, corrected) == skipped
    decide(second, skipped, "skip")
    corrected.samples.exclude(pk=skipped.pk).update(state="rejected")
    assert shown_to(first, corrected) == skipped


def test_the_last_sample_waits_for_its_holder_until_the_lease_ends(corrected, member):
    holder, other = member(), member()
    last = shown_to(holder, corrected)
    corrected.samples.exclude(pk=last.pk).update(state="rejected")
    assert "Colleagues hold the last samples" in other.get(reverse("review", args=[corrected.pk])).text
    corrected.samples.update(held_until=timezone.now() - timedelta(seconds=1))
    assert shown_to(other, corrected) == last


def test_a_stale_decision_never_overwrites_a_newer_one(corrected, member):
    sample = corrected.samples.first()
    decide(member(), sample, "reject")
    assert "someone decided on it first" in decide(member(), sample, "approve").context["notice"]
    assert corrected.samples.get(pk=sample.pk).state == "rejected"


def test_only_a_reviewer_overrules_and_undoing_that_restores_the_first_decision(corrected, member):
    sample, reviewer = corrected.samples.first(), member(Role.REVIEWER)
    decide(member(Role.ANNOTATOR), sample, "reject")
    sample.refresh_from_db()
    assert "only a reviewer" in decide(member(Role.ANNOTATOR), sample, "approve").context["notice"]
    decide(reviewer, sample, "approve")
    assert corrected.samples.get(pk=sample.pk).state == "approved"
    decisions.undo(Decision.objects.last(), reviewer.user)
    assert corrected.samples.get(pk=sample.pk).state == "rejected"


@pytest.mark.parametrize("span", [{"start": 0, "end": 99, "label": "dish"}, {"start": 0, "end": 1, "label": "other"}])
def test_impossible_spans_are_not_stored(corrected, member, span):
    assert decide(member(), corrected.samples.first(), "approve", [span]).context["notice"]
    assert not Decision.objects.exists()


def test_bulk_approval_goes_by_ratio_makes_no_gold_and_is_undone_as_a_whole(corrected, member, export):
    likely, overruled, unscored = corrected.samples.order_by("pk")[:3]
    corrected.samples.update(log_ratio=math.log(0.01))
    corrected.samples.filter(pk__in=[likely.pk, overruled.pk]).update(log_ratio=math.log(0.5))
    corrected.samples.filter(pk=unscored.pk).update(log_ratio=None)
    assert decisions.approve_in_bulk(corrected, min_ratio=0.5) == 2
    assert (len(export("train")), Decision.objects.count()) == (60, 0)
    decide(member(Role.ANNOTATOR), overruled, "approve")
    assert decisions.undo_bulk(corrected.bulk_approvals.get()) == 1
    assert list(corrected.samples.filter(state="approved")) == [overruled]
    assert unscored not in decisions.pending_from(corrected, 1e-9)
    assert unscored in decisions.pending_from(corrected, 0)


@pytest.mark.django_db(transaction=True)
def test_people_working_at_once_never_share_a_sample_or_lose_a_decision(corrected, member):
    taken, errors = [], []

    def annotate(user):
        try:
            while sample := queue.next_sample(corrected, user):
                taken.append(sample.pk)
                decisions.reject(sample, user, revision=0)
        except Exception as error:
            errors.append(error)
        finally:
            connection.close()

    threads = [threading.Thread(target=annotate, args=[member().user]) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert errors == []
    assert len(taken) == len(set(taken)) == Decision.objects.count() == corrected.samples.count()


def test_an_annotator_still_owns_a_sample_after_undoing_a_second_thought(corrected, member):
    annotator, sample = member(Role.ANNOTATOR), corrected.samples.first()
    for action in ("approve", "reject"):
        decide(annotator, corrected.samples.get(pk=sample.pk), action)
    decisions.undo(Decision.objects.last(), annotator.user)
    assert decide(annotator, corrected.samples.get(pk=sample.pk), "approve", []).context["notice"] == ""
