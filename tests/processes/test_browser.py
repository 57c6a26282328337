import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests import toy
from tests.browser import steps
from tests.processes.installation import PASSWORD, Site
from tests.processes.services import program

pytestmark = pytest.mark.browser
expect.set_options(timeout=60_000)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def page(site):
    """In a new project, as the first account. Any script error or server error fails the test."""
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with site.serving() as link, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("response", lambda response: response.status >= 400 and faults.append(response.url))
        page.goto(link)
        page.get_by_label("Username").fill("admin")
        for field in page.get_by_label("Password").all():
            field.fill(PASSWORD)
        press(page, "Create account")
        page.get_by_label("A new project's name").fill("shop")
        press(page, "Create project")
        yield page
        assert faults == []


def press(page, name):
    page.get_by_role("button", name=name).click()
    steps.wait_for_page(page)


def follow(page, name):
    steps.follow(page, name, exact=True)


def upload(page, kind, path):
    follow(page, "Load")
    page.get_by_label("What it holds").select_option(kind)
    page.get_by_label("File").first.set_input_files(path)
    press(page, "Preview")
    press(page, re.compile(r"Load \d+ rows"))
    follow(page, "Continue")


@pytest.mark.slow
def test_the_loop_in_the_browser(page, site, encoder):
    for kind, path in site.toy_files().items():
        upload(page, kind, path)
    follow(page, "Train")
    page.get_by_text("More options").click()
    page.get_by_label("Another encoder").fill(encoder)
    press(page, "Train")
    page.set_default_timeout(90_000)
    follow(page, "Correct")
    expect(page.locator("#estimate")).to_contain_text("entries, in about")
    press(page, "Correct")
    page.locator("#step-review-").click()

    decided = page.locator(".recent .badge")
    expect(page.locator(".canvas .token").first).to_be_visible()
    page.keyboard.press("a")
    expect(decided).to_have_text(["Approved"])
    page.keyboard.press("x")
    expect(decided).to_have_text(["Rejected", "Approved"])
    page.keyboard.press("u")
    expect(decided).to_have_text(["Approved"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(decided).to_have_text(["Edited", "Approved"])
    skipped = page.locator(".canvas").text_content()
    page.keyboard.press("s")
    expect(page.locator(".canvas")).not_to_have_text(skipped)
    press(page, "Reject")
    steps.settle(page)
    expect(decided).to_have_text(["Rejected", "Skipped", "Edited", "Approved"])

    follow(page, "Samples")
    press(page, re.compile(r"Approve \d+ in bulk"))
    follow(page, "Overview")
    expect(page.locator("#finetune")).to_contain_text("2 entries, and 0 queries")
    press(page, "Fine-tune")
    expect(page.get_by_role("button", name="Fine-tune")).to_be_disabled()
    follow(page, "Compare v1 and v2")
    page.get_by_label("A query to tag").fill("ramen near soho")
    expect(page.locator("#predictions .text")).to_have_text(
        ["ramendish near sohoplace"] * 2 + ["ramendish near soho"] * 2
    )


def test_the_editor_counts_code_points_by_mouse_and_by_key(page, site):
    (site.folder / "gold.jsonl").write_text(toy.jsonl(["[𠮷野家|merchant] 🍜\r\n in [Tokyo|place] Bay"]))
    upload(page, "train", site.folder / "gold.jsonl")

    def edit(action):
        follow(page, "Queries")
        follow(page, "Edit")
        expect(page.locator(".canvas .token")).to_have_count(7)
        action()
        page.keyboard.press("Enter")
        expect(page.get_by_text("Saved as gold")).to_be_visible()
        return site.run("export", "shop", "train").stdout

    def by_mouse():
        token = page.locator(".canvas .token")
        token.get_by_text("野").click()
        press(page, "Remove")
        token.get_by_text("Tokyo").drag_to(token.get_by_text("Bay"))
        press(page, "merchant")

    def by_key():
        for key in ("[", "2", "ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowLeft", "Shift+ArrowRight", "1"):
            page.keyboard.press(key)

    assert edit(by_mouse) == toy.jsonl(["𠮷野家 🍜\r\n in [Tokyo Bay|merchant]"])
    assert edit(by_key) == toy.jsonl(["[𠮷野|merchant]家 🍜\r\n [in Tokyo Bay|place]"])
