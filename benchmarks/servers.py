"""This module runs Weaksup's and doccano's web processes, each on its own loopback port, with throwaway data."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from review_data import PASSWORD, TYPES, USERNAMES, labelled_texts


@dataclass(frozen=True)
class Server:
    url: str
    process: psutil.Process
    facts: dict[str, Any]

    def cpu_seconds(self) -> float:
        return float(sum(sum(proc.cpu_times()[:2]) for proc in (self.process, *self.process.children(recursive=True))))


@contextmanager
def _serving(command: Sequence[str], facts: dict[str, Any], **options: Any) -> Iterator[Server]:
    """Run a server, replacing ADDRESS in the command with a free loopback address."""
    host, port = _free_address()
    with subprocess.Popen([part.replace("=ADDRESS", f"={host}:{port}") for part in command], **options) as process:
        try:
            while process.poll() is None and not _is_listening(host, port):
                time.sleep(0.2)
            yield Server(f"http://{host}:{port}", psutil.Process(process.pid), facts)
        finally:
            process.terminate()


def _free_address() -> tuple[str, int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()
    return host, port


def _is_listening(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def web(environment: dict[str, str], facts: dict[str, Any]) -> AbstractContextManager[Server]:
    """Run the web process with as many threads as `weaksup serve` gives it."""
    command = [sys.executable, "-m", "waitress", "--threads=8", "--listen=ADDRESS", "labeling.wsgi:application"]
    return _serving(command, facts, env=environment)


@contextmanager
def weaksup(samples: int, *, database_url: str = "") -> Iterator[Server]:
    with TemporaryDirectory() as home:
        environment = os.environ | {"WEAKSUP_HOME": home, "DATABASE_URL": database_url}
        fill = [sys.executable, str(Path(__file__).with_name("review_data.py")), str(samples)]
        facts = json.loads(subprocess.check_output(fill, env=environment))
        with web(environment, facts) as server:
            yield server


@contextmanager
def postgresql(programs: Path | None, folder: Path) -> Iterator[tuple[str, psutil.Process | None]]:
    """Run a private server with no parallel queries. Yield its URL, whose {user} is web or job, and its process."""
    if programs is None:
        yield "", None
        return
    data, (host, port) = folder / "postgresql", _free_address()
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root

    def run(program: str, *arguments: str) -> None:
        subprocess.run([programs / program, *arguments], user=user, cwd=data, check=True, stdout=subprocess.DEVNULL)

    if is_new := not data.exists():
        data.mkdir()
        if user:
            folder.chmod(0o755)
            shutil.chown(data, user)
        run("initdb", "-D.", "--auth=trust", "--username=job", "--encoding=UTF8", "--locale=C")
    run("pg_ctl", "-D.", "start", "--log=log", "-o", f"-h {host} -p {port} -k '' -c max_parallel_workers_per_gather=0")
    try:
        if is_new:
            run("createuser", f"--host={host}", f"--port={port}", "--username=job", "--superuser", "web")
        postmaster = psutil.Process(int((data / "postmaster.pid").read_text().split()[0]))
        yield f"postgresql://{{user}}@{host}:{port}/postgres", postmaster
    finally:
        run("pg_ctl", "-D.", "stop", "--mode=fast")


@dataclass(frozen=True)
class DoccanoHome:
    venv: Path
    options: dict[str, Any]

    def __call__(self, task: str, **arguments: object) -> Any:
        """Set up its database with one project, and do one of the tasks of in_peers/doccano_tasks.py."""
        script = Path(__file__).resolve().with_name("in_peers") / "doccano_tasks.py"
        request = json.dumps({"name": USERNAMES[0], "password": PASSWORD, "task": task, "arguments": arguments})
        output = subprocess.check_output([self.venv / "bin/python", script], input=request, text=True, **self.options)
        return json.loads(output.splitlines()[-1])


@contextmanager
def doccano_home(venv: Path) -> Iterator[DoccanoHome]:
    [backend] = venv.glob("lib/*/site-packages/backend")
    with TemporaryDirectory() as home:
        environment = os.environ | {
            "DJANGO_SETTINGS_MODULE": "config.settings.production",
            "STANDALONE": "True",
            "DOCCANO_HOME": home,
            "DATABASE_URL": f"sqlite:///{home}/db.sqlite3",
            "MEDIA_ROOT": f"{home}/media",
        }
        yield DoccanoHome(venv.resolve(), {"env": environment, "cwd": backend})


@contextmanager
def doccano(venv: Path, samples: int) -> Iterator[Server]:
    """On gunicorn and SQLite, as `doccano webserver` runs it, but on loopback only."""
    with doccano_home(venv) as home:
        home("fill", types=TYPES, rows=list(labelled_texts(samples, words=7, seed=3)))
        with _serving([f"{home.venv}/bin/gunicorn", "config.wsgi", "--bind=ADDRESS"], {}, **home.options) as server:
            yield server
