import socket
import warnings
from argparse import ArgumentParser
from typing import Any

import waitress
from django.core.management import BaseCommand

from labeling.server.supervisor import die_with_supervisor
from weaksup.formats.input_file import MAX_FILE_BYTES

CONCURRENCY = {"files": 2, "models": 1}


class Command(BaseCommand):
    help = "Run one of the processes of `weaksup serve`, which starts them itself."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("service", choices=["web", "predictor", "worker"])
        parser.add_argument("source", help="a listening socket's descriptor, or a worker's queue")

    def handle(self, *args: Any, service: str, source: str, **options: Any) -> None:
        die_with_supervisor()
        if service == "worker":
            _run_worker(source)
        elif service == "web":
            from labeling.wsgi import application as web

            listener = socket.socket(fileno=int(source))
            waitress.serve(web, sockets=[listener], threads=8, max_request_body_size=MAX_FILE_BYTES + 10**6)
        else:
            from labeling.serving import predictor

            predictor.warm_up()
            listener = socket.socket(fileno=int(source))
            waitress.serve(predictor.application, sockets=[listener], threads=predictor.THREADS)


def _run_worker(queue: str) -> None:
    from celery.exceptions import SecurityWarning

    from labeling.celery import app

    # In a container everything runs as root, and Celery's long warning would push the sign-in link off the screen.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    options = [f"--concurrency={CONCURRENCY[queue]}", f"--queues={queue}", f"--hostname={queue}@%h"]
    no_chatter = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", "--pool=threads", *options, *no_chatter])
