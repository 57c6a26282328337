from playwright.sync_api import expect

from labeling.projects.types import ProjectTypes
from tests.labeling.review_client import reloaded
from tests.processes.services import wait_until
from weaksup.spans import Record


def keys(page, names):
    for name in names.split():
        page.keyboard.press(name)


def wait_for_page(page):
    """A form is sent in the background, and the page that it leads to shows before its scripts have run."""
    expect(page.locator("form[aria-busy]")).to_have_count(0)
    page.wait_for_load_state()


def click(page, name):
    page.get_by_role("button", name=name).first.click()
    wait_for_page(page)


def follow(page, name, **options):
    page.get_by_role("link", name=name, **options).first.click()
    page.wait_for_load_state()


def until(page, condition):
    """Route handlers run only during a call to Playwright, so this keeps making one."""
    wait_until(lambda: page.evaluate("true") and condition(), pause=0.02)


def token(page, text):
    return page.locator(".canvas .token").get_by_text(text, exact=True).first


def showing(page, text):
    expect(page.locator(".canvas")).to_contain_text(text)


def settle(page):
    """Wait until the Review page has nothing left to send."""
    wait_until(lambda: page.evaluate("localStorage.length === 0"), pause=0.02)


def stored(page, sample):
    settle(page)
    return Record(sample.text, ProjectTypes(sample.project).from_stored(reloaded(sample).spans))
