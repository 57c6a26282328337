from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.core.management import BaseCommand

from labeling.jobs.kinds import all_kinds
from labeling.jobs.models import Job
from labeling.jobs.run import Run, Stopped
from weaksup.errors import WeaksupError


class Command(BaseCommand):
    help = "Do a job that a worker has claimed. Workers start this themselves."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("job", type=int)
        parser.add_argument("token")
        parser.add_argument("--assist", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        job = Job.objects.filter(pk=options["job"], token=options["token"]).first()
        if job is None:
            return
        kind, run = all_kinds()[job.kind], Run(job)
        # The job's row records how it ended. The exit status matters only if the row could not be written.
        with suppress(Stopped, WeaksupError):
            if not options["assist"]:
                with run.supervised():
                    kind.perform(run)
            elif kind.assist:
                kind.assist(run)
