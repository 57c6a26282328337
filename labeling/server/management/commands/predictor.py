from argparse import ArgumentParser
from typing import Any

import waitress

from labeling.jobs.command import WeaksupCommand


class Command(WeaksupCommand):
    help = "Run the predictor on its own, for a deployment that does not use `weaksup serve`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8001)

    def handle(self, *args: Any, **options: Any) -> None:
        from labeling.serving import predictor

        predictor.warm_up()
        self.stdout.write(f"The predictor listens on {options['host']}:{options['port']}.")
        waitress.serve(predictor.application, threads=predictor.THREADS, host=options["host"], port=options["port"])
