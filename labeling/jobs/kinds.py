"""The kinds of job. An app registers its own in its `tasks` module, and each becomes a Celery task of that name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from django.utils.module_loading import autodiscover_modules

if TYPE_CHECKING:
    from labeling.jobs.run import Run

# Two queues, so that a load never waits behind a training.
Queue = Literal["files", "models"]
QUEUES: tuple[Queue, ...] = ("files", "models")


@dataclass(frozen=True)
class JobKind:
    """`perform` ends by calling `Run.finish`. `assist` is what a further worker does to help with the job's chunks."""

    queue: Queue
    perform: Callable[["Run"], None]
    lane: str = ""
    assist: Callable[["Run"], None] | None = None


_kinds: dict[str, JobKind] = {}
# What a worker of the files queue does in the background as it starts.
chores: list[Callable[[], None]] = []


def register(name: str, kind: JobKind) -> None:
    _kinds[name] = kind


def all_kinds() -> dict[str, JobKind]:
    autodiscover_modules("tasks")
    return _kinds
