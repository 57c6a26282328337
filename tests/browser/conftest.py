"""A browser on a server in this process, so that a test can set up and read the database. No workers run."""

from functools import cache

import pytest
from django.conf import settings
from playwright.sync_api import expect, sync_playwright

from labeling.projects.models import Role
from tests.labeling.conftest import *  # noqa: F403
from tests.processes.services import program

expect.set_options(timeout=60_000)
BROWSERS = ["chromium", pytest.param("firefox", marks=pytest.mark.slow)]


@pytest.fixture(scope="module")
def launch():
    """Starts a browser, once for each module."""

    @cache
    def start(name):
        if name == "firefox":  # this channel drives an ordinary Firefox, over WebDriver BiDi
            return playwright.firefox.launch(channel="moz-firefox", executable_path=program("firefox", "firefox-esr"))
        return playwright.chromium.launch(executable_path=program("chromium", "chromium-browser", "google-chrome"))

    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "yes")  # Playwright keeps an event loop in this thread
        yield start


@pytest.fixture
def browser(launch, request):
    return launch(getattr(request, "param", "chromium"))


@pytest.fixture
def visit(browser, live_server, project, member):
    """Opens a page of the project as a new member. A script, policy or server error fails the test.

    `routes` has a handler for each URL pattern to intercept. Do not add or remove one later: Chromium tells a loaded
    page of the change in its own time, and a request that comes first slips past.
    """
    contexts, faults = [], []

    def open_page(path, role=Role.ANNOTATOR, routes=None, **options):
        client = member(role)
        context = browser.new_context(base_url=f"{live_server.url}/projects/{project.pk}/", **options)
        contexts.append(context)
        name = settings.SESSION_COOKIE_NAME
        context.add_cookies([{"name": name, "value": client.cookies[name].value, "url": live_server.url}])
        page = context.new_page()
        page.client = client
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("response", lambda response: response.status >= 500 and faults.append(response.url))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept())
        for pattern, handler in (routes or {}).items():
            page.route(pattern, handler)
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
