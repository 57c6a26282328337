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

from django.core.files.base import ContentFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from tests import toy
from tests.processes.services import wait_until

ROOT = Path(__file__).parents[2]
PASSWORD = "correct horse battery"


class Site:
    def __init__(self, folder, **settings):
        self.folder = folder
        inherited = {
            name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "DJANGO_SETTINGS_MODULE")
        }
        self.environment = inherited | {"WEAKSUP_HOME": str(folder / "a home #1"), **settings}
        self.home = Path(self.environment["WEAKSUP_HOME"])

    def run(self, *arguments, **options):
        command = [sys.executable, ROOT / "manage.py", *map(str, arguments)]
        return subprocess.run(command, env=self.environment, cwd=self.folder, capture_output=True, text=True, **options)

    def export(self, kind):
        return toy.parse_lines(self.run("export", "shop", kind, check=True).stdout)

    def ask(self, expression):
        """Of the database, with the models imported."""
        return self.run("shell", "-c", f"print({expression})", check=True).stdout.splitlines()[-1]

    def log_of(self, job):
        return self.ask(f"repr(Job.objects.get(pk={job['id']}).log)")

    def api(self, link):
        return Api(link, self.run("token", "admin", check=True).stdout.strip())

    def load_toy(self):
        for kind, path in self.toy_files().items():
            self.run("load", "shop", kind, path, check=True)

    @contextmanager
    def running(self, *command):
        process = subprocess.Popen(
            command, env=self.environment | {"PYTHONPATH": str(ROOT)}, cwd=self.folder, start_new_session=True
        )
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def process(self, words):
        """The id of the server's one process that has these words in its command line."""
        [found] = wait_until(lambda: [pid for pid, args in self.descendants().items() if words in args])
        return found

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


class Api:
    """The first project's."""

    def __init__(self, link, token):
        self.base, self.token = urllib.parse.urljoin(link, "/api/projects/1/"), token
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(self, path, body=None, kind="application/json"):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
        with self.opener.open(urllib.request.Request(self.base + path, body, headers), timeout=90) as response:
            return json.loads(response.read() or "null")

    def post(self, path, **body):
        return self.get(path, json.dumps(body).encode())

    def upload(self, kind, content):
        form = {"kind": kind, "file": ContentFile(content.encode(), name="upload.txt")}
        return self.get("loads", encode_multipart(BOUNDARY, form), MULTIPART_CONTENT)

    def under_way(self, job, least=1):
        """Until it is storing rows, and has reported at least so many but not all."""
        wait_until(lambda: least <= (now := self.get(f"jobs/{job['id']}"))["done"] < now["total"], pause=0.05)

    def ended(self, job):
        return wait_until(lambda: (now := self.get(f"jobs/{job['id']}"))["finished_at"] and now, 240)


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

    def wait_for(self, path, words):
        def appeared():
            page = self.get(path)
            assert "badge failed" not in page, page
            return words in page and page

        return wait_until(appeared)
