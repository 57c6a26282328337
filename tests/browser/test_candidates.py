import pytest
from playwright.sync_api import expect

from labeling.corpus import selectors
from labeling.mining import candidates
from labeling.projects.models import Role
from labeling.projects.types import create_types
from tests.browser.steps import follow, keys
from weaksup.mining import Candidate

pytestmark = pytest.mark.browser


@pytest.fixture
def mined(project):
    dish, _ = create_types(project, ["dish", "place"])
    candidates.store(project, [Candidate(f"name {at}", str(dish.pk), 1 - at / 100, 2) for at in range(35)], "text", "")


@pytest.fixture
def page(mined, visit):
    return visit("candidates/", Role.REVIEWER)


def first_is(page, text):
    expect(page.locator(".selected th")).to_have_text(text)
    page.wait_for_load_state()


def test_one_key_accepts_retypes_or_rejects_a_phrase_or_a_page(project, page):
    keys(page, "a x ArrowDown 2 r")
    first_is(page, "name 10")
    assert list(selectors.entries(project).values_list("text", "type__name")) == [
        ("name 0", "dish"),
        ("name 3", "place"),
    ]
    keys(page, "w 2")
    first_is(page, "name 20")
    keys(page, "p")
    first_is(page, "name 30")
    keys(page, "u")
    first_is(page, "name 20")
    assert [selectors.entries(project).filter(type__name=name).count() for name in ("dish", "place")] == [1, 11]
    assert project.candidates.filter(state="rejected").count() == 8


def test_a_decision_that_is_not_stored_is_taken_back_with_a_word(mined, visit):
    page = visit("candidates/", Role.REVIEWER, routes={"**/decide/": lambda route: route.abort()})
    keys(page, "2")
    expect(page.locator("#refusal")).to_contain_text("not saved")
    expect(page.locator(".selected")).to_contain_text("name 0 dish", use_inner_text=True)
    expect(page.locator("#count-pending")).to_have_text("35")


def test_the_next_page_skips_only_what_was_left_undecided(page):
    with page.expect_response("**/decide/"):
        keys(page, "a")
    expect(page.locator(".tabs a")).to_have_text(["Waiting 34", "Accepted 1", "Rejected 0"])
    follow(page, "Next")
    first_is(page, "name 10")


def test_a_stale_decision_is_taken_back_and_leaves_nothing_to_undo(project, page):
    with page.expect_response("**/decide/"):
        keys(page, "a")
    expect(page.locator("#undo")).to_contain_text("name 0")
    candidates.reject(project, [project.candidates.get(text="name 1").pk])
    keys(page, "a")
    expect(page.locator("#refusal")).to_contain_text("decided on already (Rejected)")
    expect(page.locator("#undo button")).to_be_disabled()
