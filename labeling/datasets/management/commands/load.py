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

    def handle(self, *args: Any, **given: Any) -> str:
        plan = build_params(LoadParams, given)
        existing = find_project(given["project"])
        project = existing or create_project(given["project"])
        try:
            with self.running(load_job(project, local_input(given["path"]), plan)) as run:
                load_file(run)
        finally:
            if existing is None and not project.loads.exists():
                project.delete()
        if report := open_bad_rows(run.job):
            with report:
                for line in report:
                    self.stderr.write(line.decode("utf-8-sig"), str)
        return run.job.summary
