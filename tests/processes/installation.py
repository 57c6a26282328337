"""A Weaksup installation run as its users run it: by command, and over HTTP."""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.parse
import urllib.request
from contextlib import contextmanager
from http.cookiejar import CookieJar
from pathlib import Path

from tests import toy
from tests.processes.services import wait_until

ROOT = Path(__file__).parents[2]
PASSWORD = "correct horse battery"


class Site:
    def __init__(self, folder, **settings):
        self.folder = folder
        inherited = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}
        self.environment = inherited | {"WEAKSUP_HOME": str(folder / "a home #1"), **settings}

    def run(self, *arguments, **options):
        command = [sys.executable, ROOT / "manage.py", *map(str, arguments)]
        return subprocess.run(command, env=self.environment, cwd=self.folder, capture_output=True, text=True, **options)

    def toy_files(self):
        contents = {
            "train": toy.jsonl(toy.gold()[:60]),
            "dev": toy.jsonl(toy.gold()[60:]),
            "dictionary": toy.dictionary_tsv(),
        }
        for kind, content in contents.items():
            (self.folder / f"{kind}.txt").write_text(content)
        return {kind: self.folder / f"{kind}.txt" for kind in contents}

    @contextmanager
    def serving(self, *arguments):
        """Yields the link that the server prints."""
        log = self.folder / "server.log"
        command = [sys.executable, ROOT / "manage.py", *(arguments or ["serve"]), "--port", "0"]
        with log.open("w") as output:
            self.server = subprocess.Popen(command, env=self.environment, cwd=self.folder, stdout=output, stderr=output)
        try:
            yield wait_until(lambda: re.search(r"http://\S+/(?=\n)", log.read_text()), 60)[0]
        finally:
            self.server.send_signal(signal.SIGINT)
            self.server.wait(20)
            print(log.read_text())

    def descendants(self):
        """The server's processes: each one's command line by its id."""
        listing = subprocess.run(["ps", "-Awwo", "pid=,ppid=,args="], capture_output=True, text=True).stdout
        rows = [line.split(None, 2) for line in listing.splitlines()]
        found = {}
        for _ in range(3):
            found |= {int(pid): args for pid, parent, args in rows if int(parent) in (self.server.pid, *found)}
        return found


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


class Visitor:
    """Creates the first account by its link, and stays signed in."""

    def __init__(self, link):
        self.site, self.cookies = link, CookieJar()
        self.opener = urllib.request.build_opener(
            urllib.request.HTTPCookieProcessor(self.cookies), urllib.request.ProxyHandler({})
        )
        self.get(link)
        self.post(link, username="admin", password1=PASSWORD, password2=PASSWORD)

    def get(self, path, body=None):
        with self.opener.open(urllib.parse.urljoin(self.site, path), body, timeout=90) as response:
            return response.read().decode()

    def post(self, path, **fields):
        token = next(cookie.value for cookie in self.cookies if cookie.name == "weaksup_csrf")
        return self.get(path, urllib.parse.urlencode({**fields, "csrfmiddlewaretoken": token}).encode())

    def api(self, token):
        def call(path, **body):
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            url = urllib.parse.urljoin(self.site, f"/api/projects/1/{path}")
            with self.opener.open(
                urllib.request.Request(url, json.dumps(body).encode(), headers), timeout=90
            ) as response:
                return json.loads(response.read() or "null")

        return call

    def wait_for(self, path, words):
        def appeared():
            page = self.get(path)
            assert "badge failed" not in page, page
            return words in page and page

        return wait_until(appeared)
