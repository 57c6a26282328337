import json
import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from labeling.corpus import selectors
from labeling.projects.models import Role
from labeling.projects.types import ProjectTypes
from labeling.review.models import Decision
from tests import toy
from tests.labeling.review_client import act, add_sample, decide, lease, reloaded, shown_to, undo
from tests.processes.services import wait_until


def test_one_request_approves_and_deals_more_and_a_repeat_is_harmless(corrected, member):
    annotator = member(Role.ANNOTATOR)
    first, *others = lease(annotator, corrected, want=3)
    request = {"spans": first.spans, "token": "once", "have": [sample.pk for sample in others], "want": 2}
    answer, repeat = (act(annotator, corrected, "approve", first.pk, **request) for _ in range(2))
    assert answer == repeat
    assert len({card["id"] for card in answer["cards"]} - {first.pk, *request["have"]}) == 2
    assert list(Decision.objects.values_list("action", "user")) == [("approve", annotator.user.pk)]


def test_a_request_that_arrives_again_after_its_undo_changes_nothing(corrected, member):
    annotator, sample = member(Role.ANNOTATOR), corrected.samples.first()
    for _ in range(2):
        assert decide(annotator, sample, token="late") is undo(annotator, sample) is None
    assert (reloaded(sample).state, sample.decisions.count()) == ("pending", 2)


def test_a_decision_costs_few_queries(corrected, member, django_assert_max_num_queries):
    annotator, sample = member(Role.ANNOTATOR), corrected.samples.first()
    with django_assert_max_num_queries(10):
        act(annotator, corrected, "approve", sample.pk, spans=sample.spans)


def test_an_edit_is_stored_beside_the_proposal_and_undo_brings_the_sample_back(corrected, member):
    annotator = member(Role.ANNOTATOR)
    sample = shown_to(annotator, corrected)
    decide(annotator, sample, spans=[(0, 1, "place")])
    assert reloaded(sample).spans == [[0, 1, ProjectTypes(corrected).ids["place"]]] != sample.proposal
    undo(annotator, sample)
    again = shown_to(annotator, corrected)
    assert (again, again.state, again.spans) == (sample, "pending", sample.proposal)
    assert list(sample.decisions.order_by("pk").values_list("action", flat=True)) == ["edit", "undo"]


def test_spans_are_trimmed_and_an_approval_with_none_is_exported(seeded, member, export):
    annotator = member(Role.ANNOTATOR)
    padded, empty = (add_sample(seeded, toy.record(text), origin="query") for text in ("in Oslo now", "[hello|dish]"))
    decide(annotator, padded, spans=[(2, 8, "place")])
    decide(annotator, empty, spans=[])
    assert export("train")[60:] == toy.parse_lines(toy.jsonl(["in [Oslo|place] now", "hello"]))


def test_a_skipped_sample_goes_to_colleagues_and_comes_back_last(corrected, member):
    first, second = member(Role.ANNOTATOR), member(Role.ANNOTATOR)
    skipped = shown_to(first, corrected)
    decide(first, skipped, "skip")
    assert shown_to(first, corrected) != skipped == shown_to(second, corrected)
    assert "has taken" in decide(first, skipped, "unskip")
    decide(second, skipped, "skip")
    corrected.samples.exclude(pk=skipped.pk).update(state="rejected")
    assert shown_to(first, corrected) == skipped


def test_the_last_sample_waits_for_its_holder_until_the_lease_ends(corrected, member):
    holder, other = member(), member()
    last = shown_to(holder, corrected)
    corrected.samples.exclude(pk=last.pk).update(state="rejected")
    assert act(other, corrected, "deal", want=10) == {"cards": [], "lost": [], "waiting": 1}
    corrected.samples.update(held_until=timezone.now() - timedelta(seconds=1))
    assert shown_to(other, corrected) == last
    assert act(holder, corrected, "deal", want=0, have=[last.pk])["lost"] == [last.pk]


def test_leases_are_renewed_and_nobody_hoards_the_last_few(corrected, member):
    corrected.samples.exclude(pk__in=list(corrected.samples.values_list("pk", flat=True)[:4])).update(state="rejected")
    people = [member() for _ in range(4)]
    leases = [lease(person, corrected) for person in people]
    assert [len(leased) for leased in leases] == [1, 1, 1, 1]
    [held] = leases[0]
    act(people[0], corrected, "deal", want=0, have=[held.pk])
    assert reloaded(held).held_until > held.held_until


def test_a_stale_decision_or_undo_never_overwrites_a_newer_one(corrected, member):
    sample, first = corrected.samples.first(), member()
    decide(first, sample, "reject")
    assert "someone decided on" in decide(member(), sample)
    assert reloaded(sample).state == "rejected"
    decide(member(), reloaded(sample))
    assert "moved on" in undo(first, sample)
    assert reloaded(sample).state == "approved"


def test_only_a_reviewer_overrules_and_undoing_that_restores_the_first_decision(corrected, member):
    sample, reviewer = corrected.samples.first(), member(Role.REVIEWER)
    decide(member(Role.ANNOTATOR), sample, "reject")
    assert "only a reviewer" in decide(member(Role.ANNOTATOR), reloaded(sample))
    decide(reviewer, reloaded(sample))
    assert reloaded(sample).state == "approved"
    undo(reviewer, sample)
    assert reloaded(sample).state == "rejected"


def test_an_annotator_still_owns_a_sample_after_undoing_a_second_thought(corrected, member):
    annotator, sample = member(Role.ANNOTATOR), corrected.samples.first()
    for action in ("approve", "reject"):
        decide(annotator, reloaded(sample), action)
    undo(annotator, sample)
    assert decide(annotator, reloaded(sample), spans=[]) is None


@pytest.mark.parametrize("spans", [[[0, 99, 1]], [[0, 1, 10**6]], [[0, 2, 1], [1, 2, 1]], [[0, 1]], [["0", 1, 1]], [7]])
def test_impossible_spans_are_not_stored(corrected, member, spans):
    dish = ProjectTypes(corrected).ids["dish"]
    spans = json.loads(json.dumps(spans).replace(", 1]", f", {dish}]"))
    assert act(member(), corrected, "approve", corrected.samples.first().pk, spans=spans)["refusal"]
    assert not Decision.objects.exists()


def test_decisions_kept_for_one_person_are_not_saved_as_anothers(corrected, member):
    fields = {"action": "reject", "sample": corrected.samples.first().pk, "token": "t", "spans": "[]"}
    answer = member().post(reverse("act", args=[corrected.pk]), fields | {"user": member().user.pk})
    assert (answer.status_code, Decision.objects.count()) == (403, 0)


def test_a_card_shows_the_dictionary_and_how_people_labelled_similar_texts(seeded, load, member):
    load("dictionary", "text,type,city\nzinc bar,merchant,Lyon\n")
    load("dev", toy.jsonl(["zinc [bar|place] two"]))
    reviewer = member(Role.REVIEWER)
    earlier, bulk = (add_sample(seeded, toy.record(text)) for text in ("zinc [bar|dish] one", "zinc [bar|dish] six"))
    decide(reviewer, earlier)
    reviewer.post(reverse("approve-page", args=[seeded.pk]), {"shown": bulk.pk, "ticked": bulk.pk})
    add_sample(seeded, toy.record("[zinc bar|merchant]"))

    def why():
        return act(reviewer, seeded, "deal", want=10)["cards"][0]["why"]

    assert [word in why() for word in ("city: Lyon", "</mark> one", " two", " six")] == [True, True, False, False]
    decide(reviewer, reloaded(earlier), "reject")
    assert "</mark> one" not in why()


@pytest.mark.parametrize("change", [{"type": "dish"}, {"delete": "yes", "type": "merchant"}])
def test_fixing_the_entry_from_the_review_page_settles_its_sample(corrected, member, change):
    sample, types = corrected.samples.first(), ProjectTypes(corrected)
    fields = change | {"entry": sample.entry_id, "text": sample.text, "type": types.ids[change["type"]]}
    answer = member(Role.REVIEWER).post(reverse("fix-entry", args=[corrected.pk, sample.pk]), fields)
    assert json.loads(answer["HX-Trigger-After-Settle"]) == {"entry-fixed": {"isSettled": True}}
    assert [entry.type.name for entry in selectors.entries(corrected).filter(key=sample.key)] == (
        [] if "delete" in change else ["dish"]
    )
    assert (reloaded(sample).state, Decision.objects.get().action) == ("retired", "fix")


def test_the_history_holds_every_step_and_the_texts_earlier_samples(corrected, member, weaksup, add_version):
    reviewer, first = member(Role.REVIEWER), corrected.samples.first()
    weaksup("approve", "shop", "--min-ratio", 0)
    reviewer.post(reverse("undo-bulk", args=[corrected.pk, corrected.bulk_approvals.get().pk]))
    add_version()
    weaksup("correct", "shop")
    sample = corrected.samples.get(key=first.key, state="pending")
    decide(reviewer, sample, "flag", comment="Is it a chain?")
    undo(reviewer, sample)
    events = reviewer.get(reverse("history", args=[corrected.pk, sample.pk])).context["history"]
    assert [(event.label, event.comment) for event in events] == [
        *[(label, "") for label in ("Proposed", "Approved in bulk", "Bulk approval undone", "Proposed")],
        ("Flagged", "Is it a chain?"),
        ("Undone", ""),
    ]


@pytest.mark.django_db(transaction=True)
def test_sixteen_people_at_once_never_share_a_sample_or_lose_a_decision(seeded, member):
    for number in range(160):
        add_sample(seeded, toy.record(f"[text|dish] {number}"), origin=("entry", "query")[number % 2])
    taken, errors = [], []

    def annotate(client):
        try:
            leased = act(client, seeded, "deal", want=10)["cards"]
            while leased:
                card, *leased = leased
                taken.append(card["id"])
                more = {"have": [other["id"] for other in leased], "want": 10 - len(leased)} if len(leased) < 4 else {}
                answer = act(client, seeded, "approve", card["id"], spans=card["spans"], **more)
                assert not answer.get("refusal")
                assert not answer.get("lost")
                leased += answer.get("cards", [])
        except Exception as error:
            errors.append(error)
        finally:
            connection.close()

    threads = [threading.Thread(target=annotate, args=[member(Role.ANNOTATOR)]) for _ in range(16)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert errors == []
    assert len(taken) == len(set(taken)) == Decision.objects.count() == 160
    assert selectors.queries(seeded, "train").count() == 60 + 80


@pytest.mark.django_db(transaction=True)
def test_decisions_made_during_a_load_of_100_000_rows_are_all_stored(seeded, member, load):
    samples = [add_sample(seeded, toy.record(f"[text|dish] {number}"), origin="query") for number in range(40)]
    annotator, answers, overlapped = member(Role.ANNOTATOR), [], []

    def annotate():
        try:
            wait_until(seeded.loads.filter(state="staging").exists)
            for sample in samples:
                answers.append(decide(annotator, sample))
                overlapped.append(seeded.loads.filter(state="staging").exists())
        finally:
            connection.close()

    thread = threading.Thread(target=annotate)
    thread.start()
    load("queries", "".join(f"query {number}\ntext {number}\n" for number in range(50_000)))
    thread.join()
    assert (answers, any(overlapped)) == ([None] * 40, True)
    assert (selectors.queries(seeded, "train").count(), selectors.queries(seeded, "raw").count()) == (100, 100_000)
