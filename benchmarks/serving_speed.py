"""Time predictions through the API and the command, against transformers' pipeline called in process.

    python benchmarks/serving_speed.py FOLDER --home FOLDER

The home is one that model_speed.py has filled. The clients share the machine with the server.
"""

import argparse
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import django
from model_peers import pipeline
from model_speed import SpeedTrial, seconds

COMMAND = [sys.executable, "-m", "labeling"]
PEER_COMMAND = "import sys, model_peers; print(model_peers.pipeline(sys.argv[1], ['x'])(sys.stdin.read().splitlines()))"


@contextmanager
def serving() -> Iterator[str]:
    with subprocess.Popen([*COMMAND, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(match[1] for line in server.stdout or () if (match := re.search(r"http://([^/\s]+)", line)))
        finally:
            server.send_signal(signal.SIGINT)


def time_api(address: str, token: str, version: Any, texts: list[str]) -> dict[str, float]:
    thread = threading.local()

    def predict(*batch: str) -> None:
        connection = vars(thread).setdefault("connection", HTTPConnection(address))
        body = json.dumps({"texts": batch, "model": version.number}).encode()
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        connection.request("POST", f"/api/projects/{version.project_id}/predict", body, headers)
        json.load(connection.getresponse())["predictions"]

    predict(texts[0])
    new, repeated = (statistics.median(seconds(partial(predict, text)) for text in texts[1:200]) for _ in range(2))
    with ThreadPoolExecutor(16) as clients:
        in_parallel = seconds(lambda: list(clients.map(predict, texts[200:1_200])))
    return {
        "milliseconds_for_one": round(1_000 * new, 1),
        "milliseconds_repeated": round(1_000 * repeated, 1),
        "a_second_from_16_clients": round(1_000 / in_parallel),
        "a_second_in_one_request": round(1_000 / seconds(lambda: predict(*texts[1_200:2_200]))),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--home", type=Path, required=True)
    options = parser.parse_args()
    os.environ.update(WEAKSUP_HOME=str(options.home), DATABASE_URL="", DJANGO_SETTINGS_MODULE="labeling.settings")
    django.setup()
    from django.contrib.auth.models import User

    from labeling.api.tokens import issue

    trial = SpeedTrial(options.folder, None, 0, options.home)
    texts, encoder = trial.queries, trial.version("seed").settings["encoder"]
    token = issue(User.objects.get_or_create(username="benchmark", is_superuser=True)[0], "benchmark")

    def command(*arguments: str) -> float:
        run = partial(subprocess.run, input="\n".join(texts[:10]), text=True, capture_output=True, check=True)
        return round(min(seconds(partial(run, arguments, cwd=Path(__file__).parent)) for _ in range(2)), 1)

    tag = pipeline(encoder, ["x"])
    latency = round(1_000 * statistics.median(seconds(partial(tag, text)) for text in texts[:100]), 1)
    start = command(sys.executable, "-c", PEER_COMMAND, encoder)
    print(json.dumps({"model": "pipeline", "milliseconds_for_one": latency, "command_seconds": start}), flush=True)
    for recipe in ("auto", "distill"):
        version = trial.version(recipe)
        took = command(*COMMAND, "predict", version.project.name, "-", "--model", str(version.number))
        with serving() as address:
            result = time_api(address, token, version, texts)
        print(json.dumps({"model": recipe} | result | {"command_seconds": took}), flush=True)


if __name__ == "__main__":
    main()
