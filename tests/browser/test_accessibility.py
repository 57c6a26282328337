from pprint import pformat

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from labeling.projects.models import Project, Role
from labeling.projects.types import create_types
from tests import toy
from tests.browser.steps import keys
from tests.labeling.review_client import decide
from tests.labeling.test_pages import urls_of

pytestmark = pytest.mark.browser


@pytest.mark.parametrize(("scheme", "locale"), [("light", "en"), pytest.param("dark", "zh-CN", marks=pytest.mark.slow)])
def test_axe_finds_no_fault_on_any_page(corrected, load, weaksup, visit, member, scheme, locale):
    create_types(corrected, [f"type {number}" for number in range(9)])  # so that every colour shows
    load("dev", toy.jsonl(["[sushi|merchant] near [soho|place]"]))
    weaksup("evaluate", "shop")
    Project.objects.update(double_annotation_percent=100, guidelines="Mark the shortest name.")
    for action in ("approve", "reject"):
        decide(member(), corrected.samples.last(), action)
    page, faults = visit("./", Role.MANAGER, color_scheme=scheme, locale=locale), {}
    urls = urls_of(corrected, page.client.user)
    load("queries", "ramen at joes now\nsoho pizza\n")
    weaksup("label", "shop")

    def check(name):
        found = Axe().run(page).response["violations"]
        faults.update({(name, fault["id"]): [node["html"] for node in fault["nodes"][:3]] for fault in found})

    answers = {url: page.client.get(url) for url in urls.values()}
    pages = [url for url, answer in answers.items() if not answer.streaming and "<html" in answer.text]
    assert len(pages) > 20
    for url in [
        *pages,
        "review/?queue=disputed",
        "samples/?state=approved",
        "/",
        "/password/",
        "/tokens/",
        "/sign-in/",
        "/link/x/",
    ]:
        page.goto(url)
        expect(page.locator("[hx-trigger=load]")).to_have_count(0)
        check(url)
    page.goto("review/")
    for key in "?gfdht":
        keys(page, key)
        expect(page.get_by_role("dialog")).to_be_visible()
        check(key)
        keys(page, "Escape")
    assert not faults, pformat(faults)
