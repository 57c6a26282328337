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
            # An earlier backup of that name stays until this one is whole.
            with NamedTemporaryFile(dir=Path(path).parent, prefix=".backup-") as draft:
                counts = back_up(draft)
                draft.flush()
                os.fsync(draft.fileno())
                os.replace(draft.name, path)
                Path(draft.name).touch()  # for the clean-up to find
        except OSError as error:
            raise WeaksupError(f"{path} cannot be written: {error.strerror}.") from None
        return f"Backed up {sum(counts.values()):,} rows, with their files, to {path}."
