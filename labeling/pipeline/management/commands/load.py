from argparse import ArgumentParser
from dataclasses import fields
from typing import Any, get_args

from labeling.corpus.models import Kind
from labeling.jobs.command import ProductCommand, find_project, pair
from labeling.pipeline.inputs import local
from labeling.pipeline.left_out import report_of
from labeling.pipeline.loading import Plan, load_file, order_load
from labeling.projects.members import create_project
from weaksup.formats.options import Empty, Offsets, Options
from weaksup.formats.reading import FORMATS


class Command(ProductCommand):
    help = "Load labelled queries, raw queries or a dictionary. Creates the project and its types."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("project", metavar="PROJECT")
        add("kind", metavar="KIND", choices=Kind.values, help="%(choices)s; gold is split for you")
        add("path", metavar="FILE")
        add("--format", metavar="F", choices=FORMATS, help="%(choices)s; recognised from the file unless given")
        add("--type", metavar="T", help="the type of dictionary rows that name none")
        add("--replace", action="store_true", help="also remove the loaded entries that this dictionary file lacks")
        add("--skip-bad", action="store_true", help="load the good rows, and list the others on standard error")
        add("--rename", metavar="OLD=NEW", type=pair, action="append", default=[], help="load a type as another")
        add(
            "--column",
            metavar="ROLE=NAME",
            type=pair,
            action="append",
            default=[],
            dest="columns",
            help="the heading, key or number of the text, type or frequency",
        )
        add("--header", action="store_true", default=None, help="the table's first row is a header")
        add("--no-header", action="store_false", default=None, dest="header", help="it is not")
        add("--sheet", metavar="NAME", help="of a spreadsheet")
        add("--encoding", metavar="NAME", help="recognised from the file unless given")
        add(
            "--tags",
            metavar="O,B-X,…",
            type=lambda names: [name.strip() for name in names.split(",")],
            default=[],
            help="the names of integer tags",
        )
        add("--offsets", choices=get_args(Offsets), help="for a doccano span that fits the text in both ways")
        add("--empty", choices=get_args(Empty), help="for doccano's texts with no span")

    def handle(self, *args: Any, **given: Any) -> str:
        given["columns"] = dict(given["columns"])
        options = Options(**{field.name: given[field.name] for field in fields(Options)})
        plan = Plan(given["kind"], options, dict(given["rename"]), given["skip_bad"], given["replace"])
        existing = find_project(given["project"])
        project = existing or create_project(given["project"])
        try:
            with self.running(order_load(project, local(given["path"]), plan)) as run:
                load_file(run)
        finally:
            if existing is None and not project.loads.exists():
                project.delete()
        if report := report_of(run.job):
            with report:
                for line in report:
                    self.stderr.write(line.decode("utf-8-sig"), str)
        return run.job.summary
