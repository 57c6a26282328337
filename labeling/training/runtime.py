"""This module gives training jobs the machine's lock and a trainer that reports progress to the job."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from django.conf import settings
from filelock import FileLock, Timeout

from labeling.corpus import selectors
from labeling.corpus.models import Split
from labeling.jobs.run import Run
from labeling.projects.types import ProjectTypes
from labeling.registry import versions
from labeling.training import data
from weaksup.messages import Message

if TYPE_CHECKING:
    from weaksup.training.trainer import Step, Trainer


def trainer_for(run: Run, types: ProjectTypes, snapshot: data.TrainingSnapshot) -> "Trainer":
    from weaksup.training.trainer import Trainer

    def on_step(step: "Step") -> None:
        run.progress(step.stage, step.done, step.total, step.unit, loss=step.loss)

    # A retry resumes from a checkpoint only if it has the same models and data.
    deployment = versions.get_deployment(run.project)
    inputs = (
        deployment and deployment.active_id,
        snapshot.sources,
        snapshot.clicked,
        snapshot.proposals,
        len(snapshot.entries),
        run.project.current_dictionary_revision(),
    )
    digest = hashlib.sha256(ascii(inputs).encode()).hexdigest()
    dev = list(selectors.as_records(selectors.queries(run.project, Split.DEV), types))
    return Trainer(seed=run.params["seed"], dev=dev, on_step=on_step, checkpoints=run.folder / digest)


@contextmanager
def training_lock(run: Run) -> Iterator[None]:
    """Run one training at a time. Two at once would each take every core and finish later than in sequence."""
    lock = FileLock(settings.WEAKSUP_HOME / "training.lock")
    while True:
        with suppress(Timeout):
            lock.acquire(timeout=1)
            break
        run.stage(Message("Waiting for another training to end"))
    try:
        yield
    finally:
        lock.release()
