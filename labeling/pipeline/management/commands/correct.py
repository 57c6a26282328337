from argparse import ArgumentParser
from typing import Any

from labeling.jobs.command import ProjectCommand
from labeling.pipeline.correcting import estimate, order_correction
from labeling.projects.models import Project
from labeling.projects.templatetags.display import duration
from labeling.registry.versions import active_version
from weaksup.correction import STRATEGIES


class Command(ProjectCommand):
    help = "Correct the active model's reading of the dictionary, making samples to review."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--strategy", choices=STRATEGIES, default=STRATEGIES[0], help="default: %(default)s")
        parser.add_argument("--limit", metavar="N", type=int, help="read at most N entries (default: all)")

    def handle_project(self, project: Project, options: dict[str, Any]) -> str:
        choice = {"strategy": options["strategy"], "limit": options["limit"]}
        version = active_version(project)
        order = order_correction(project, **choice)
        expected = estimate(version, **choice)
        if expected.entries:
            self.stderr.write(f"Entries to read: {expected.entries:,}, in about {duration(expected.seconds)}.", str)
        return self.perform(order)
