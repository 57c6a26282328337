from argparse import ArgumentParser
from typing import Any

from labeling.jobs.command import ProjectCommand, pair
from labeling.pipeline.inputs import local
from labeling.pipeline.mining import order_mining
from labeling.projects.models import Project
from weaksup.mining import MOST_CANDIDATES


class Command(ProjectCommand):
    help = "Find names that the dictionary lacks, in raw text or in a click log."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("path", metavar="FILE", nargs="?", help="default: the project's raw queries")
        add("--column", metavar="NAME", default="", help="the heading, key or number of the text")
        add("--encoder", metavar="NAME", help="default: the active model's, else one that suits the text")
        add("--limit", metavar="N", type=int, default=MOST_CANDIDATES, help="keep the best N; default: %(default)s")
        add("--clicks", action="store_true", help="the file is a click log")
        add("--documents", metavar="FILE", help="the fields of the documents that a click log names by id")
        add("--field", metavar="FIELD=TYPE", type=pair, action="append", default=[], help="the type of a field's names")

    def handle_project(self, project: Project, options: dict[str, Any]) -> str:
        file, documents = (local(options[name]) if options[name] else None for name in ("path", "documents"))
        chosen = {name: options[name] for name in ("clicks", "column", "encoder", "limit")}
        return self.perform(order_mining(project, file, documents=documents, types=dict(options["field"]), **chosen))
