from argparse import ArgumentParser
from typing import Any

from labeling.corpus.models import Kind
from labeling.jobs.command import ProductCommand, find_project
from labeling.pipeline.loading import order_load
from labeling.projects.members import create_project
from weaksup.formats import SUFFIXES


class Command(ProductCommand):
    help = "Load labelled queries, raw queries or a dictionary. Creates the project and its types."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project", metavar="PROJECT")
        parser.add_argument("kind", metavar="KIND", choices=Kind.values, help="%(choices)s; gold is split for you")
        parser.add_argument("path", metavar="FILE")
        parser.add_argument("--format", choices=SUFFIXES, help="recognised from the file unless given")
        parser.add_argument("--type", help="the type of dictionary rows that name none")

    def handle(self, *args: Any, **options: Any) -> str:
        existing = find_project(options["project"])
        project = existing or create_project(options["project"])
        try:
            return self.perform(
                order_load(project, **{key: options[key] for key in ("kind", "path", "format", "type")})
            )
        finally:
            if existing is None and not project.loads.exists():
                project.delete()
