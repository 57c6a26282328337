from argparse import ArgumentParser
from typing import Any

from labeling.jobs.command import ProjectCommand
from labeling.pipeline.training import order_finetuning
from labeling.projects.models import Project
from weaksup.training.recipes import DEFAULT_RECIPE, RECIPES


class Command(ProjectCommand):
    help = "Fine-tune the seed model on gold and approved samples."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--recipe", choices=RECIPES, default=DEFAULT_RECIPE, help="default: %(default)s")
        parser.add_argument(
            "--augment", action="store_true", help="first learn queries that DAGA generates from the gold"
        )
        parser.add_argument("--seed", metavar="N", type=int, default=0, help="the random seed")

    def handle_project(self, project: Project, options: dict[str, Any]) -> str:
        return self.perform(
            order_finetuning(project, **{name: options[name] for name in ("recipe", "seed", "augment")})
        )
