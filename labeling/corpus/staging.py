"""A load is staged in short writes, published in one update, and can be undone."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from labeling.common.database import BATCH_ROWS
from labeling.corpus.models import Load, LoadKind
from labeling.jobs.models import JobState
from labeling.jobs.run import Run
from labeling.projects.models import Project
from weaksup.errors import WeaksupError
from weaksup.messages import Message


@contextmanager
def staging(run: Run, *, kind: str, file_name: str) -> Iterator[Load]:
    """Yield a new, hidden load. It is discarded unless the block publishes it."""
    project = run.project
    while True:
        _discard_abandoned(project, current_job_id=run.job.pk)
        with project.locked():
            if not project.loads.filter(state=Load.State.STAGING).exists():
                load = project.loads.create(job=run.job, kind=kind, file_name=file_name, created_by=run.job.created_by)
                break
        run.stage(Message("Waiting for another load"))
        time.sleep(0.5)
    try:
        for undone in project.loads.filter(state=Load.State.UNDONE):
            clear_rows(undone)
        yield load
    finally:
        if Load.objects.filter(pk=load.pk, state=Load.State.STAGING).exists():
            _discard(load)


def publish(load: Load, summary: str) -> None:
    with load.project.locked():
        new_types = load.project.types.filter(staged=True)
        load.new_type_ids = list(new_types.values_list("pk", flat=True))
        new_types.update(staged=False)
        load.state, load.summary = Load.State.VISIBLE, summary
        load.save()
        _bump_dictionary_revision(load)


def hide(load: Load) -> None:
    """Undo a load. Its rows are hidden at once; `clear_rows` deletes them later."""
    with edit_transaction(load.project):
        if load not in undoable(load.project):
            raise WeaksupError("{load} cannot be undone: only the latest load of each kind can.", load=load)
        Load.objects.filter(pk=load.pk).update(state=Load.State.UNDONE)
        _bump_dictionary_revision(load)


def _bump_dictionary_revision(load: Load) -> None:
    if load.kind == LoadKind.DICTIONARY:
        load.project.dictionary_changed()


def undoable(project: Project) -> list[Load]:
    """Return the latest load of each family. Only those can be undone, as a later load may build on an earlier one."""
    return list({load.family: load for load in project.loads.filter(state=Load.State.VISIBLE).order_by("pk")}.values())


def clear_rows(load: Load) -> None:
    rows = load.rows.objects
    while rows.filter(pk__in=rows.filter(load=load).values("pk")[:BATCH_ROWS]).delete()[0]:
        pass
    while rows.filter(pk__in=rows.filter(replaced_by=load).values("pk")[:BATCH_ROWS]).update(replaced_by=None):
        pass


@contextmanager
def edit_transaction(project: Project) -> Iterator[None]:
    """Open a transaction for a user's edit. Raise if a load is running, since it would overwrite the edit."""
    _discard_abandoned(project)
    with project.locked():
        if project.loads.filter(state=Load.State.STAGING).exists():
            raise WeaksupError("A file is being loaded. Make this change again when it is done.")
        yield


def _discard_abandoned(project: Project, *, current_job_id: int | None = None) -> None:
    for load in project.loads.filter(state=Load.State.STAGING).select_related("job"):
        if load.job is None or load.job.state != JobState.RUNNING or load.job.pk == current_job_id:
            _discard(load)


def _discard(load: Load) -> None:
    clear_rows(load)
    with load.project.locked():
        if Load.objects.filter(pk=load.pk).delete()[0]:
            load.project.types.filter(staged=True).delete()
