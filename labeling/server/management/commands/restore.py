from argparse import ArgumentParser
from typing import Any

from labeling.jobs.command import WeaksupCommand
from labeling.projects.models import Project
from labeling.server.backups import restore


class Command(WeaksupCommand):
    help = "Bring a backup back, into an empty database of either kind."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", metavar="FILE")

    def handle(self, *args: Any, path: str, **options: Any) -> str:
        restore(path)
        return f"Restored the projects: {', '.join(map(str, Project.objects.all())) or 'none'}."
