from argparse import ArgumentParser
from pathlib import PurePath
from typing import Any

from labeling.datasets.exporting import KINDS, export_chunks, export_file, writer_for
from labeling.jobs.command import ProjectCommand, write_file
from labeling.projects.models import Project
from weaksup.errors import WeaksupError
from weaksup.formats.report import FileReport
from weaksup.formats.writers import writers_for

FORMATS = list(dict.fromkeys(format for kind in KINDS for format in writers_for(kind)))
NAMED_BY_SUFFIX = ("conll", "csv", "tsv", "xlsx", "spacy")


class Command(ProjectCommand):
    help = "Write out queries, the dictionary, proposals, the current samples or the waiting candidates."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("kind", metavar="KIND", choices=KINDS, help="%(choices)s")
        format_help = "%(choices)s; default: what the output's name ends in, else jsonl"
        parser.add_argument("--format", metavar="F", choices=FORMATS, help=format_help)
        parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")

    def handle_project(self, project: Project, options: dict[str, Any]) -> None:
        kind, output, report = options["kind"], options["output"], FileReport()
        suffix = PurePath(output or "").suffix.lower()[1:]
        format = options["format"] or (suffix if suffix in NAMED_BY_SUFFIX else "jsonl")
        if output:
            write_file(export_file(project, kind, format, report), output)
        elif writer_for(kind, format).is_binary:
            raise WeaksupError(f"{format} is not text; name a file with -o.")
        else:
            for chunk in export_chunks(project, kind, format, report):
                self.stdout.write(chunk.decode(), ending="")
        for note in report.notes:
            self.stderr.write(note, str)
