from argparse import ArgumentParser
from typing import Any

from labeling.database import batched
from labeling.jobs.command import ProjectCommand
from labeling.jobs.dispatch import Order
from labeling.projects.models import Project
from labeling.registry.versions import open_tagger, version_numbered
from weaksup.formats import read_lines
from weaksup.formats.jsonl import write_records
from weaksup.spans import Record


class Command(ProjectCommand):
    help = "Tag a file: a text a line in, a JSON record a line out, in order."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("path", metavar="FILE", help="- for standard input")
        parser.add_argument("--model", metavar="N", type=int, help="default: the serving version")

    def handle_project(self, project: Project, options: dict[str, Any]) -> None:
        version = version_numbered(project, options["model"])
        texts = read_lines("/dev/stdin" if options["path"] == "-" else options["path"])
        with self.running(Order(project, "predict", f"Predict with {version}")) as run:
            run.stage("Loading the model")
            tagger = open_tagger(version)
            done = 0
            for batch in batched(texts):
                run.progress("Tagging", done, len(texts), "texts")
                self.stdout.write("".join(write_records(map(Record, batch, tagger.predict(batch)))))
                done += len(batch)
            run.finish(f"Tagged {done:,} texts.")
