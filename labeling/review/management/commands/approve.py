from argparse import ArgumentParser
from typing import Any

from labeling.jobs.command import ProjectCommand
from labeling.projects.models import Project
from labeling.review.bulk import approve_group
from labeling.review.groups import SampleGroup
from labeling.review.samples import state_counts


class Command(ProjectCommand):
    help = "Approve pending samples in bulk."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--min-ratio", metavar="R", type=float, required=True, help="from 0 to 1; 0 takes all")

    def handle_project(self, project: Project, options: dict[str, Any]) -> str:
        count = approve_group(project, SampleGroup(min_ratio=options["min_ratio"])).count
        return f"Approved {count:,} in bulk; {state_counts(project)['pending']:,} still pending."
