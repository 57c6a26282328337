from playwright.sync_api import expect

from labeling.projects.types import ProjectTypes
from tests.labeling.review_client import now
from tests.processes.services import wait_until
from weaksup.spans import Record


def keys(page, names):
    for name in names.split():
        page.keyboard.press(name)


def click(page, name):
    page.get_by_role("button", name=name).first.click()


def token(page, text):
    return page.locator(".canvas .token").get_by_text(text, exact=True).first


def showing(page, text):
    expect(page.locator(".canvas")).to_contain_text(text)


def settle(page):
    """Until the desk has nothing left to send."""
    wait_until(lambda: page.evaluate("localStorage.length === 0"))


def stored(page, sample):
    settle(page)
    return Record(sample.text, ProjectTypes(sample.project).from_stored(now(sample).spans))
