"""A `Run` is one attempt at a job, as seen from the process that does the work."""

import errno
import logging
import os
import shutil
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection
from django.db.models import F, QuerySet, Value
from django.db.models.functions import Concat
from django.utils import timezone

from labeling.jobs.models import HEARTBEAT, UNFINISHED, Job, JobState, end_jobs
from weaksup.errors import WeaksupError
from weaksup.messages import Message

SECONDS_BETWEEN_REPORTS = 0.5

logger = logging.getLogger(__name__)


class Stopped(Exception):
    """The job was cancelled, or another attempt has taken it over."""


class Listener(Protocol):
    """A listener shows a job to the person who runs it as a command."""

    def show(self, job: Job) -> None: ...

    def say(self, line: str) -> None: ...


class Run:
    def __init__(self, job: Job, *, listener: Listener | None = None) -> None:
        self.job = job
        self.project = job.project
        self.params = job.params
        self._listener = listener
        self._reported_at = 0.0
        self._rate_baseline = (time.monotonic(), 0)

    @property
    def _row(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, token=self.job.token, state=JobState.RUNNING)

    @property
    def folder(self) -> Path:
        """Return a local folder for temporary files and checkpoints. It outlives a killed attempt, but not the job."""
        return Path(settings.WEAKSUP_HOME, "work", str(self.job.pk))

    def stage(self, name: str) -> None:
        """Begin a stage whose length is not known."""
        self.progress(name, 0, 0, "")

    def progress(self, stage: str, done: int, total: int, unit: str, *, loss: float | None = None) -> None:
        """Report progress. Raise `Stopped` if the job has been cancelled."""
        job, now = self.job, time.monotonic()
        is_new_stage = stage != job.stage
        if unit != job.unit or done < job.done:
            self._rate_baseline = (now, done)
        since, done_before = self._rate_baseline
        job.stage, job.done, job.total, job.unit = stage, done, total, unit
        job.rate = (done - done_before) / (now - since) if done > done_before else 0
        if loss is not None:
            job.losses.append(round(loss, 4))
        if is_new_stage:
            self.log(stage)
        if is_new_stage or done == total or now - self._reported_at > SECONDS_BETWEEN_REPORTS:
            self._reported_at = now
            self.update_or_stop(stage=stage, done=done, total=total, unit=unit, rate=job.rate, losses=job.losses)
            if self._listener is not None:
                self._listener.show(job)

    def update_or_stop(self, **fields: Any) -> None:
        """Update the job, or raise `Stopped` if this attempt lost it. In a transaction, it stays ours until commit."""
        if not self._row.filter(cancel_requested=False).update(heartbeat_at=timezone.now(), **fields):
            raise Stopped

    def log(self, line: str) -> None:
        self._row.update(log=Concat(F("log"), Value(f"{timezone.now():%H:%M:%S}  {line}\n")))

    def announce(self, line: str) -> None:
        """Log a line, and print it too if a command runs the job."""
        self.log(line)
        if self._listener is not None:
            self._listener.say(line)

    def finish(self, summary: str, *page: str | int) -> None:
        """Mark the job as done. Call this in the transaction that stores the result, so that both happen or neither.

        `page` locates the result: the name of one of the project's URLs, and its further arguments.
        """
        if not end_jobs(self._row.filter(cancel_requested=False), JobState.DONE, summary, result_page=page):
            raise Stopped
        self.job.summary = summary

    @contextmanager
    def supervised(self) -> Iterator[None]:
        """Send heartbeats while the block runs, record how it ended, and re-raise its error."""
        ended = threading.Event()
        threading.Thread(target=self._heartbeat_loop, args=[ended], daemon=True).start()
        try:
            yield
        except (Stopped, KeyboardInterrupt):
            end_jobs(self._row, JobState.CANCELLED)
            raise
        except WeaksupError as error:
            end_jobs(self._row, JobState.FAILED, error.message)
            raise
        except Exception as error:
            if isinstance(error, OperationalError | InterfaceError) and not self.job.foreground and _is_disconnected():
                raise  # the worker queues the job again
            shutil.rmtree(self.folder, ignore_errors=True)  # first, as the database may need the room
            self.log(traceback.format_exc())
            summary = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
            if os.strerror(errno.ENOSPC) in str(error):  # each library has an exception of its own for it
                summary = Message("The disk is full. Free some space, perhaps by deleting old models, and retry.")
            end_jobs(self._row, JobState.FAILED, summary)
            raise WeaksupError("{summary} (the job's log on the Jobs page has the details)", summary=summary) from error
        finally:
            ended.set()
            self._remove_finished_folders()

    def _remove_finished_folders(self) -> None:
        """Delete the work folders of all finished jobs, including those that ended with no process left to clean up."""
        with suppress(DatabaseError, InterfaceError):
            folders = list(self.folder.parent.glob("*"))
            unfinished = set(map(str, Job.objects.filter(state__in=UNFINISHED).values_list("pk", flat=True)))
            for folder in folders:
                if folder.name not in unfinished:
                    shutil.rmtree(folder, ignore_errors=True)

    def _heartbeat_loop(self, ended: threading.Event) -> None:
        while not ended.wait(HEARTBEAT.total_seconds()):
            try:
                self._row.update(heartbeat_at=timezone.now())
            except (DatabaseError, InterfaceError) as error:
                logger.warning("Job %s missed a heartbeat: %s", self.job.pk, error)
                connection.close()
        connection.close()


def _is_disconnected() -> bool:
    return connection.connection is None or not connection.is_usable()
