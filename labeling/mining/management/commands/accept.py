from argparse import ArgumentParser
from typing import Any

from labeling.jobs.command import ProjectCommand
from labeling.mining import candidates
from labeling.projects.models import Project


class Command(ProjectCommand):
    help = "Add mined candidates to the dictionary, unseen."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--min-score", metavar="S", type=float, required=True, help="from 0 to 1")

    def handle_project(self, project: Project, options: dict[str, Any]) -> str:
        ids = candidates.waiting(project).filter(score__gte=options["min_score"]).values_list("pk", flat=True)
        return f"Accepted {candidates.accept(project, ids):,} candidates."
