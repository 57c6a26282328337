"""Approve-and-next in a real browser, beside doccano, and with 16 people at once.

    python benchmarks/review_speed.py [--doccano VENV] [--sizes 1000 100000 1000000] [--database-url URL]

Server time is the web process's CPU time. Each result is printed as a line of JSON.
"""

import argparse
import json
import secrets
import shutil
import statistics
import time
import urllib.parse
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.cookiejar import CookieJar
from pathlib import Path
from typing import Any

import servers
from playwright.sync_api import Browser, Page, sync_playwright
from review_data import PASSWORD, PEOPLE
from servers import Server

COMPARED_SIZE = 100_000
WARM_UP = 10
APPROVALS = 140
DECISIONS_EACH = 100
# Whatever a peer's page refers to, the browser reaches no other host.
LOOPBACK_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def open_page(browser: Browser, server: Server, sign_in: str, path: str, shows: str) -> tuple[Page, int]:
    """Signed in and with an empty cache; also gives the page's weight in kilobytes, uncompressed."""
    entrance = browser.new_context().new_page()
    entrance.goto(server.url + sign_in)
    entrance.fill("[name=username]", PEOPLE[0])
    entrance.fill("[name=password]", PASSWORD)
    entrance.keyboard.press("Enter")
    entrance.wait_for_url(lambda url: sign_in not in url)
    page = browser.new_context(storage_state=entrance.context.storage_state()).new_page()
    entrance.close()
    page.goto(server.url + path)
    page.wait_for_selector(shows)
    sizes = page.evaluate("performance.getEntries().map((entry) => entry.decodedBodySize ?? 0)")
    return page, round(sum(sizes) / 1000)


def measure(page: Page, server: Server, shows: str, approve: Callable[[], None]) -> dict[str, float]:
    """The wait is from the key to the next text being in the page. Each round's requests end before the next."""
    begun, ended = [], []
    page.on("request", lambda request: begun.append(request))
    page.on("requestfinished", lambda request: ended.append(request))
    page.evaluate(
        """(shows) => {
            const text = () => document.querySelector(shows)?.textContent;
            window.waits = [];
            let [pressedAt, shown] = [null, text()];
            addEventListener("keydown", () => (pressedAt ??= performance.now()), true);
            new MutationObserver(() => {
                if (pressedAt === null || !text() || text() === shown) return;
                waits.push(performance.now() - pressedAt);
                [pressedAt, shown] = [null, text()];
            }).observe(document.body, { subtree: true, childList: true, characterData: true });
        }""",
        shows,
    )
    for count in range(WARM_UP + APPROVALS):
        if count == WARM_UP:
            cpu, requests = server.cpu_seconds(), len(begun)
        approve()
        page.wait_for_function(f"() => waits.length > {count}")
        page.wait_for_timeout(20)
        while len(ended) < len(begun):
            page.wait_for_timeout(20)
    return {
        "server_ms": round(1000 * (server.cpu_seconds() - cpu) / APPROVALS, 1),
        "requests": round((len(begun) - requests) / APPROVALS, 2),
        "wait_ms": round(statistics.median(page.evaluate("waits")), 1),
    }


def in_weaksup(browser: Browser, server: Server, queue: str) -> dict[str, float]:
    path = f"/projects/{server.facts['project']}/review/?queue={queue}"
    page, weight = open_page(browser, server, "/sign-in/", path, ".canvas .token")
    return measure(page, server, ".canvas", lambda: page.keyboard.press("a")) | {"page_kb": weight}


def in_doccano(browser: Browser, server: Server) -> dict[str, float]:
    shows = "svg text"
    page, weight = open_page(browser, server, "/auth", "/projects/1/sequence-labeling?page=1", shows)

    def approve() -> None:
        with page.expect_response(lambda response: "/progress" in response.url):
            page.keyboard.press("Enter")
        page.keyboard.press("ArrowRight")

    return measure(page, server, shows, approve) | {"page_kb": weight}


def annotate(server: Server, name: str) -> list[int]:
    """As the desk's script does, with no pause. Returns the samples decided; any refusal or error is raised."""
    cookies = CookieJar()
    opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(cookies), urllib.request.ProxyHandler({}))

    def post(path: str, **fields: Any) -> bytes:
        fields["csrfmiddlewaretoken"] = next(cookie.value for cookie in cookies if cookie.name == "weaksup_csrf")
        with opener.open(server.url + path, urllib.parse.urlencode(fields, doseq=True).encode()) as response:
            return bytes(response.read())

    opener.open(f"{server.url}/sign-in/").close()
    post("/sign-in/", username=name, password=PASSWORD)
    hand: list[dict[str, Any]] = []
    decided: list[int] = []
    while len(decided) < DECISIONS_EACH:
        card = hand.pop(0) if hand else None
        fields: dict[str, Any] = {"action": "deal", "sample": 0, "spans": "[]", "token": secrets.token_hex(8)}
        if card:
            fields |= {"action": "approve", "sample": card["id"], "spans": json.dumps(card["spans"])}
            decided.append(card["id"])
        if len(hand) <= 3:
            fields |= {"have": [other["id"] for other in hand], "want": 12 - len(hand)}
        path = f"/projects/{server.facts['project']}/review/act/"
        answer = json.loads(post(path, user=server.facts["users"][name], **fields))
        if answer.get("refusal") or answer.get("lost"):
            raise RuntimeError(answer)
        hand += answer.get("cards", [])
    return decided


def crowd(browser: Browser, server: Server) -> dict[str, float]:
    team = f"/projects/{server.facts['project']}/team/"
    page, _ = open_page(browser, server, "/sign-in/", team, ".figure")
    before, began = _decisions_today(page), time.monotonic()
    with ThreadPoolExecutor(len(PEOPLE)) as pool:
        decided = [pk for some in pool.map(lambda name: annotate(server, name), PEOPLE) for pk in some]
    seconds = time.monotonic() - began
    return {
        "people": len(PEOPLE),
        "sent": len(decided),
        "stored": _decisions_today(page) - before,
        "handed_out_twice": len(decided) - len(set(decided)),
        "per_second": round(len(decided) / seconds),
    }


def _decisions_today(team_page: Page) -> int:
    team_page.reload()
    return int(team_page.inner_text(".figure").replace(",", ""))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--doccano", type=Path, help="a virtual environment that has it")
    parser.add_argument("--sizes", type=int, nargs="*", default=[1_000, COMPARED_SIZE, 1_000_000])
    parser.add_argument("--database-url", default="", help="of an empty PostgreSQL database; default: SQLite")
    options = parser.parse_args()

    def report(**result: object) -> None:
        print(json.dumps(result), flush=True)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=LOOPBACK_ONLY)
        peer = None
        if options.doccano:
            with servers.doccano(options.doccano, COMPARED_SIZE) as server:
                peer = in_doccano(browser, server)
            report(tool="doccano", samples=COMPARED_SIZE, **peer)
        for size in options.sizes:
            with servers.weaksup(size, database_url=options.database_url) as server:
                for queue in ("entry", "query"):
                    ours = in_weaksup(browser, server, queue)
                    if peer and size == COMPARED_SIZE:
                        ours["times_less_server_time"] = round(peer["server_ms"] / ours["server_ms"], 1)
                    report(tool="weaksup", samples=size, queue=queue, **ours)
                if size == COMPARED_SIZE:
                    report(tool="weaksup", samples=size, **crowd(browser, server))


if __name__ == "__main__":
    main()
