from argparse import ArgumentParser
from typing import Any

from labeling.common.params import add_arguments, build_params
from labeling.datasets.bad_rows import open_bad_rows
from labeling.datasets.tasks.load import LoadParams, load_file, load_job
from labeling.jobs.command import WeaksupCommand, find_project
from labeling.jobs.inputs import local_input
from labeling.projects.members import create_project


class Command(WeaksupCommand):
    help = LoadParams.__doc__ or ""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project", metavar="PROJECT", help="It is created if it is new.")
        add_arguments(parser, LoadParams)
        parser.add_argument("path", metavar="FILE")

    def handle(self, *args: Any, **options: Any) -> str:
        params = build_params(LoadParams, options)
        existing = find_project(options["project"])
        project = existing or create_project(options["project"])
        try:
            with self.running(load_job(project, local_input(options["path"]), params)) as run:
                load_file(run)
        finally:
            if existing is None and not project.loads.exists():
                project.delete()
        if bad_rows := open_bad_rows(run.job):
            with bad_rows:
                for line in bad_rows:
                    self.stderr.write(line.decode("utf-8-sig"), str)
        return run.job.summary
