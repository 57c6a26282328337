"""Stale pages, repeats, undos and reloads: what a person did stands, and what a page says is true."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from labeling.corpus import editing, selectors
from labeling.dashboard.status import project_status
from labeling.datasets import entries
from labeling.datasets.loads import undo_load
from labeling.datasets.types import delete_type, merge_types
from labeling.jobs import dispatch
from labeling.jobs.kinds import JobSpec
from labeling.mining import candidates
from labeling.mining.fields import map_fields, replace_phrases
from labeling.projects import links
from labeling.projects.models import Project, Role
from labeling.projects.types import ProjectTypes
from labeling.registry import versions
from labeling.review import bulk, samples
from labeling.review.groups import SampleGroup
from labeling.training import counts, data
from tests import toy
from tests.labeling.review_client import act, add_sample, decide, lease, reloaded
from tests.labeling.test_accounts import secret_on
from weaksup.errors import WeaksupError
from weaksup.mining import Candidate
from weaksup.mining.clicks import ClickPhrase

LOG = "".join(f"ramen {number} near soho\t{number + 1}\n" for number in range(30))


@pytest.fixture
def url(project):
    return lambda name, *arguments: reverse(name, args=[project.pk, *arguments])


def seen(client, url):
    return re.search(r'name="seen" value="(\w+)"', client.get(url).text)[1]


def send(client, url, **fields):
    """As the pages' script sends a form."""
    return client.post(url, fields, headers={"Weaksup-Form": "1"}).json()


def is_stale(answer):
    return answer.get("refusal", "").startswith("Not saved")


def preview(client, url, kind, content):
    return client.post(
        url("load"), {"kind": kind, "upload": SimpleUploadedFile("f.txt", content.encode())}, follow=True
    )


def test_stale_settings_do_not_overwrite_newer_guidelines(project, member, url):
    first, second = member(), member()
    form = {"name": "shop", "double_annotation_percent": 0, "seen": seen(second, url("settings"))}
    assert "next" in send(first, url("settings"), **form | {"guidelines": "a\r\n" * 9_999 + "a", "name": "new"})
    assert is_stale(send(second, url("settings"), **form, needs_second_approval="on"))
    project.refresh_from_db()
    assert (project.name, len(project.guidelines), project.needs_second_approval) == ("new", 19_999, False)


def test_every_form_that_edits_a_row_refuses_a_stale_page(loaded, member, url):
    manager, ids = member(), ProjectTypes(loaded).ids
    entry, query = selectors.entries(loaded).first(), selectors.queries(loaded, "dev").first()
    rule, field = loaded.rules.create(pattern="a", type=entry.type), loaded.document_fields.create(name="title")
    colleague = loaded.memberships.get(user=member(Role.ANNOTATOR).user)
    colleague.user.username = "a"
    colleague.user.save()
    forms = {
        (url("entry", entry.pk),) * 2: {"text": entry.text, "type": ids["dish"], "frequency": 1},
        (url("query", query.pk),) * 2: {"spans": "[]", "split": "test"},
        (url("rule", rule.pk),) * 2: {"pattern": "b", "type": ids["dish"]},
        (url("types"), url("change-type", ids["dish"])): {"name": "food"},
        (url("fields"),) * 2: {str(field.pk): ids["dish"]},
        (url("members"), url("change-member", colleague.pk)): {"role": Role.REVIEWER},
    }
    for (page, action), form in forms.items():
        state = seen(manager, page)
        assert "next" in send(manager, action, seen=state, **form), action
        assert is_stale(send(manager, action, seen=state, **form)), action


def test_an_entry_that_a_load_has_replaced_gives_no_404(loaded, load, member, url):
    manager, entry = member(), selectors.entries(loaded).first()
    state = seen(manager, url("entry", entry.pk))
    load("dictionary", f"text,type,frequency\n{entry.text},merchant,9\n")
    assert is_stale(send(manager, url("entry", entry.pk), seen=state, text="x", type=entry.type_id, frequency=1))
    assert entry.text in manager.get(url("entry", entry.pk), follow=True).text


def test_a_refusal_names_its_field_and_saving_returns_to_the_list(loaded, member, url):
    manager, (entry, other) = member(), selectors.entries(loaded)[:2]
    assert send(manager, url("rules"), pattern="(", type=entry.type_id)["field"] == "pattern"
    address = url("entry", entry.pk) + "?next=/list%3Fq%3Dra"
    form = {"type": entry.type_id, "frequency": 2}
    assert send(manager, address, text=other.text, **form)["field"] == "text"
    assert send(manager, address, text="new", **form) == {"next": "/list?q=ra"}
    assert "example.com" not in send(manager, url("entry", entry.pk) + "?next=//example.com", text="x", **form)["next"]
    assert "signed out" in send(Client(), address, text="new", **form)["refusal"]


@pytest.fixture
def mined(loaded):
    dish = str(ProjectTypes(loaded).ids["dish"])
    return lambda: candidates.store(loaded, [Candidate(text, dish, 0.9, 2) for text in ("pho", "udon")], "text", "")


def test_a_candidate_that_is_gone_or_decided_is_refused_and_undo_takes_only_ones_own(loaded, mined, member, url):
    first, second = member(), member()
    mined()
    old = loaded.candidates.get(text="pho").pk
    mined()
    assert is_stale(send(first, url("decide-candidates"), action="accept", ids=old))
    pho = loaded.candidates.get(text="pho").pk
    assert send(first, url("decide-candidates"), action="accept", ids=pho) == {}
    assert "'pho' has been decided" in send(second, url("decide-candidates"), action="reject", ids=pho)["refusal"]
    assert is_stale(send(second, url("undo-candidates"), ids=pho))
    assert selectors.entries(loaded).filter(text="pho").exists()


def test_text_mining_leaves_a_click_logs_type(loaded, mined):
    replace_phrases(loaded, [ClickPhrase("pho", 1, 0.2, {"name": 1})], "clicks.csv")
    map_fields(loaded, {"name": ProjectTypes(loaded).ids["merchant"]})
    mined()
    assert loaded.candidates.get(text="pho").type.name == "merchant"


def test_undo_after_a_page_of_flags_takes_back_the_flags_alone(corrected, member, url):
    reviewer, ids = member(), list(corrected.samples.values_list("pk", flat=True))
    reviewer.post(url("approve-page"), {"shown": ids[:3], "ticked": ids[:3]})
    reviewer.post(url("approve-page"), {"shown": ids[3:5]})
    page = reviewer.get(url("samples"))
    assert "Undo your last 0 and 2 flagged" in page.text
    reviewer.post(url("undo-bulk", page.context["last_bulk"].pk))
    states = samples.state_counts(corrected)
    assert (states["approved"], states["flagged"]) == (3, 0)


def test_the_review_page_can_undo_a_flag_from_the_grid_and_a_skip(corrected, member, url):
    reviewer, (flagged, approved, skipped) = member(), corrected.samples.all()[:3]
    reviewer.post(url("approve-page"), {"shown": [flagged.pk]})
    decide(reviewer, approved)
    act(reviewer, corrected, "skip", skipped.pk)
    recent = reviewer.get(url("review")).context["state"]["recent"]
    assert [one["action"] for one in recent] == ["skip", "approve", "flag"]
    assert act(reviewer, corrected, "unskip", skipped.pk)["restored"]["id"] == skipped.pk
    assert "refusal" not in act(reviewer, corrected, "undo", flagged.pk, token=recent[2]["token"])


def test_opening_the_blind_queue_leaves_bulk_approvals_standing_but_out_of_training(seeded, load, weaksup, member):
    load("queries", LOG)
    weaksup("label", "shop")
    bulk.approve_group(seeded, SampleGroup(origin="query"))
    lease(member(), seeded, "blind")
    assert samples.state_counts(seeded)["approved"] == 30
    assert counts.approved(seeded).bulk == data.approved_samples(seeded).count() == 10


def test_a_reload_brings_back_nothing_that_a_person_removed(project, load, export):
    gold = toy.jsonl(["[joes|dish]", "[joes|merchant]", "[soho|place]"])
    dictionary = "text,type\npho,dihs\nramen,dish\n"
    load("train", gold)
    load("dictionary", dictionary)
    for row in selectors.queries(project, "train")[1:]:
        editing.delete_row(row)
    misspelt = selectors.entries(project).get(text="pho")
    entries.delete_entry(misspelt)
    delete_type(misspelt.type)
    before = export("gold"), export("dictionary"), list(ProjectTypes(project).ids)
    for kind in ("train", "dev", "gold"):
        load(kind, gold)
    load("dictionary", dictionary)
    assert (export("gold"), export("dictionary"), list(ProjectTypes(project).ids)) == before


def test_one_text_has_one_place_in_the_gold(loaded, load, export, member, url):
    dev, train = toy.gold()[60], toy.gold()[0]
    assert "left in another split" in load("train", toy.jsonl([dev, dev.text.upper() + " "]))
    load("queries", dev.text.upper())
    raw, gold = (selectors.queries(loaded, split).first() for split in ("raw", "dev"))
    manager = member()
    assert manager.post(url("add-query"), {"text": raw.text}).url == url("query", gold.pk)
    assert manager.get(url("query", raw.pk)).url == url("query", gold.pk)
    assert is_stale(send(manager, url("query", raw.pk), spans="[]", split="train"))
    load("test", toy.jsonl([train]))
    assert [row["split"] for row in export("gold") if row["text"] in (train.text, dev.text)] == ["dev", "test"]
    undo_load(loaded.loads.first())
    assert len(export("train")) == 60


@pytest.mark.parametrize(
    ("first", "second", "options", "merged", "undone"),
    [("dish,7", "Dish,5", [], 12, 7), ("dish,7\npho,Dish,5", "dish,8\npho,Dish,6", ["--replace"], 14, 12)],
)
def test_undoing_a_load_after_a_merge_takes_back_its_part(
    project, load, export, first, second, options, merged, undone
):
    load("dictionary", f"text,type,frequency\npho,{first}\n")
    load("dictionary", f"text,type,frequency\npho,{second}\n", *options)
    merge_types(project.types.get(name="Dish"), project.types.get(name="dish"))
    assert export("dictionary") == [{"text": "pho", "type": "dish", "frequency": merged}]
    undo_load(project.loads.first())
    assert export("dictionary") == [{"text": "pho", "type": "dish", "frequency": undone}]


def test_a_type_is_deletable_exactly_if_nothing_in_sight_uses_it(seeded, load, member, url):
    load("dictionary", "text,type\nsofa,furniture\n")
    load("dictionary", toy.dictionary_tsv(), "--replace")
    furniture = seeded.types.get(name="furniture")
    sample = add_sample(seeded, toy.record("[sofa|dish]"), prediction=[[0, 4, furniture.pk]])
    with pytest.raises(WeaksupError, match="cannot be deleted"):
        delete_type(furniture)
    samples.retire(seeded.samples.all())
    delete_type(furniture)
    assert member().get(url("sample", sample.pk)).status_code == 200
    undo_load(seeded.loads.first())


def test_a_repaired_log_replaces_its_earlier_copy_and_another_log_adds(project, load, export, member, url):
    def frequency():
        return next(row["frequency"] for row in export("queries") if row["text"] == "ramen 1 near soho")

    load("queries", "ramen 1 near soho\t100\n")
    load("queries", LOG)
    assert "again, with changes" in preview(member(), url, "queries", LOG + "mended\n").text
    for lines in ("mended\n", "mended\nmended too\n"):
        assert "again, with changes" in load("queries", LOG + lines)
        assert frequency() == 102
    load("queries", LOG.replace("\t", "\t1"))
    assert frequency() == 114


def test_a_repeated_request_does_not_do_it_twice(loaded, member, url, client):
    manager, dish = member(), ProjectTypes(loaded).ids["dish"]
    address = preview(manager, url, "queries", "pho\n").request["PATH_INFO"]
    assert len({manager.post(address, {"action": "load"}).url for _ in range(2)}) == 1
    for _ in range(2):
        manager.post(url("rules"), {"pattern": "a", "type": dish})
    assert loaded.rules.count() == 1
    invitation = secret_on(manager.post(url("invite"), {"role": Role.ANNOTATOR}, follow=True))
    form = {"username": "new", "password1": "correct horse", "password2": "correct horse"}
    assert [client.post(invitation, form).status_code for _ in range(2)] == [302, 302]


def test_the_page_that_shows_a_secret_is_safe_to_reload(project, member, url):
    manager = member()
    page = manager.post(url("reset-password", project.memberships.get().pk), follow=True)
    assert page.request["REQUEST_METHOD"] == "GET"
    assert secret_on(page) not in manager.get(page.request["PATH_INFO"]).text
    assert links.find(secret_on(page).split("/")[-2])


def test_the_overview_compares_only_scores_from_the_same_dev_set(corrected, weaksup, load, member, url):
    weaksup("finetune", "shop")
    assert None not in project_status(corrected).compared_f1
    load("dev", toy.jsonl(["[pho|dish] today"]))
    weaksup("evaluate", "shop", "--model", 2)
    assert project_status(corrected).compared_f1[1] is None
    assert "score again" in member().get(url("overview")).text


def test_the_overview_lights_fine_tune_for_new_approvals_though_their_total_fell(corrected):
    corrected.versions.update(trained_on={"gold": 60, "approved": 500})
    assert project_status(corrected).next_step == "review"
    bulk.approve_group(corrected, SampleGroup())
    assert project_status(corrected).next_step == "finetune"


def test_the_overview_counts_held_entries_and_reviewed_queries_and_shows_every_job_and_a_pin(
    corrected, add_version, weaksup, load, member, url
):
    manager = member()
    lease(manager, corrected)
    add_version()
    weaksup("correct", "shop")
    load("queries", LOG)
    weaksup("label", "shop")
    decide(manager, corrected.samples.filter(origin="query").first())
    versions.pin(corrected, corrected.versions.get(number=1))
    dispatch.create(JobSpec(corrected, "distill", "Distill v2"))
    page = manager.get(url("overview"))
    assert page.context["status"].uncorrected_entries == 0
    assert all(words in page.text for words in ("and 1 queries that", "Distill v2", "v1</a> is pinned"))


def test_a_dictionarys_preview_counts_entries_as_the_load_does(loaded, member, url):
    found = preview(member(), url, "dictionary", "text,type\njoes,merchant\njoes,dish\njoes,dish\n").context["preview"]
    assert (found["repeats"], found["known"], found["absent"]) == (1, 1, selectors.entries(loaded).count() - 1)


def test_a_rules_preview_shows_the_gold_that_it_would_contradict(loaded, member, url):
    ids, reviewer = ProjectTypes(loaded).ids, member()
    counted = [
        reviewer.get(url("preview-rule"), {"pattern": "soho", "type": ids[name]}).context["contradictions"]
        for name in ("place", "dish")
    ]
    assert counted == [0, sum("soho" in record.text for record in toy.gold())]


def test_an_export_holds_what_its_list_shows(corrected, load, member, url):
    manager = member()
    load("queries", LOG)
    decide(manager, lease(manager, corrected, "blind")[0], spans=[])

    def exported(kind, **query):
        return toy.parse_lines(b"".join(manager.get(url("export", kind, "jsonl"), query).streaming_content).decode())

    assert [row["text"] for row in exported("dictionary", q="RAMEN", type=ProjectTypes(corrected).ids["dish"])] == [
        "ramen"
    ]
    assert len(exported("queries", q="ramen 2")) == 11
    assert {row["text"][:5] for row in exported("samples", text="tacos")} == {"tacos"}
    assert len(exported("samples", origin="blind", state="approved")) == 1


def test_looking_at_a_dispute_or_leaving_the_page_holds_nothing(corrected, member, url):
    Project.objects.update(double_annotation_percent=100)
    annotator, sample = member(Role.ANNOTATOR), corrected.samples.first()
    for action in ("approve", "reject"):
        decide(member(Role.ANNOTATOR), sample, action)
    earlier = annotator.get(url("sample", sample.pk)).context["state"]
    assert not reloaded(sample).is_held
    later = annotator.get(url("review")).context["state"]
    for state, is_held in ((earlier, True), (later, False)):  # the earlier page's word may come after a reload
        ids = [card["id"] for card in later["cards"]]
        act(annotator, corrected, "release", have=ids, leased_at=state["now"])
        assert {one.is_held for one in corrected.samples.filter(pk__in=ids)} == {is_held}


def test_the_last_second_opinions_are_dealt_to_someone_who_holds_other_samples(corrected, member):
    Project.objects.update(double_annotation_percent=100)
    second = member(Role.ANNOTATOR)
    have = [one.pk for one in lease(second, corrected, want=2)]
    [waiting, *_] = lease(first := member(Role.ANNOTATOR), corrected)
    decide(first, waiting)
    assert [card["id"] for card in act(second, corrected, "deal", want=5, have=have)["cards"]] == [waiting.pk]


def test_a_link_to_a_deleted_version_leads_to_the_models(seeded, add_version, member, url):
    add_version()
    versions.delete_version(seeded.versions.get(number=1))
    assert "v1 has been deleted" in member().get(url("version", 1), follow=True).text
