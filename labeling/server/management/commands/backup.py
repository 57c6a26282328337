import shutil
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User

from labeling.common.output import output_file
from labeling.jobs.command import WeaksupCommand
from labeling.projects.models import Project
from labeling.server.backups import back_up
from weaksup.errors import WeaksupError


class Command(WeaksupCommand):
    help = "Write all projects, accounts and models to one file. The server can go on running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", metavar="FILE")

    def handle(self, *args: Any, path: str, **options: Any) -> str:
        if not Project.objects.exists() and not User.objects.exists():
            raise WeaksupError("There is nothing to back up. Check WEAKSUP_HOME and DATABASE_URL.")
        earlier = Path(f"{path}.before-damage")
        with output_file(path, mode=0o600) as file:
            rows, damaged = back_up(file)
            if damaged and Path(path).is_file() and not earlier.exists():  # it may hold the only good copy
                shutil.copy2(path, earlier)
        summary = f"Backed up {rows:,} rows, with their files, to {path}."
        if damaged:
            kept = f" The backup before is kept as {earlier}." if earlier.exists() else ""
            raise WeaksupError(f"{summary} But these models are damaged or missing: {'; '.join(damaged)}.{kept}")
        return summary
