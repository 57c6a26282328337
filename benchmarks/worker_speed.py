"""Time one correction job on one single-threaded worker and on two, over PostgreSQL and Redis.

    python benchmarks/worker_speed.py FOLDER --postgresql BIN [--encoder NAME] [--size 400000]

FOLDER holds one task, as for accuracy.py. The time is from queueing the job to its end.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import django
import servers
from accuracy import Trial
from large_dictionary import enlarge

from weaksup import formats
from weaksup.formats.jsonl import write_entries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--postgresql", type=Path, required=True, help="the folder of its programs")
    parser.add_argument("--encoder", help="default: the product's own choice")
    parser.add_argument("--size", type=int, default=400_000)
    options = parser.parse_args()
    with ExitStack() as stack:

        def start(*command: str, **environment: str) -> None:
            process = subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.terminate)

        home = Path(stack.enter_context(TemporaryDirectory()))
        database, _ = stack.enter_context(servers.postgresql(options.postgresql, home))
        start("redis-server", "--port", "0", "--unixsocket", f"{home}/redis", "--save", "")
        os.environ.update(
            WEAKSUP_HOME=str(home), DATABASE_URL=database.format(user="job"), DJANGO_SETTINGS_MODULE="labeling.settings"
        )
        os.environ["CELERY_BROKER_URL"] = f"redis+socket://{home}/redis"
        django.setup()
        from labeling.jobs import dispatch
        from labeling.jobs.models import live_workers
        from labeling.projects.models import Project
        from labeling.proposals.tasks.correct import CorrectParams, correction_job

        entries = enlarge(formats.read_entries(options.folder / "dictionary.tsv"), options.size)
        (home / "large.jsonl").write_text("".join(write_entries(entries)), encoding="utf-8")
        trial, seconds = Trial(options.folder, options.encoder, 0, home), []
        for count in (1, 2):
            name = trial.project(f"on {count}", dictionary=home / "large.jsonl", test=None)
            trial.run_and_score("train", name)
            worker = f"celery -A labeling worker --queues models --pool threads --concurrency 1 --hostname {count}"
            start(sys.executable, "-m", *worker.split(), OMP_NUM_THREADS="1")
            while len(live_workers("models")) < count:
                time.sleep(0.2)
            started, job = (
                time.monotonic(),
                dispatch.start(correction_job(Project.objects.get(name=name), CorrectParams())),
            )
            while job.is_unfinished:
                time.sleep(0.2)
                job.refresh_from_db()
            seconds.append(round(time.monotonic() - started, 1))
        print(json.dumps({"seconds": seconds, "ratio": round(seconds[0] / seconds[1], 2), "last": job.summary}))


if __name__ == "__main__":
    main()
