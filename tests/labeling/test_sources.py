import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse

from labeling.datasets.loads import undo_load
from labeling.jobs.models import Job
from labeling.projects.models import Role
from labeling.projects.types import ProjectTypes
from labeling.proposals.source_scores import summaries
from labeling.registry.versions import learned_keys
from labeling.training.data import take_snapshot
from tests import toy
from tests.labeling.review_client import act, decide
from tests.labeling.test_api import Api
from tests.labeling.test_training import manifest
from tests.llm_server import LlmServer
from weaksup.splits import text_key

TRAIN, DEV = toy.gold()[:60], toy.gold()[60:]
RAW = [toy.record(f"[{dish}|dish] near [{place}|place] now") for dish in toy.DISHES for place in toy.PLACES]
KEY = "sk-secret-0123456789"


@pytest.fixture
def logged(seeded, load):
    load("queries", "\n".join(record.text for record in RAW))
    return seeded


@pytest.fixture
def propose(load):
    return lambda name, records: load("proposals", toy.jsonl(records), "--source", name)


@pytest.fixture
def llm(settings):
    with LlmServer([*toy.gold(), *RAW]) as server:
        settings.WEAKSUP_LLM_URL, settings.WEAKSUP_LLM_MODEL, settings.WEAKSUP_LLM_KEY = server.url, "big", KEY
        yield server


def material(project):
    return take_snapshot(project, ProjectTypes(project), with_samples=True, with_dictionary=True, seed=0).material


def change(client, source, action):
    return client.post(reverse("change-source", args=[source.project_id, source.pk]), {"action": action})


def test_proposals_are_never_gold_and_one_text_can_have_several(logged, propose, export, load):
    before = export("gold")
    assert "no queries here" in propose("a", [RAW[0], DEV[0], TRAIN[0], "[tacos|dish] elsewhere"])
    propose("b", [toy.record(RAW[0].text.upper())])
    assert export("gold") == before
    assert {text.lower(): proposals for text, proposals in material(logged).proposals.items()} == {
        RAW[0].text: {"a": RAW[0].spans, "b": ()},
        "tacos elsewhere": {"a": ((0, 5, "dish"),)},
    }
    assert material(logged).gold_proposals.keys() == {DEV[0].text, TRAIN[0].text}
    with pytest.raises(CommandError, match="no rows"):
        load("gold", "".join(json.dumps(row) + "\n" for row in export("proposals")))


def test_a_later_file_replaces_a_sources_proposals_until_it_is_undone(logged, propose):
    propose("a", RAW[:2])
    assert "1 updated, 1 already there" in propose("a", [RAW[0].text, RAW[1]])
    replacing = logged.loads.first()
    propose("b", RAW[:1])
    assert material(logged).proposals[RAW[0].text] == {"a": (), "b": RAW[0].spans}
    undo_load(replacing)
    assert material(logged).proposals[RAW[0].text] == {"a": RAW[0].spans, "b": RAW[0].spans}


def test_a_source_cannot_take_a_built_in_name(loaded, propose):
    with pytest.raises(CommandError, match="built-in"):
        propose("Model", RAW)


def test_the_page_and_the_api_load_proposals(logged, member, work):
    manager = member()

    def upload():
        return SimpleUploadedFile("their tool.jsonl", toy.jsonl(RAW).encode())

    url = manager.post(reverse("load", args=[logged.pk]), {"kind": "proposals", "upload": upload()}).url
    assert 'value="their tool"' in manager.get(url).text
    manager.post(url, {"action": "load", "source": "by page"})
    api = Api(manager.user, logged)
    api.client.post(f"{api.base}/loads", {"kind": "proposals", "source": "by api", "file": upload()})
    work()
    listed = api.get("/sources").json()
    assert [(row["name"], row["coverage"], row["scores"]) for row in listed] == [
        ("by page", 1, None),
        ("by api", 1, None),
    ]
    api.client.patch(f"{api.base}/sources/{listed[0]['id']}", {"is_enabled": False}, content_type="application/json")
    api.client.delete(f"{api.base}/sources/{listed[1]['id']}")
    assert [row["is_enabled"] for row in api.get("/sources").json()] == [False]


def test_each_source_is_measured_on_the_gold_that_it_labelled_but_never_on_test(logged, propose, load, weaksup, member):
    load("test", toy.jsonl(["[curry|dish] today"]))
    logged.rules.create(pattern="soho", type=logged.types.get(name="place"))
    propose("tool", [*DEV[:9], DEV[9].text, "curry [today|dish]", *RAW[:6], "[ramen near|merchant] 北京 now"])
    weaksup("label", "shop")
    rows = {row.source.name: row for row in summaries(ProjectTypes(logged))}
    tool = rows["tool"]
    assert (tool.scores.queries, tool.scores.precision, tool.scores.recall) == (10, 1, 0.9)
    assert (tool.coverage, rows["rules"].coverage, rows["model"].coverage) == (6 / 28, 1 / 4, 1)
    assert tool.conflicts > 0
    assert (rows["model"].scores.queries, rows["dictionary"].scores.queries) == (len(DEV), len(toy.gold()))
    assert rows["dictionary"].scores.by_type["place"].recall == 0
    assert "90.0" in member(Role.REVIEWER).get(reverse("sources", args=[logged.pk])).text


def test_a_source_that_is_off_or_removed_teaches_nothing(logged, propose, member):
    propose("tool", [*RAW, "[sofa|furniture]"])
    manager, source = member(), logged.sources.get()
    for action, count in [("off", 0), ("off", 0), ("on", len(RAW) + 1), ("remove", 0)]:
        assert change(manager, source, action).status_code == 302
        assert len(material(logged).proposals) == count
    assert sorted(ProjectTypes(logged).ids) == ["dish", "merchant", "place"]


def test_the_queue_starts_where_good_sources_disagree_and_shows_each_reading(logged, propose, weaksup, member, work):
    weaksup("label", "shop")
    types, person = ProjectTypes(logged), member()
    agreeing = {row.text: toy.Record(row.text, types.from_stored(row.proposal)) for row in logged.samples.all()}
    last = logged.samples.order_by("rank").last()
    propose("tool", [*DEV, *(agreeing | {last.text: f"[{last.text}|merchant]"}).values()])
    [card] = act(person, logged, "deal", queue="query", want=1)["cards"]
    assert card["text"] == last.text
    assert card["options"][:2] == [last.proposal, [[0, len(last.text), types.ids["merchant"]]]]
    assert card["why"].count("data-option") == len(card["options"])
    change(person, logged.sources.get(name="tool"), "off")
    work()
    assert logged.samples.get(pk=last.pk).rank == pytest.approx(last.rank, abs=1e-3)
    assert "tool" not in act(person, logged, "deal", queue="query", want=1)["cards"][0]["why"]


def test_a_fine_tune_learns_from_proposals_but_not_of_dev_or_rejected_texts(logged, propose, weaksup, member):
    propose("tool", [*DEV, *RAW])
    weaksup("label", "shop")
    decide(member(), logged.samples.get(text=RAW[0].text), "reject")
    weaksup("finetune", "shop")
    version = logged.versions.get(number=2)
    assert {row["text"] for row in manifest(version) if row["source"] == "proposal"} == {one.text for one in RAW[1:]}
    assert text_key(RAW[1].text) in learned_keys(version)


def test_proposals_alone_are_enough_to_train_on(project, propose, weaksup, encoder):
    propose("tool", toy.gold())
    weaksup("train", "shop", "--encoder", encoder)
    assert "Made v2" in weaksup("finetune", "shop")


def test_nothing_is_sent_until_an_administrator_sets_up_an_llm(logged, weaksup, member):
    with pytest.raises(CommandError, match="No LLM is set up"):
        weaksup("label", "shop", "--with", "llm")
    assert "nothing leaves this server" in member().get(reverse("llm", args=[logged.pk])).text


def test_the_cap_counts_every_text_and_no_answer_is_paid_for_twice(logged, weaksup, llm):
    llm.faults = ["replay", "misquote"]
    summary = weaksup("label", "shop", "--with", "llm", "--limit", 20)
    assert len(llm.asked()) == 20
    assert "labelled 19 queries. Answers that did not fit their query: 1. Its F1 on 4 dev queries is 100.0" in summary
    weaksup("label", "shop", "--with", "llm")
    assert "labelled 0" in weaksup("label", "shop", "--with", "llm")
    assert sorted(llm.asked()) == sorted(record.text for record in [*DEV, *RAW])
    assert len(material(logged).proposals) == len(RAW) - 1


def test_a_lone_answer_that_does_not_fit_is_not_asked_for_again(logged, load, weaksup, llm):
    weaksup("label", "shop", "--with", "llm")
    load("queries", "one more")
    llm.default = "misquote"
    for _ in range(2):
        weaksup("label", "shop", "--with", "llm")
    assert llm.asked().count("one more") == 1


def test_a_source_that_is_off_is_not_asked_and_another_tools_types_stay_out(logged, weaksup, llm, propose, member):
    for name in ("x", "y"):
        propose(name, ["[sofa|furniture]"])
    weaksup("label", "shop", "--with", "llm", "--trial")
    assert "furniture" not in llm.requests[0]["system"]
    for name, action in [("big", "off"), ("x", "remove"), ("y", "remove")]:
        change(member(), logged.sources.get(name=name), action)
    assert "furniture" not in ProjectTypes(logged).ids
    with pytest.raises(CommandError, match="switched off"):
        weaksup("label", "shop", "--with", "llm")


def test_the_prompt_never_shows_dev_or_test_and_the_preview_is_what_is_sent(logged, load, weaksup, llm, member):
    load("test", toy.jsonl(TRAIN[:1]))
    logged.types.filter(name="dish").update(description="Something to eat")
    weaksup("label", "shop", "--with", "llm")
    [system] = {request["system"] for request in llm.requests}
    shown = {line.partition(". ")[2] for line in system.split("\n")}
    assert [llm.lines[record.text] in shown for record in toy.gold()] == [record in TRAIN[1:] for record in toy.gold()]
    preview = member().get(reverse("llm-prompt", args=[logged.pk])).context
    assert preview["system"] == system
    assert "dish: Something to eat" in system
    assert preview["question"].startswith("1. ramen near soho now || ramen: dish\n")


def test_the_page_offers_the_log_only_after_a_trial_with_its_score_and_cost(logged, llm, member, work):
    manager, url = member(), reverse("llm", args=[logged.pk])
    page = manager.get(url).text
    assert llm.url.removesuffix("/v1") in page
    assert 'name="limit"' not in page

    def try_it():
        for _ in range(2):
            manager.post(url, {"labeller": "llm", "trial": "on"})
        work()
        return len(llm.asked())

    assert (try_it(), try_it()) == (len(DEV), len(DEV))
    logged.types.update(description="changed")
    assert try_it() == 2 * len(DEV)
    context = manager.get(url, {"limit": 14}).context
    assert (context["scores"].f1, context["left"]) == (1, len(RAW))
    assert context["all_tokens"] == pytest.approx(2 * context["tokens"], abs=1)


def test_with_no_gold_it_works_from_descriptions(project, load, member, weaksup, llm):
    load("queries", "\n".join(record.text for record in RAW))
    with pytest.raises(CommandError, match="needs types"):
        weaksup("label", "shop", "--with", "llm")
    for name in ("dish", "place"):
        member().post(reverse("types", args=[project.pk]), {"name": name})
    assert "8 more queries would take about" in weaksup("label", "shop", "--with", "llm", "--trial")
    assert "Examples" not in llm.requests[0]["system"]


def test_a_retry_goes_on_within_the_cap_and_the_key_is_stored_nowhere(logged, llm, member, work, caplog):
    manager, llm.faults, llm.default = member(), ["replay"], "quota"
    manager.post(reverse("llm", args=[logged.pk]), {"labeller": "llm", "limit": 25})
    work()
    failed = Job.objects.get(kind="llm")
    assert failed.state == "failed"
    llm.default = "replay"
    manager.post(reverse("retry-job", args=[logged.pk, failed.pk]))
    work()
    assert len(llm.asked(answered=True)) == len(set(llm.asked(answered=True))) == 25
    assert llm.requests[0]["key"] == f"Bearer {KEY}"
    assert KEY not in caplog.text + str(list(Job.objects.values())) + manager.get(reverse("llm", args=[logged.pk])).text
