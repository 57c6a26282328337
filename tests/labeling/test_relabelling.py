"""Gold goes back to people when a type is added after it, or when its labels are suspect."""

import pytest
from django.urls import reverse

from labeling.corpus import editing, selectors
from labeling.datasets import entries
from labeling.datasets.loads import undo_load
from labeling.datasets.types import merge_types
from labeling.mining import candidates
from labeling.projects.models import Project, Role
from labeling.projects.types import ProjectTypes, create_types
from labeling.review import bulk, relabelling
from labeling.review.groups import SampleGroup
from labeling.review.models import OPEN
from labeling.training.data import take_snapshot
from tests import toy
from tests.labeling.review_client import act, decide, lease, reloaded, shown_to, undo
from weaksup import mining

TRAIN, DEV = "cheap [ramen|dish]", "cheap [tacos|dish] in [soho|place]"
PRICES = "text,type\ncheap,price\n"
OLD = toy.record(DEV).spans
NEW = toy.record("[cheap|price] [tacos|dish] in [soho|place]").spans


@pytest.fixture
def old_gold(project, load):
    load("train", toy.jsonl([TRAIN, "[pizza|dish] in [harlem|place]"]))
    load("dev", toy.jsonl([DEV]))
    return project


@pytest.fixture
def offered(old_gold, load):
    load("dictionary", PRICES)
    return old_gold.samples.get(text=toy.record(DEV).text)


@pytest.fixture
def suspect(old_gold):
    relabelling.send_suspects(old_gold, [selectors.queries(old_gold, "dev").get().pk])
    return old_gold.samples.get()


def waiting(project):
    return sorted(project.samples.filter(state__in=OPEN).values_list("text", flat=True))


def dev_spans(project):
    return ProjectTypes(project).from_stored(selectors.queries(project, "dev").get().spans)


def unknown(project):
    snapshot = take_snapshot(project, ProjectTypes(project), with_samples=False, with_dictionary=False, seed=0)
    return [record.unknown for record in snapshot.material.gold if record.unknown]


def add_entry(project, text, name):
    entries.save_entry(project, None, text=text, type=project.live_types.get(name=name), frequency=1)


def card_of(client, sample):
    return client.get(reverse("sample", args=[sample.project_id, sample.pk])).context["state"]["cards"][0]


def test_a_dictionary_of_the_types_that_gold_uses_offers_nothing(old_gold, load):
    load("dictionary", "text,type\ncheap,dish\nramen,place\n")
    assert waiting(old_gold) == []


def test_a_loaded_type_offers_the_old_gold_that_holds_it_and_the_overview_says_so(offered, project, member):
    assert waiting(project) == ["cheap ramen", "cheap tacos in soho"]
    assert "labelled again</a>: 2." in member().get(reverse("overview", args=[project.pk])).text


def test_a_type_from_the_types_page_offers_only_the_gold_that_is_older(old_gold, load):
    create_types(old_gold, ["price"])
    load("train", toy.jsonl(["cheap [curry|dish]"]))
    editing.label_query(selectors.queries(old_gold, "dev").get(), spans=OLD, split="dev")
    add_entry(old_gold, "Cheap", "price")
    assert waiting(old_gold) == ["cheap ramen"]
    entries.delete_entry(selectors.entries(old_gold).get())
    assert waiting(old_gold) == []


def test_a_match_in_other_spacing_is_offered_and_stays(project, load):
    load("train", toy.jsonl(["iphone13 [case|product]", "IPHONE13 [case|product]"]))
    load("dictionary", "text,type\niphone 13,model\n")
    assert len(waiting(project)) == 2


def test_accepted_candidates_offer_old_gold_until_they_are_undone(old_gold):
    [price] = create_types(old_gold, ["price"])
    candidates.store(old_gold, [mining.Candidate("cheap", str(price.pk), 0.5, 2, ())], "text", "")
    ids = [old_gold.candidates.get().pk]
    candidates.accept(old_gold, ids)
    assert len(waiting(old_gold)) == 2
    candidates.undo(old_gold, ids)
    assert waiting(old_gold) == []


def test_the_matches_are_unknown_in_training_until_a_person_decides(offered, project, member):
    assert unknown(project) == [((0, 5),)]
    decide(member(), project.samples.get(text="cheap ramen"))
    assert unknown(project) == []


def test_only_train_is_shown_the_dictionarys_matches(offered, project, member):
    client = member()
    assert len(card_of(client, project.samples.get(text="cheap ramen"))["options"]) == 2
    assert card_of(client, offered)["options"] == [offered.old_spans]


def test_approving_updates_the_same_row_in_its_split_and_undo_restores_it(offered, project, member):
    client = member(Role.ANNOTATOR)
    assert decide(client, offered, spans=NEW) is None
    assert (selectors.queries(project, "dev").get().pk, dev_spans(project)) == (offered.gold_id, NEW)
    assert undo(client, offered) is None
    assert (selectors.queries(project, "dev").get().pk, dev_spans(project)) == (offered.gold_id, OLD)


@pytest.mark.parametrize("action", ["reject", "skip", "flag"])
def test_no_other_action_touches_the_gold(offered, project, member, action):
    assert decide(member(), offered, action, spans=()) is None
    assert dev_spans(project) == OLD


def test_gold_waits_for_a_second_approval_and_is_never_approved_in_bulk(offered, project, member):
    assert bulk.approve_group(project, SampleGroup(origin="gold")).count == 0
    Project.objects.update(needs_second_approval=True)
    decide(member(Role.ANNOTATOR), offered, spans=NEW)
    assert dev_spans(project) == OLD
    decide(member(), reloaded(offered))
    assert dev_spans(project) == NEW


def test_gold_that_was_edited_meanwhile_is_not_overwritten_or_dealt(offered, project, member):
    editing.label_query(selectors.queries(project, "dev").get(), spans=(), split="dev")
    client = member()
    assert "has changed meanwhile" in decide(client, offered, spans=NEW)
    decide(client, project.samples.get(text="cheap ramen"))
    assert (lease(client, project, "gold"), waiting(project), dev_spans(project)) == ([], [], ())


def test_a_query_is_offered_once_for_each_new_type(offered, project, member, load):
    decide(member(), offered)
    add_entry(project, "in", "price")
    assert "cheap tacos in soho" not in waiting(project)
    load("dictionary", "text,type\ncheap tacos,deal\n")
    assert "cheap tacos in soho" in waiting(project)


def test_loading_more_gold_keeps_the_offers(offered, project, load):
    load("train", toy.jsonl(["[curry|dish]"]))
    assert len(waiting(project)) == 2


def test_undoing_the_load_withdraws_the_offers_and_deletes_the_type(offered, project, load):
    undo_load(project.loads.first())
    assert (waiting(project), unknown(project), project.types.filter(name="price").exists()) == ([], [], False)
    load("dictionary", PRICES)
    assert len(waiting(project)) == 2


@pytest.mark.parametrize("names", [("price", "dish"), ("dish", "price")])
def test_merging_the_type_with_an_old_one_withdraws_the_offers(offered, project, names):
    merge_types(*(project.types.get(name=name) for name in names))
    assert (waiting(project), unknown(project)) == ([], [])


def test_a_suspect_is_sent_once_and_shows_no_labels(suspect, project, member):
    assert relabelling.send_suspects(project, [suspect.gold_id]) == 0
    client = member()
    assert shown_to(client, project, "gold") == suspect
    card = card_of(client, suspect)
    history = client.get(reverse("history", args=[project.pk, suspect.pk])).text
    assert (card["spans"], card["options"], "soho" in card["why"] + history) == ([], [], False)


def test_only_dev_queries_can_be_sent_as_suspects(old_gold):
    assert relabelling.send_suspects(old_gold, [selectors.queries(old_gold, "train").first().pk]) == 0


def test_a_suspect_that_is_labelled_the_same_again_is_settled(suspect, project, member):
    decide(member(Role.ANNOTATOR), suspect, spans=OLD)
    assert (reloaded(suspect).state, dev_spans(project)) == ("approved", OLD)


def test_a_reviewer_settles_between_a_suspects_old_and_new_labels(suspect, project, member):
    annotator, reviewer = member(Role.ANNOTATOR), member(Role.REVIEWER)
    decide(annotator, suspect, spans=OLD[:1])
    assert (reloaded(suspect).state, dev_spans(project)) == ("disputed", OLD)
    assert card_of(annotator, suspect)["options"] == []
    assert "only a reviewer" in decide(annotator, reloaded(suspect), spans=OLD[:1])
    assert card_of(reviewer, suspect)["options"] == [suspect.old_spans, suspect.old_spans[:1]]
    decide(reviewer, reloaded(suspect), spans=OLD[:1])
    assert dev_spans(project) == OLD[:1]
    undo(reviewer, suspect)
    assert (reloaded(suspect).state, dev_spans(project)) == ("disputed", OLD)


def test_approving_a_flagged_suspect_does_not_replace_labels_that_nobody_compared(suspect, project, member):
    decide(member(Role.ANNOTATOR), suspect, "flag")
    decide(member(Role.REVIEWER), reloaded(suspect))
    assert (reloaded(suspect).state, dev_spans(project)) == ("disputed", OLD)


def test_the_blind_queue_reports_its_progress_with_each_decision(project, load, member):
    load("queries", "cheap ramen\n")
    client = member()
    assert act(client, project, "approve", shown_to(client, project, "blind").pk, queue="blind")["splits"]["dev"] == 1
