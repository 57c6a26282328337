"""This module defines the Celery tasks. A task claims its job and runs it in a child process.

So a worker never loads torch, a job gives its memory back when it ends, and one that hangs can be stopped.
"""

import logging
import os
import subprocess
import threading
import time
from contextlib import closing
from typing import Any

from celery import signals
from celery.worker import state as celery_state
from django.db import DatabaseError, InterfaceError, close_old_connections, connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from labeling.celery import app
from labeling.cli import PYTHON
from labeling.jobs import dispatch
from labeling.jobs.kinds import all_kinds, startup_tasks
from labeling.jobs.models import HEARTBEAT, Job, JobState, Worker
from weaksup.messages import Message

SECONDS_TO_STOP = 5

logger = logging.getLogger(__name__)
_stopping = threading.Event()


def claim_and_run(job_id: int) -> None:
    has_free_chunk = Q(chunks__claimed_at=None, chunks__size__gt=0)
    with closing(connection):
        if token := dispatch.claim(job_id):
            logger.info("Job %s starts.", job_id)
            status = _run_child(job_id, token)
            cause = Message("Its process crashed")
            if status < 0:
                cause = Message("Its process was killed, perhaps for lack of memory")
            dispatch.requeue(Job.objects.filter(pk=job_id, token=token), reason=cause)
            dispatch.send_waiting()
            for ended in Job.objects.filter(pk=job_id).defer("log", "losses"):
                logger.info("Job %s (%s) is %s. %s", job_id, ended.title, ended.state, ended.summary)
        elif job := Job.objects.filter(has_free_chunk, pk=job_id, state=JobState.RUNNING).first():
            _run_child(job_id, job.token, "--assist")


def _run_child(job_id: int, token: str, *options: str) -> int:
    """Run the job in a child and return its exit status. Kill it if it outlives a cancellation or a takeover."""
    active_job = Job.objects.filter(pk=job_id, token=token, cancel_requested=False)
    child = subprocess.Popen([*PYTHON, "labeling", "run_job", str(job_id), token, *options], stdin=subprocess.DEVNULL)
    last_active_at = time.monotonic()
    while True:
        try:
            return child.wait(timeout=1)
        except subprocess.TimeoutExpired:
            if _should_continue(active_job):
                last_active_at = time.monotonic()
            elif time.monotonic() - last_active_at > SECONDS_TO_STOP:
                child.kill()


def _should_continue(job: QuerySet[Job]) -> bool:
    """Return whether the attempt should go on. Assume so while the database is unreachable."""
    try:
        return job.exists()
    except (DatabaseError, InterfaceError):
        connection.close()
        return True


for _name in all_kinds():
    app.task(name=_name)(claim_and_run)


def _worker_name(node: str) -> str:
    """Return a unique worker name, since Celery's default is the same for all the workers of one machine."""
    return f"{os.getpid()}{node.removeprefix('celery')}" if node.startswith("celery@") else node


@signals.worker_ready.connect
def _on_worker_ready(sender: Any, **_: Any) -> None:
    queues = [queue.name for queue in sender.task_consumer.queues]
    name, slots = _worker_name(sender.hostname), sender.controller.concurrency
    threading.Thread(target=_heartbeat_loop, args=[name, queues, slots], daemon=True).start()
    if "files" in queues:
        threading.Thread(target=_run_startup_tasks, daemon=True).start()


def _run_startup_tasks() -> None:
    with closing(connection):
        for task in startup_tasks:
            task()


@signals.worker_shutdown.connect
def _on_worker_shutdown(sender: Any, **_: Any) -> None:
    _stopping.set()
    Worker.objects.filter(name=_worker_name(sender.hostname)).delete()


def _heartbeat_loop(name: str, queues: list[str], slots: int) -> None:
    while not _stopping.is_set():
        try:
            close_old_connections()
            busy = min(slots, len(celery_state.active_requests))
            health = {"queues": queues, "slots": slots, "busy": busy, "seen_at": timezone.now()}
            Worker.objects.update_or_create(name=name, defaults=health)
            dispatch.sweep()
        except Exception as error:
            logger.warning("The worker missed a heartbeat: %r", error)
        _stopping.wait(HEARTBEAT.total_seconds())
