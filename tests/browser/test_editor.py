import pytest
from playwright.sync_api import expect

from labeling.projects.types import create_types
from tests import toy
from tests.browser.steps import click, keys, showing, stored, token
from tests.labeling.review_client import add_sample

pytestmark = pytest.mark.browser


@pytest.fixture
def edit(project, visit):
    """Shows one sample, lets the steps change it, approves it, and gives what was stored."""
    create_types(project, ["dish", "merchant", "place"])
    page = visit("review/")

    def run(marked, steps):
        project.samples.update(state="retired")
        sample = add_sample(project, toy.record(marked))
        page.reload()
        expect(page.locator(".canvas")).to_be_visible()
        keys(page, steps) if isinstance(steps, str) else steps(page)
        keys(page, "a") if isinstance(steps, str) else click(page, "Approve")
        return stored(page, sample)

    return run


def test_by_keyboard_alone(edit):
    for before, steps, after in [
        ("[hot|dish] pot", "2", "[hot|merchant] pot"),
        ("[hot|dish] pot", ".", "[hot pot|dish]"),
        ("hot [pot|dish]", "[", "[hot pot|dish]"),
        ("[big hot pot|dish]", "] ,", "big [hot|dish] pot"),
        ("in new york", "ArrowRight Shift+ArrowRight 3", "in [new york|place]"),
        ("[hot pot soho|dish]", "b . ArrowRight 3", "[hot pot|dish] [soho|place]"),
        ("[hot|dish] and [sour|place]", "m", "[hot and sour|dish]"),
        ("[hot|dish] [pot|dish]", "Backspace", "hot [pot|dish]"),
        ("[bigmac|dish]", "b . . Backspace", "big[mac|dish]"),
        ("[cafe\u0301s|dish]", "c , c", "[cafe\u0301|dish]s"),
        ("𠮷野家 Tokyo", "ArrowRight ArrowRight ArrowRight 3", "𠮷野家 [Tokyo|place]"),
        ("[👨‍👩‍👧|dish]吃火锅", "] Backspace ArrowRight ArrowRight c . 1", "👨‍👩‍👧吃[火锅|dish]"),
        ("Hi\r\n[Oslo|place]", "1", "Hi\r\n[Oslo|dish]"),
        ("  [Oslo|place]", "1", "  [Oslo|dish]"),
    ]:
        assert edit(before, steps) == toy.record(after)


def test_by_mouse_alone(edit):
    def create(page):
        token(page, "北").drag_to(token(page, "京"))
        click(page, "place")

    def stretch(page):
        page.locator("[data-edge=last]").drag_to(token(page, "soup"))
        page.locator("[data-edge=first]").drag_to(token(page, "pot"))

    def split_and_remove(page):
        token(page, "near").drag_to(token(page, "soho"))
        click(page, "Split")
        click(page, "Remove")

    def inside_a_word(page):
        click(page, "By character")
        token(page, "m").drag_to(token(page, "c"))
        click(page, "dish")

    for before, steps, after in [
        ("🍜去北京", create, "🍜去[北京|place]"),
        ("[hot|dish] pot soup", stretch, "hot [pot soup|dish]"),
        ("[udon near soho|dish]", split_and_remove, "[udon|dish] near soho"),
        ("[hot|dish] [pot|place]", lambda page: click(page, "Merge"), "[hot pot|dish]"),
        ("bigmac", inside_a_word, "big[mac|dish]"),
    ]:
        assert edit(before, steps) == toy.record(after)


def test_each_of_forty_types_has_a_key_and_can_be_found_by_name(edit, project):
    create_types(project, [f"type {number:02}" for number in range(4, 40)] + ["菜品"])

    def find(page):
        keys(page, "t")
        page.keyboard.type("ＴＹＰＥ 3")
        keys(page, "7 Enter")

    for steps, name in [("0", "type 10"), ("Shift+Digit0", "type 20"), ("Shift+KeyT", "菜品"), (find, "type 37")]:
        assert edit("udon", steps) == toy.record(f"[udon|{name}]")


def test_keys_work_with_a_chinese_input_method_and_its_enter_submits_nothing(edit, project):
    def type_through_the_method(page):
        session = page.context.new_cdp_session(page)

        def press(key, code):
            session.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": key, "code": code})

        press("。", "Period")
        press("Process", "Digit2")
        press("Process", "KeyF")
        session.send("Input.imeSetComposition", {"text": "huo", "selectionStart": 3, "selectionEnd": 3})
        enter = {"key": "Enter", "code": "Enter", "text": "\r", "windowsVirtualKeyCode": 229}
        session.send("Input.dispatchKeyEvent", {"type": "keyDown", **enter})
        expect(page.get_by_role("dialog", name="Flag this sample")).to_be_visible()
        click(page, "Cancel")

    assert edit("[火|dish]锅", type_through_the_method) == toy.record("[火锅|merchant]")
    assert project.decisions.get().action == "edit"


def test_a_text_with_300_spans_is_edited_whole(edit):
    def last_span(page):
        showing(page, "w299")
        page.locator(".canvas mark").last.locator(".token").first.click()
        keys(page, "2")

    spans = [f"[w{number}|dish]" for number in range(300)]
    assert edit(" and ".join(spans), last_span) == toy.record(" and ".join([*spans[:-1], "[w299|merchant]"]))
