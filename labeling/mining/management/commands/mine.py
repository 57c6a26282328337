from argparse import ArgumentParser
from typing import Any

from labeling.common.params import add_arguments, build_params
from labeling.jobs.command import ProjectCommand
from labeling.jobs.inputs import local_input
from labeling.mining.tasks.mine import MineParams, mining_job
from labeling.projects.models import Project


class Command(ProjectCommand):
    help = MineParams.__doc__ or ""

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("path", metavar="FILE", nargs="?", help="Default: the project's raw queries.")
        parser.add_argument(
            "--documents", metavar="FILE", help="The fields of the documents that a click log names by id."
        )
        add_arguments(parser, MineParams)

    def handle_project(self, project: Project, options: dict[str, Any]) -> str:
        file, documents = (local_input(options[name]) if options[name] else None for name in ("path", "documents"))
        return self.perform(mining_job(project, build_params(MineParams, options), file, documents))
