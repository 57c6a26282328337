import os
from argparse import ArgumentParser
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from labeling.jobs.command import WeaksupCommand
from labeling.server.backups import back_up
from weaksup.errors import WeaksupError


class Command(WeaksupCommand):
    help = "Write all projects, accounts and models to one file. The server can go on running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", metavar="FILE")

    def handle(self, *args: Any, path: str, **options: Any) -> str:
        try:
            # An earlier backup of that name stays until this one is complete.
            with NamedTemporaryFile(dir=Path(path).parent, prefix=".backup-") as temp_file:
                counts = back_up(temp_file)
                temp_file.flush()
                os.fsync(temp_file.fileno())
                os.replace(temp_file.name, path)
                Path(temp_file.name).touch()  # NamedTemporaryFile expects to delete it
        except OSError as error:
            raise WeaksupError(f"{path} cannot be written: {error.strerror}.") from None
        return f"Backed up {sum(counts.values()):,} rows, with their files, to {path}."
