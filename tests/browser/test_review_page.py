import re

import pytest
from django.conf import settings
from playwright.sync_api import expect

from labeling.corpus import selectors
from labeling.projects.models import Project, Role
from labeling.projects.types import ProjectTypes, create_types
from tests import toy
from tests.browser.conftest import BROWSERS
from tests.browser.steps import click, follow, keys, settle, showing, stored, until
from tests.labeling.review_client import add_sample, decide, reloaded

pytestmark = [pytest.mark.browser, pytest.mark.parametrize("browser", BROWSERS, indirect=True)]
WORDS = [
    "alfa",
    "bravo",
    "charlie",
    "delta",
    "echo",
    "foxtrot",
    "golf",
    "hotel",
    "india",
    "juliett",
    "kilo",
    "lima",
    "mike",
    "november",
    "oscar",
]


@pytest.fixture
def samples(project):
    create_types(project, ["dish", "place"])
    rival = [[[0, 1, ProjectTypes(project).ids["place"]]], -1]
    made = [toy.record(f"[{word}|dish]") for word in WORDS]
    return [add_sample(project, record, rank=rank - 99, rivals=[rival]) for rank, record in enumerate(made)]


def states(page, samples):
    settle(page)
    return [reloaded(sample).state for sample in samples]


def test_the_next_sample_shows_before_the_server_answers_and_each_decision_is_one_request(samples, visit):
    requests = []

    def hold_the_first(route):
        requests.append(route)
        if len(requests) > 1:
            route.continue_()

    page = visit("review/", routes={"**/act/*": hold_the_first})
    keys(page, "a")
    until(page, lambda: requests)
    showing(page, "bravo")
    keys(page, "a")
    showing(page, "charlie")
    assert len(requests) == 1
    requests[0].continue_()
    for word in WORDS[2:6]:
        showing(page, word)
        keys(page, "a")
    assert states(page, samples[:7]) == ["approved"] * 6 + ["pending"]
    assert len(requests) == 6


def test_every_decision_has_a_key_and_undo_goes_back_across_samples_and_reloads(samples, visit):
    page = visit("review/")
    keys(page, "ArrowDown a x s f")
    page.keyboard.type("Is this a place? 1")
    keys(page, "Enter")
    expect(page.locator(".recent .badge")).to_have_text(["Flagged", "Skipped", "Rejected", "Edited"])
    assert states(page, samples[:4]) == ["approved", "rejected", "pending", "flagged"]
    assert (stored(page, samples[0]), reloaded(samples[3]).current_decision.comment) == (
        toy.record("[a|place]lfa"),
        "Is this a place? 1",
    )
    keys(page, "u u")
    showing(page, "charlie")
    settle(page)
    page.reload()
    keys(page, "u u")
    showing(page, "alfa")
    assert states(page, samples[:4]) == ["pending"] * 4


def test_decisions_made_offline_are_shown_as_unsaved_outlive_a_reload_and_arrive(samples, visit):
    page = visit("review/")
    # A route or the browser's offline mode would let a request slip through while the page unloads.
    cut = "const send = fetch; window.fetch = (...all) => sessionStorage.offline ? Promise.reject() : send(...all)"
    page.add_init_script(cut)
    page.reload()
    page.evaluate("sessionStorage.offline = 1")
    keys(page, "a x u 2 a")
    expect(page.locator(".recent .badge")).to_have_text(["Unsaved", "Unsaved"])
    page.reload()
    expect(page.locator("#unsaved")).to_be_visible()
    expect(page.locator(".recent .badge")).to_have_text(["Unsaved", "Unsaved"])
    showing(page, "charlie")
    assert not samples[0].project.decisions.exists()
    page.evaluate("sessionStorage.clear()")
    assert [stored(page, sample) for sample in samples[:2]] == [toy.record("[alfa|dish]"), toy.record("[bravo|place]")]
    assert states(page, samples[:2]) == ["approved"] * 2
    expect(page.locator("#unsaved")).to_be_hidden()


def test_a_decision_whose_answer_is_lost_is_stored_once(samples, visit):
    page = visit("review/")
    showing(page, "alfa")
    page.evaluate("""() => {
        const send = fetch;
        window.answers = 0;
        window.fetch = (...all) => send(...all).then((answer) => (window.answers++ ? answer : Promise.reject()));
    }""")
    keys(page, "a")
    assert (states(page, samples[:1]), samples[0].decisions.count()) == (["approved"], 1)
    assert page.evaluate("answers") == 2


def test_a_decision_that_the_server_cannot_digest_holds_up_no_other(samples, visit):
    page = visit("review/")
    showing(page, "alfa")
    fail_one = """(id) => {
        const send = fetch;
        window.indigestible = String(id);
        const fails = ({ body }) => body.get("sample") === indigestible;
        window.fetch = async (url, init) => (fails(init) ? new Response("", { status: 500 }) : send(url, init));
    }"""
    page.evaluate(fail_one, samples[0].pk)
    for word in WORDS[:6]:
        showing(page, word)
        keys(page, "a")
    until(page, lambda: page.evaluate("localStorage.length === 1"))
    expect(page.locator("#unsaved span")).to_have_text("1")
    assert [reloaded(sample).state for sample in samples[:6]] == ["pending"] + ["approved"] * 5
    page.evaluate("indigestible = null")
    assert states(page, samples[:6]) == ["approved"] * 6


def test_decisions_wait_while_the_person_is_signed_out(samples, visit):
    page = visit("review/")
    [session] = [cookie for cookie in page.context.cookies() if cookie["name"] == settings.SESSION_COOKIE_NAME]
    page.context.clear_cookies(name=session["name"])
    keys(page, "x")
    expect(page.get_by_role("link", name="Sign in again")).to_be_visible()
    page.context.add_cookies([session])
    assert states(page, samples[:1]) == ["rejected"]


def test_a_stale_decision_is_shown_as_not_saved(samples, visit, member):
    page = visit("review/")
    decide(member(), samples[0], "reject")
    keys(page, "a")
    expect(page.locator("#refusal")).to_contain_text("someone decided on 'alfa' first")
    expect(page.locator(".recent .badge")).to_have_text(["Not saved"])


def test_the_keys_the_guidelines_and_the_history_open_with_a_key_and_hold_back_the_others(samples, visit):
    Project.objects.update(guidelines="Chains are <merchants>.")
    page = visit("review/")
    for key, words in [("?", "Split the span"), ("g", "Chains are <merchants>."), ("h", "Drawn at random")]:
        keys(page, key)
        expect(page.get_by_role("dialog")).to_contain_text(words)
        keys(page, "a Escape")
    assert states(page, samples[:1]) == ["pending"]


def test_a_reviewer_fixes_a_wrong_entry_without_leaving_the_review_page(samples, project, load, visit):
    load("dictionary", "text,type\nalfa,dish\n")
    page = visit("review/", Role.REVIEWER)
    keys(page, "d")
    expect(page.get_by_role("dialog").get_by_label("Type")).to_be_focused()
    keys(page, "p Enter")
    showing(page, "bravo")
    assert selectors.entries(project).get().type.name == "place"


def test_a_reviewer_settles_a_dispute_with_two_keys(samples, visit, member):
    Project.objects.update(double_annotation_percent=100)
    for label in ("place", "dish"):
        decide(member(Role.ANNOTATOR), samples[0], spans=[(0, 2, label)])
    page = visit("review/", Role.REVIEWER)
    follow(page, "Disputed")
    expect(page.locator("[data-option]")).to_have_count(2)
    keys(page, "ArrowDown a")
    assert stored(page, samples[0]) == toy.record("[al|dish]fa")


def test_the_samples_page_approves_a_page_by_key_and_undoes_it(samples, visit):
    page = visit("samples/", Role.REVIEWER)
    keys(page, "ArrowRight ArrowRight x")
    expect(page.locator("#ticked")).to_have_text("14")
    keys(page, "a")
    expect(page.get_by_role("status")).to_have_text("Approved 14 in bulk, and flagged 1.")
    page.wait_for_load_state()
    assert states(page, samples[:3]) == ["approved", "flagged", "approved"]
    keys(page, "u")
    expect(page.get_by_role("status")).to_have_text("Put 15 back in the queue.")


def test_an_audit_leads_from_samples_through_review_to_its_verdict(samples, visit):
    page = visit("samples/", Role.REVIEWER)
    page.get_by_label("Search the samples").fill("ot")
    expect(page.locator(".tile")).to_have_count(2)
    click(page, "Approve by audit")
    for name in ("Approve", "Reject"):
        page.wait_for_timeout(600)  # or it would be the second half of a double click
        click(page, name)
    expect(page.locator("main")).to_contain_text(re.compile(r"1 of 2 were right.*from 9% to 91%"))


def test_the_review_page_weighs_under_150_kb(samples, visit):
    page = visit("review/")
    showing(page, "alfa")
    sizes = page.evaluate("performance.getEntries().map((entry) => entry.decodedBodySize ?? 0)")
    assert 50_000 < sum(sizes) < 150_000


def test_back_shows_the_decisions_and_undo_names_and_takes_the_last(samples, visit):
    page = visit("review/")
    keys(page, "a a x s")
    settle(page)
    follow(page, "Dictionary")
    expect(page.get_by_role("heading", name="Dictionary", exact=True)).to_be_visible()
    until(page, lambda: not any(reloaded(sample).is_held for sample in samples))
    page.evaluate("history.back()")
    expect(page.locator(".recent .badge")).to_have_text(["Skipped", "Rejected", "Approved", "Approved"])
    expect(page.locator("[data-action=undo]")).to_contain_text("delta")
    keys(page, "u")
    showing(page, "delta")
    assert states(page, samples[:4]) == ["approved", "approved", "rejected", "pending"]


def test_going_through_the_rivals_loses_no_edit(samples, visit):
    samples[0].project.samples.filter(pk=samples[0].pk).update(rivals=[])
    page = visit("review/")
    keys(page, "2 ArrowDown a 2 ArrowDown ArrowDown ArrowDown a")
    assert [stored(page, one) for one in samples[:2]] == [toy.record("[alfa|place]"), toy.record("[bravo|place]")]


def test_a_slow_double_click_approves_one_sample(samples, visit):
    page = visit("review/")
    showing(page, "alfa")
    page.evaluate("""() => {
        for (const time of [performance.now(), performance.now() + 300]) {
            const click = new MouseEvent("click", { bubbles: true, detail: 1 });
            Object.defineProperty(click, "timeStamp", { value: time });
            document.querySelector("[data-action=approve]").dispatchEvent(click);
        }
    }""")
    assert states(page, samples[:2]) == ["approved", "pending"]


def test_a_removed_member_is_told_so_and_unsent_decisions_show_on_other_pages(samples, visit):
    page = visit("review/")
    showing(page, "alfa")
    membership = page.client.user.memberships.get()
    membership.delete()
    keys(page, "x")
    expect(page.get_by_text("no longer a member")).to_be_visible()
    cut = "const send = fetch; window.fetch = (...all) => sessionStorage.online ? send(...all) : Promise.reject()"
    page.add_init_script(cut)
    page.goto("/")
    membership.save()
    page.goto("jobs/")
    expect(page.locator("#unsent")).to_be_visible()
    page.evaluate("sessionStorage.online = 1")
    expect(page.locator("#unsent")).to_be_hidden()
    assert states(page, samples[:1]) == ["rejected"]
