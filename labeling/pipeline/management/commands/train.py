from argparse import ArgumentParser
from typing import Any

from labeling.jobs.command import ProjectCommand
from labeling.pipeline.training import order_training
from labeling.projects.models import Project
from weaksup.taggers import ARCHITECTURES, DEFAULT_ARCHITECTURE


class Command(ProjectCommand):
    help = "Train a seed model on the gold queries."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--encoder",
            metavar="NAME",
            help="a Hugging Face name or a folder (default: a base-size BERT that suits the gold's script)",
        )
        parser.add_argument("--layers", metavar="N", type=int, help="keep only the encoder's first N layers")
        parser.add_argument("--tagger", choices=ARCHITECTURES, default=DEFAULT_ARCHITECTURE)
        parser.add_argument("--seed", metavar="N", type=int, default=0, help="the random seed")

    def handle_project(self, project: Project, options: dict[str, Any]) -> str:
        return self.perform(
            order_training(project, **{key: options[key] for key in ("encoder", "layers", "tagger", "seed")})
        )
