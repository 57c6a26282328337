import shutil
from argparse import ArgumentParser
from typing import Any

from labeling.database import batched
from labeling.jobs.command import ProjectCommand
from labeling.pipeline.exporting import KINDS, export_file, export_lines
from labeling.projects.models import Project
from weaksup.errors import WeaksupError
from weaksup.formats import SUFFIXES, format_named_by


class Command(ProjectCommand):
    help = "Write out queries, the dictionary or the current samples."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("kind", metavar="KIND", choices=KINDS, help="%(choices)s")
        parser.add_argument("--format", choices=SUFFIXES, help="default: what the output's name ends in, else jsonl")
        parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")

    def handle_project(self, project: Project, options: dict[str, Any]) -> None:
        kind, output = options["kind"], options["output"]
        named = format_named_by(output or "")
        format = options["format"] or (named if named in ("conll", "csv", "tsv") else "jsonl")
        if output is None:
            for batch in batched(export_lines(project, kind, format)):
                self.stdout.write("".join(batch))
            return
        try:
            with export_file(project, kind, format) as exported, open(output, "wb") as file:
                shutil.copyfileobj(exported, file)
        except OSError as error:
            raise WeaksupError(f"{output} cannot be written: {error.strerror}.") from None
