from argparse import ArgumentParser
from dataclasses import fields
from typing import Any, get_args

from labeling.jobs.command import ProjectCommand
from labeling.pipeline.training import order_training
from labeling.projects.models import Project
from weaksup.taggers.design import ARCHITECTURES, DEFAULT_ARCHITECTURE, Design, Head, Scheme


class Command(ProjectCommand):
    help = "Train a seed model on the gold queries."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--encoder",
            metavar="NAME",
            help="a Hugging Face name or a folder (default: a base-size BERT that suits the gold's script)",
        )
        add = parser.add_argument
        add("--tagger", choices=ARCHITECTURES, default=DEFAULT_ARCHITECTURE, help="default: %(default)s")
        add("--layers", metavar="N", type=int, help="keep only the encoder's first N layers")
        add("--head", choices=get_args(Head), help="of a transformer; default: linear")
        add("--frozen", action="store_true", help="train only a transformer's head")
        add("--scheme", choices=get_args(Scheme), help="default: bio")
        add("--vectors", metavar="SOURCE", help="an LSTM's word vectors: encoder (the default), learned, or a file")
        add("--no-characters", dest="characters", action="store_false", help="an LSTM reads no word's characters")
        add("--pipeline", metavar="NAME", help="a spaCy pipeline to start from")
        add("--augment", action="store_true", help="first learn queries that DAGA generates from the gold")
        add("--seed", metavar="N", type=int, default=0, help="the random seed")

    def handle_project(self, project: Project, options: dict[str, Any]) -> str:
        names = "seed", "augment", *(field.name for field in fields(Design))
        return self.perform(order_training(project, **{name: options[name] for name in names}))
