from playwright.sync_api import expect

from labeling.corpus import selectors
from labeling.projects.models import Role
from labeling.registry import error_analysis
from tests import toy
from tests.browser.steps import click, follow, keys, settle, showing


def test_the_overview_leads_to_the_blind_queue_which_counts_toward_a_dev_set(project, load, visit):
    page = visit("", Role.MANAGER)
    load("dictionary", toy.dictionary_tsv())
    load("queries", "".join(f"{record.text}\n" for record in toy.gold()))
    page.reload()
    expect(page.locator(".step[aria-current]")).to_contain_text("0 / 100")
    follow(page, "Label blind")
    keys(page, "a")
    expect(page.locator("#review > header")).to_contain_text("1 of 100 in dev")


def test_old_gold_takes_a_new_types_matches_by_key(project, load, visit):
    load("train", toy.jsonl(["cheap [ramen|dish]"]))
    load("dictionary", "text,type\ncheap,price\n")
    page = visit("")
    follow(page, "labelled again")
    showing(page, "cheap")
    keys(page, "ArrowDown")
    keys(page, "a")
    settle(page)
    assert len(selectors.queries(project, "train").get().spans) == 2


def test_a_suspect_is_sent_labelled_again_and_settled(seeded, load, weaksup, visit, monkeypatch):
    monkeypatch.setattr(error_analysis, "MIN_SUSPECT_CONFIDENCE", 0)
    selectors.queries(seeded, "dev").delete()
    load("dev", toy.jsonl(["[sushi|merchant] near [soho|place] now"]))
    weaksup("evaluate", "shop")
    page = visit("models/1/", Role.REVIEWER)
    click(page, "Send them to be labelled again")
    follow(page, "labelled again")
    showing(page, "sushi")
    keys(page, "a")
    settle(page)
    page.goto("review/?queue=disputed")
    expect(page.locator("#why")).to_contain_text("The old labels")
    keys(page, "ArrowDown a")
    settle(page)
    assert selectors.queries(seeded, "dev").last().spans == []
