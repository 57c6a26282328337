"""Weaksup's and doccano's web processes, each on a loopback port of its own, with throwaway data."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from review_data import PASSWORD, PEOPLE, TYPES, labelled_texts

# Run by doccano's own Python. Its import job would make the same rows, in minutes.
DOCCANO_FILL = """
import json, sys
from django.contrib.auth.models import User
from examples.models import Example
from label_types.models import SpanType
from labels.models import Span
from projects.models import SequenceLabelingProject

given = json.load(sys.stdin)
user = User.objects.create_superuser(given["name"], password=given["password"])
project = SequenceLabelingProject.objects.create(
    name="queries", description="made up", project_type="SequenceLabeling", created_by=user
)
project.add_admin()
types = [SpanType.objects.create(project=project, text=name) for name in given["types"]]
examples = Example.objects.bulk_create([Example(project=project, text=text) for text, _ in given["rows"]])
Span.objects.bulk_create(
    [
        Span(example=example, user=user, start_offset=start, end_offset=end, label=types[index])
        for example, (_, spans) in zip(examples, given["rows"])
        for start, end, index in spans
    ]
)
"""


@dataclass(frozen=True)
class Server:
    url: str
    process: psutil.Process
    facts: dict[str, Any]

    def cpu_seconds(self) -> float:
        return float(sum(sum(one.cpu_times()[:2]) for one in (self.process, *self.process.children(recursive=True))))


@contextmanager
def _serving(command: Sequence[str], facts: dict[str, Any], **options: Any) -> Iterator[Server]:
    """ADDRESS in the command becomes a free port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()
    with subprocess.Popen([part.replace("=ADDRESS", f"={host}:{port}") for part in command], **options) as process:
        try:
            while process.poll() is None and not _is_listening(host, port):
                time.sleep(0.2)
            yield Server(f"http://{host}:{port}", psutil.Process(process.pid), facts)
        finally:
            process.terminate()


def _is_listening(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


@contextmanager
def weaksup(samples: int, *, database_url: str = "") -> Iterator[Server]:
    """With as many threads as `weaksup serve` gives it."""
    with TemporaryDirectory() as home:
        environment = os.environ | {"WEAKSUP_HOME": home, "DATABASE_URL": database_url}
        fill = [sys.executable, str(Path(__file__).with_name("review_data.py")), str(samples)]
        facts = json.loads(subprocess.check_output(fill, env=environment))
        command = [sys.executable, "-m", "waitress", "--threads=8", "--listen=ADDRESS", "labeling.wsgi:application"]
        with _serving(command, facts, env=environment) as server:
            yield server


@contextmanager
def doccano(venv: Path, samples: int) -> Iterator[Server]:
    """On gunicorn and SQLite, as `doccano webserver` runs it, but on loopback only."""
    [backend] = venv.glob("lib/*/site-packages/backend")
    with TemporaryDirectory() as home:
        environment = os.environ | {
            "DJANGO_SETTINGS_MODULE": "config.settings.production",
            "STANDALONE": "True",
            "DOCCANO_HOME": home,
            "DATABASE_URL": f"sqlite:///{home}/db.sqlite3",
            "MEDIA_ROOT": f"{home}/media",
        }
        options: dict[str, Any] = {"env": environment, "cwd": backend, "stdout": subprocess.DEVNULL}
        options["stderr"] = subprocess.DEVNULL
        rows = list(labelled_texts(samples, words=7, seed=3))
        given = json.dumps({"name": PEOPLE[0], "password": PASSWORD, "types": TYPES, "rows": rows})
        for arguments in (["migrate"], ["create_roles"], ["shell", "--command", f"exec({DOCCANO_FILL!r}, {{}})"]):
            subprocess.run(
                [venv / "bin/python", "manage.py", *arguments], input=given, text=True, check=True, **options
            )
        with _serving([f"{venv}/bin/gunicorn", "config.wsgi", "--bind=ADDRESS"], {}, **options) as server:
            yield server
