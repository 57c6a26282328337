"""This is the registry of job kinds. Each is registered in an app's `tasks` package and becomes a Celery task."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, Literal

from django.apps import apps

from labeling.jobs.models import Job
from labeling.jobs.run import Run
from labeling.projects.models import Project
from weaksup.params import Params

# There are two queues, so that a load never waits behind a training job.
Queue = Literal["files", "models"]
QUEUES: tuple[Queue, ...] = ("files", "models")


@dataclass(frozen=True)
class JobSpec:
    """A job spec is a validated request for a job. A page queues it; a command runs it in the foreground."""

    project: Project
    kind: str
    title: str
    params: dict[str, Any] = field(default_factory=dict)
    # The job waits until this one has ended.
    after: Job | None = None


@dataclass(frozen=True)
class JobKind:
    """A job kind names its queue and its `perform` function, which does the work and ends by calling `Run.finish`.

    A project has at most one unfinished job in each `lane`. `assist` is what further workers do with the job's chunks.
    """

    name: str
    queue: Queue
    perform: Callable[[Run], None]
    lane: str = ""
    assist: Callable[[Run], None] | None = None


@dataclass(frozen=True, kw_only=True)
class UserJobKind(JobKind):
    """Users start such a job with parameters alone, so it gets its API route, form and command options from `params`.

    `prepare` checks its preconditions and returns its spec.
    """

    params: type[Params]
    prepare: Callable[[Project, Any], JobSpec]


_kinds: dict[str, JobKind] = {}
# A worker of the files queue runs these in the background as it starts.
startup_tasks: list[Callable[[], None]] = []


def register(*kinds: JobKind) -> None:
    _kinds.update({kind.name: kind for kind in kinds})


@cache
def all_kinds() -> dict[str, JobKind]:
    for app in apps.get_app_configs():
        for module in iter_modules([str(Path(app.path, "tasks"))]):
            import_module(f"{app.name}.tasks.{module.name}")
    return _kinds


def user_kinds() -> dict[str, UserJobKind]:
    return {name: kind for name, kind in all_kinds().items() if isinstance(kind, UserJobKind)}
