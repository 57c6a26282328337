from argparse import ArgumentParser
from typing import Any

from labeling.demo.projects import create_demo_projects
from labeling.server.management.commands import serve


class Command(serve.Command):
    help = "Serve two sample projects, English and Chinese, on model-labelled data."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--encoder", metavar="NAME", help="instead of the encoders from Hugging Face")

    def prepare(self, options: dict[str, Any]) -> None:
        create_demo_projects(encoder=options["encoder"])
