"""Time approve-and-next in a real browser, against doccano, and with 16 people at once.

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
from review_data import PASSWORD, USERNAMES
from servers import Server

COMPARED_SIZE = 100_000
WARM_UP = 10
APPROVALS = 140
DECISIONS_EACH = 100
# Whatever a peer's page refers to, the browser reaches no other host.
LOOPBACK_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def open_page(browser: Browser, server: Server, sign_in: str, path: str, selector: str) -> tuple[Page, int]:
    """Open a page signed in and with an empty cache. Return it with its uncompressed size in kilobytes."""
    login = browser.new_context().new_page()
    login.goto(server.url + sign_in)
    login.fill("[name=username]", USERNAMES[0])
    login.fill("[name=password]", PASSWORD)
    login.keyboard.press("Enter")
    login.wait_for_url(lambda url: sign_in not in url)
    page = browser.new_context(storage_state=login.context.storage_state()).new_page()
    login.close()
    page.goto(server.url + path)
    page.wait_for_selector(selector)
    sizes = page.evaluate("performance.getEntries().map((entry) => entry.decodedBodySize ?? 0)")
    return page, round(sum(sizes) / 1000)


def measure(page: Page, server: Server, selector: str, approve: Callable[[], None]) -> dict[str, float]:
    """Time each approval, from the key press until the next text shows. Its requests end before the next begins."""
    sent, finished = [], []
    page.on("request", lambda request: sent.append(request))
    page.on("requestfinished", lambda request: finished.append(request))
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
        selector,
    )
    for count in range(WARM_UP + APPROVALS):
        if count == WARM_UP:
            cpu, requests = server.cpu_seconds(), len(sent)
        approve()
        page.wait_for_function(f"() => waits.length > {count}")
        page.wait_for_timeout(20)
        while len(finished) < len(sent):
            page.wait_for_timeout(20)
    return {
        "server_ms": round(1000 * (server.cpu_seconds() - cpu) / APPROVALS, 1),
        "requests": round((len(sent) - requests) / APPROVALS, 2),
        "wait_ms": round(statistics.median(page.evaluate("waits")), 1),
    }


def in_weaksup(browser: Browser, server: Server, queue: str) -> dict[str, float]:
    path = f"/projects/{server.facts['project']}/review/?queue={queue}"
    page, weight = open_page(browser, server, "/sign-in/", path, ".canvas .token")
    return measure(page, server, ".canvas", lambda: page.keyboard.press("a")) | {"page_kb": weight}


def in_doccano(browser: Browser, server: Server) -> dict[str, float]:
    selector = "svg text"
    page, weight = open_page(browser, server, "/auth", "/projects/1/sequence-labeling?page=1", selector)

    def approve() -> None:
        with page.expect_response(lambda response: "/progress" in response.url):
            page.keyboard.press("Enter")
        page.keyboard.press("ArrowRight")

    return measure(page, server, selector, approve) | {"page_kb": weight}


def annotate(server: Server, name: str) -> list[int]:
    """Approve samples as the Review page's script does, with no pause. Return their ids, and raise on any refusal."""
    cookies = CookieJar()
    opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(cookies), urllib.request.ProxyHandler({}))

    def post(path: str, **fields: Any) -> bytes:
        fields["csrfmiddlewaretoken"] = next(cookie.value for cookie in cookies if cookie.name == "weaksup_csrf")
        with opener.open(server.url + path, urllib.parse.urlencode(fields, doseq=True).encode()) as response:
            return bytes(response.read())

    opener.open(f"{server.url}/sign-in/").close()
    post("/sign-in/", username=name, password=PASSWORD)
    leased: list[dict[str, Any]] = []
    decided: list[int] = []
    while len(decided) < DECISIONS_EACH:
        sample = leased.pop(0) if leased else None
        fields: dict[str, Any] = {"action": "deal", "sample": 0, "spans": "[]", "token": secrets.token_hex(8)}
        if sample:
            fields |= {"action": "approve", "sample": sample["id"], "spans": json.dumps(sample["spans"])}
            decided.append(sample["id"])
        if len(leased) <= 3:
            fields |= {"have": [other["id"] for other in leased], "want": 12 - len(leased)}
        path = f"/projects/{server.facts['project']}/review/act/"
        reply = json.loads(post(path, user=server.facts["users"][name], **fields))
        if reply.get("refusal") or reply.get("lost"):
            raise RuntimeError(reply)
        leased += reply.get("cards", [])
    return decided


def concurrent_review(browser: Browser, server: Server) -> dict[str, float]:
    team = f"/projects/{server.facts['project']}/team/"
    page, _ = open_page(browser, server, "/sign-in/", team, ".figure")
    before, started = _decisions_today(page), time.monotonic()
    with ThreadPoolExecutor(len(USERNAMES)) as pool:
        decided = [pk for ids in pool.map(lambda name: annotate(server, name), USERNAMES) for pk in ids]
    seconds = time.monotonic() - started
    return {
        "people": len(USERNAMES),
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
                    report(tool="weaksup", samples=size, **concurrent_review(browser, server))


if __name__ == "__main__":
    main()
