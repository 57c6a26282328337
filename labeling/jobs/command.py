"""These base classes give Weaksup's commands a migrated database, one-line errors, and a progress bar."""

import os
import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from django.core.management import BaseCommand, CommandError
from django.core.management.base import CommandParser
from django.db import OperationalError
from tqdm import tqdm

from labeling.common.database import migrate_if_needed
from labeling.common.output import output_file
from labeling.common.params import add_arguments, build_params
from labeling.jobs.dispatch import in_foreground
from labeling.jobs.kinds import JobSpec, UserJobKind, all_kinds
from labeling.jobs.models import Job
from labeling.jobs.run import Run, Stopped
from labeling.projects.models import Project
from weaksup.errors import WeaksupError, quoted

HIDDEN_OPTIONS = {"--version", "--verbosity", "--settings", "--pythonpath", "--no-color", "--force-color"}


class WeaksupCommand(BaseCommand):
    requires_system_checks = []
    suppressed_base_arguments = HIDDEN_OPTIONS

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        if parser.called_from_command_line:
            parser.error = lambda message: parser.exit(2, f"Error: {message}. See `{parser.prog} --help`.\n")  # type: ignore[method-assign]
        return parser

    def run_from_argv(self, argv: list[str]) -> None:
        # Records are UTF-8 whatever the locale says.
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        super().run_from_argv(argv)

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            migrate_if_needed()
            return super().execute(*args, **options)
        except WeaksupError as error:
            raise Error(error) from error
        except OperationalError as error:
            raise Error(f"The database cannot be used: {' '.join(str(error).split())}") from error
        except (Stopped, KeyboardInterrupt):
            raise Error("Cancelled.", returncode=130) from None
        except BrokenPipeError:  # as with `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)

    @contextmanager
    def running(self, spec: JobSpec) -> Iterator[Run]:
        with _ProgressBar() as bar, in_foreground(spec, bar) as run:
            yield run

    def perform(self, spec: JobSpec) -> str:
        """Run the job in this process, and return its summary."""
        with self.running(spec) as run:
            all_kinds()[spec.kind].perform(run)
        return run.job.summary


class ProjectCommand(WeaksupCommand):
    """This command's first argument names an existing project."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project", metavar="PROJECT")

    def handle(self, *args: Any, **options: Any) -> str | None:
        name = options.pop("project")
        project = find_project(name)
        if project is None:
            names = ", ".join(Project.objects.values_list("name", flat=True)) or "none"
            raise WeaksupError(f"There is no project {quoted(name)}; `weaksup load` creates one. Projects: {names}.")
        return self.handle_project(project, options)

    def handle_project(self, project: Project, options: dict[str, Any]) -> str | None:
        raise NotImplementedError


class JobCommand(ProjectCommand):
    """This command runs one kind of job in the foreground. Its help and options come from the kind's parameters."""

    kind: UserJobKind

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.help = self.kind.params.__doc__ or ""

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add_arguments(parser, self.kind.params)

    def handle_project(self, project: Project, options: dict[str, Any]) -> str:
        return self.perform(self.kind.prepare(project, build_params(self.kind.params, options)))


def find_project(name: str) -> Project | None:
    return next((project for project in Project.objects.all() if project.name == name.strip()), None)


def write_file(content: IO[bytes], path: str) -> None:
    with content, output_file(path) as file:
        shutil.copyfileobj(content, file)


class Error(CommandError):
    """Django prints an error's class name, so this subclass shortens "CommandError" to "Error" on screen."""


class _ProgressBar(tqdm):
    def __init__(self) -> None:
        # A log file keeps every redraw, so redraw rarely there.
        interval = 0.1 if sys.stderr.isatty() else 10
        super().__init__(leave=False, bar_format="{desc}", mininterval=interval, miniters=0, delay=0.3)

    def say(self, line: str) -> None:
        self.write(line, file=sys.stderr)

    def show(self, job: Job) -> None:
        line = job.stage
        if job.total:
            left = tqdm.format_interval(job.seconds_left) if job.rate else "?"
            layout = "{desc}: {percentage:3.0f}%|{bar:20}| {n:,}/{total:,} {unit}, " + left + " left"
            line = tqdm.format_meter(job.done, job.total, 0, prefix=job.stage, unit=job.unit, bar_format=layout)
        self.set_description_str(line, refresh=False)
        self.update(0)
