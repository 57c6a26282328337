"""Time every page, search, filter and API list of a large project, against doccano's list page.

    python benchmarks/page_speed.py [--doccano VENV] [--size 1000000] [--postgresql BIN] [--keep FOLDER]

Server time is the CPU time of the web process plus, on PostgreSQL, that of the processes which serve its connections;
parallel queries are off, so these do all its work. `first_ms` is a page's first request to the large project, once
a small project has warmed the code; `ms` is the median of the next five. `wait_ms` is by the clock. It needs Linux.
"""

import argparse
import json
import os
import secrets
import statistics
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from http.cookiejar import CookieJar
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import page_data
import psutil
import servers
from review_data import PASSWORD, TYPES, USERNAMES, WORDS
from servers import Server

COMPARED_SIZE = 100_000
REPEATS = 5
APPROVALS = 140
LOADED_ROWS = 300_000
SEARCHES = {
    "frequent word": WORDS[0],
    "middling word": WORDS[-1],
    "rare word": page_data.RARE_WORD,
    "no match": "zebra",
    "frequent words in no such order": " ".join(WORDS[1:5]),
    "one letter": "a",
    "two frequent Chinese characters": page_data.CHARACTERS[0] * 2,
    "two rare Chinese characters": page_data.RARE_CHINESE,
    "two Chinese characters, no match": "饕餮",
}
PAGES = """
    ./ correct/ train/ load/ settings/ types/ members/ team/ jobs/ jobs/{job}/ rules/
    rules/preview/?pattern=ba.a&type={type} models/ models/1/ models/1/errors/
    queries/ queries/?split=dev queries/?split=raw queries/?split=raw&before={query} queries/{query}/
    dictionary/ dictionary/?type={type} dictionary/?type={rare_type} dictionary/?before={entry} dictionary/{entry}/
    dictionary/?type={rare_type}&q=a
    review/ review/?queue=query review/?queue=flagged review/?queue=blind review/?audit={audit} review/{sample}/
    review/{sample}/history/ review/{sample}/entries/
    samples/ samples/?origin=query samples/?state=approved samples/?state=rejected samples/?state=flagged&text=a
    samples/?type={type} samples/?type={rare_type} samples/?state=approved&type={rare_type}
    samples/?min_ratio=0.7 samples/?min_ratio=0.5 samples/?min_ratio=0.9999
    samples/?predicted_type={other_type}&target_type={type}
    samples/?predicted_type={other_type}&target_type={type}&min_ratio=0.1&text=ba
    samples/approvals/ samples/audits/{audit}/ candidates/ candidates/?type={type} compare/
"""
API_LISTS = """
    entries entries?cursor={entry} queries queries?split=dev queries?split=raw samples samples?state=pending
    samples?state=flagged samples?state=disputed samples?origin=query samples?origin=blind
    samples?state=approved&origin=query samples/{sample} loads approvals jobs models candidates
"""


def paths(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield (name, path) for each request to time."""
    root = f"/projects/{facts['project']}/"
    yield from (("projects", "/"), ("tokens", "/tokens/"), ("api projects", "/api/projects"))
    for page in PAGES.split():
        yield ("overview", root) if page == "./" else (page, root + page.format(**facts))
    for page in ("dictionary/?q=", "queries/?q=", "queries/?split=raw&q=", "samples/?text="):
        for name, query in SEARCHES.items():
            yield f"{page}<{name}>", root + page + urllib.parse.quote(query)
    for route in API_LISTS.split():
        yield f"api {route}", f"/api{root}{route.format(**facts)}"


class Client:
    def __init__(self, server: Server, headers: dict[str, str]) -> None:
        self.url, self.cookies = server.url, CookieJar()
        self.opener = urllib.request.build_opener(
            urllib.request.HTTPCookieProcessor(self.cookies), urllib.request.ProxyHandler({})
        )
        self.opener.addheaders = list(headers.items())

    def get(self, path: str, **posted: Any) -> bytes:
        body = urllib.parse.urlencode(posted, doseq=True).encode() or None
        with self.opener.open(self.url + path, body) as response:
            return bytes(response.read())

    def post(self, path: str, **fields: Any) -> bytes:
        token = next(cookie.value for cookie in self.cookies if cookie.name == "weaksup_csrf")
        return self.get(path, csrfmiddlewaretoken=token, **fields)


def cpu_seconds(web: psutil.Process, database: psutil.Process | None) -> float:
    def clock(process: psutil.Process) -> float:
        return time.clock_gettime(~process.pid << 3 | 2)  # as clock_getcpuclockid; psutil counts in 10 ms ticks

    total = sum(map(clock, [web, *web.children()]))
    if database:
        total += sum(clock(child) for child in database.children() if _serves_web(child))
    return total


def _serves_web(backend: psutil.Process) -> bool:
    try:
        return str(backend.cmdline()[0]).startswith("postgres: web ")
    except (psutil.Error, IndexError):
        return False


def timed(request: Callable[[], object], clock: Callable[[], float], repeats: int) -> tuple[list[float], list[float]]:
    """Return each repeat's server time and wall-clock time, in milliseconds."""
    spent, waits = [], []
    for _ in range(repeats):
        before, started = clock(), time.monotonic()
        request()
        waits.append(1000 * (time.monotonic() - started))
        spent.append(1000 * (clock() - before))
    return spent, waits


def doccano_list_page(venv: Path) -> float:
    """Time the request that fills doccano's dataset page: the first ten rows, and their count."""
    with servers.doccano(venv, COMPARED_SIZE) as server:
        client = Client(server, {"Accept": "application/json"})
        client.get("/v1/auth/login/", username=USERNAMES[0], password=PASSWORD)
        page = partial(client.get, "/v1/projects/1/examples?limit=10&offset=0")
        return statistics.median(timed(page, partial(cpu_seconds, server.process, None), 30)[0][10:])


def approver(client: Client, facts: dict[str, Any]) -> Callable[[], None]:
    """Return a function that approves a sample and fetches more, as the Review page's script does."""
    leased: list[dict[str, Any]] = []

    def approve() -> None:
        fields: dict[str, Any] = {"action": "deal", "sample": 0, "spans": "[]", "token": secrets.token_hex(8)}
        if leased:
            sample = leased.pop(0)
            fields |= {"action": "approve", "sample": sample["id"], "spans": json.dumps(sample["spans"])}
        if len(leased) <= 3:
            fields |= {"have": [other["id"] for other in leased], "want": 12 - len(leased)}
        path = f"/projects/{facts['project']}/review/act/?queue=entry"
        response = json.loads(client.post(path, user=facts["user"], **fields))
        if response.get("refusal"):
            raise RuntimeError(response)
        leased.extend(response.get("cards", []))

    return approve


def time_review(client: Client, facts: dict[str, Any], clock: Callable[[], float], load: list[str]) -> Iterator[dict]:
    """Time review on its own, and then while the command `load` stores its rows."""

    def figures(name: str, spent: list[float], waits: list[float]) -> dict[str, Any]:
        waited = {"wait_ms": round(statistics.median(waits), 1), "longest_wait_ms": round(max(waits))}
        return {"page": name, "ms": round(statistics.mean(spent), 1), "requests": len(spent), **waited}

    approve = approver(client, facts)
    samples_page: Callable[[], object] = partial(client.get, f"/projects/{facts['project']}/samples/")
    timed(approve, clock, 10)
    yield figures("approve and next", *timed(approve, clock, APPROVALS))
    during: dict[str, tuple[list[float], list[float]]] = {"approve and next": ([], []), "samples/": ([], [])}
    with subprocess.Popen(load, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
        while job.poll() is None and b"Storing" not in client.get(f"/api/projects/{facts['project']}/jobs"):
            time.sleep(0.2)
        while job.poll() is None:
            for (spent, waits), request in zip(during.values(), (approve, samples_page), strict=True):
                [ms], [wait] = timed(request, clock, 1)
                spent.append(ms)
                waits.append(wait)
                time.sleep(0.05)
    if job.returncode:
        sys.exit("The load failed.")
    yield from (figures(f"{name}, during a load", *times) for name, times in during.items())


def load_command(folder: Path, size: int) -> list[str]:
    """Return a command that loads entries which no earlier run has loaded."""
    texts = page_data.texts(LOADED_ROWS, words=3, seed=int(time.time()))
    (folder / "more.tsv").write_text("".join(f"{text}\t{TYPES[0]}\n" for text, _ in texts))
    return [sys.executable, "-m", "labeling", "load", f"{size} entries", "dictionary", str(folder / "more.tsv")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--doccano", type=Path, help="a virtual environment that has it")
    parser.add_argument("--size", type=int, default=1_000_000)
    parser.add_argument("--postgresql", type=Path, help="the folder of its programs, to start one; default: SQLite")
    parser.add_argument("--keep", type=Path, help="a folder for the data, which a later run then uses again")
    parser.add_argument("--only", default="", help="the pages whose name has this; leaves out the load")
    options = parser.parse_args()
    peer = doccano_list_page(options.doccano) if options.doccano else None

    def report(**result: Any) -> None:
        print(json.dumps(result | ({"of_doccano": round(result["ms"] / peer, 2)} if peer else {})), flush=True)

    if peer:
        report(page="doccano's list page", ms=round(peer, 1))
    with ExitStack() as stack:
        folder = (options.keep or Path(stack.enter_context(TemporaryDirectory()))).resolve()
        folder.mkdir(exist_ok=True)
        url, database = stack.enter_context(servers.postgresql(options.postgresql, folder))
        os.environ.update(WEAKSUP_HOME=str(folder / "home"), DATABASE_URL=url.format(user="job"))
        if not (facts_file := folder / "facts.json").exists():
            facts_file.write_bytes(subprocess.check_output([sys.executable, page_data.__file__, str(options.size)]))
        facts = json.loads(facts_file.read_text())
        server = stack.enter_context(servers.web(os.environ | {"DATABASE_URL": url.format(user="web")}, facts))
        clock = partial(cpu_seconds, server.process, database)
        client = Client(server, {"Authorization": f"Bearer {facts['large']['token']}"})
        client.get("/sign-in/")
        client.post("/sign-in/", username=USERNAMES[0], password=PASSWORD)
        for (name, small), (_, large) in zip(paths(facts["small"]), paths(facts["large"]), strict=True):
            if options.only in name:
                client.get(small)
                (first, *later), waits = timed(partial(client.get, large), clock, 1 + REPEATS)
                ms, wait = (round(statistics.median(times), 1) for times in (later, waits))
                report(page=name, first_ms=round(first, 1), ms=ms, wait_ms=wait)
        if not options.only:
            for result in time_review(client, facts["large"], clock, load_command(folder, options.size)):
                report(**result)


if __name__ == "__main__":
    main()
