"""What a browser adds to a form: a second click, Back, and typing that a refusal must not lose."""

import pytest
from playwright.sync_api import expect

from labeling.corpus import selectors
from labeling.projects.models import Project, Role
from tests import toy
from tests.browser.steps import click, follow

pytestmark = pytest.mark.browser


def test_a_refused_form_keeps_what_was_typed_and_says_why_beside_the_field(loaded, visit):
    page = visit("rules/", Role.MANAGER)
    page.get_by_label("Pattern").fill("(open")
    click(page, "Save rule")
    expect(page.locator("form .refusal")).to_contain_text("not valid")
    expect(page.get_by_label("Pattern")).to_have_value("(open")
    expect(page.get_by_label("Pattern")).to_be_focused()
    page.goto("train/")
    page.get_by_role("radio", name="Quick ·").check()
    page.get_by_text("More options").click()
    page.get_by_label("Another encoder").fill("/a/folder")
    click(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("Only an administrator")
    expect(page.get_by_role("radio", name="Quick ·")).to_be_checked()


def test_stale_settings_are_refused_with_the_typed_guidelines_kept(project, visit):
    page = visit("settings/", Role.MANAGER)
    Project.objects.update(double_annotation_percent=5)
    page.get_by_label("Guidelines").fill("Mine")
    click(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    expect(page.get_by_label("Guidelines")).to_have_value("Mine")


def test_a_double_click_sends_one_request(project, visit):
    requests = []
    page = visit(
        "/tokens/", routes={"**/tokens/": lambda route: (requests.append(route.request.method), route.continue_())}
    )
    page.get_by_label("What it is for").fill("nightly")
    page.get_by_role("button", name="Make a token").dblclick()
    expect(page.get_by_label("Copy it now")).to_be_visible()
    page.reload()
    click(page, "简体中文")
    expect(page.locator("html")).to_have_attribute("lang", "zh-hans")
    assert (requests.count("POST"), page.client.user.api_tokens.count()) == (1, 1)


def test_saving_one_type_keeps_what_was_typed_for_another(loaded, visit):
    page = visit("types/", Role.MANAGER)
    for name in ("dish", "place"):
        page.get_by_label(f"Description of {name}").fill(f"Any {name}")
    click(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved dish.")
    expect(page.get_by_label("Description of place")).to_have_value("Any place")


def test_saving_returns_to_the_search_and_the_scroll_and_export_follows_the_search(loaded, load, visit):
    load("dictionary", toy.large_dictionary(400))
    page = visit("dictionary/", Role.MANAGER)
    page.get_by_label("Search the dictionary").fill("ramen")
    expect(page.locator("tbody")).not_to_contain_text("tacos")
    page.get_by_role("link", name="Edit").nth(40).click()
    page.get_by_label("Frequency").fill("9")
    click(page, "Save")
    expect(page.get_by_role("status")).to_be_in_viewport()
    expect(page.get_by_label("Search the dictionary")).to_have_value("ramen")
    expect(page.get_by_role("cell", name="9", exact=True)).to_be_in_viewport()
    page.get_by_label("Search the dictionary").fill("joes")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_text("Export").click()
    with page.expect_download() as download:
        follow(page, "JSONL")
    assert len(download.value.path().read_text().splitlines()) == 1 < selectors.entries(loaded).count()
