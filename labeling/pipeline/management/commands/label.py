from argparse import ArgumentParser
from typing import Any

from labeling.jobs.command import ProjectCommand
from labeling.pipeline.labelling import DEFAULT_LIMIT, order_labelling
from labeling.projects.models import Project


class Command(ProjectCommand):
    help = "Label raw queries with the active model and the dictionary, making samples to review."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--limit", metavar="N", type=int, default=DEFAULT_LIMIT, help="the N most frequent (default: %(default)s)"
        )

    def handle_project(self, project: Project, options: dict[str, Any]) -> str:
        return self.perform(order_labelling(project, limit=options["limit"]))
