from argparse import ArgumentParser
from typing import Any

from labeling.jobs.command import ProjectCommand, write_file
from labeling.projects.models import Project
from labeling.registry.download import version_zip
from labeling.registry.versions import get_version


class Command(ProjectCommand):
    help = "Write a model version as a zip that weaksup.load opens."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--model", metavar="N", type=int, help="default: the serving version")
        parser.add_argument("-o", "--output", metavar="FILE", required=True)

    def handle_project(self, project: Project, options: dict[str, Any]) -> str:
        version = get_version(project, options["model"])
        write_file(version_zip(version), options["output"])
        return f"Wrote {version} to {options['output']}."
