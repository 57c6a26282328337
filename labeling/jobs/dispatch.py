"""These functions manage a job from outside its process: they start, send, claim, cancel, retry and requeue it.

Every change of state is a conditional update, so racing processes agree on one winner.
"""

import logging
import secrets
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from labeling.jobs.kinds import QUEUES, JobSpec, all_kinds
from labeling.jobs.models import UNFINISHED, Job, JobState, Worker, end_jobs, live_workers
from labeling.jobs.run import Listener, Run
from weaksup.errors import WeaksupError
from weaksup.messages import Message

JOB_TIMEOUT = timedelta(seconds=30)
RESEND_AFTER = timedelta(seconds=10)
MAX_SENDS = 10
MAX_ATTEMPTS = 3
NEVER_RECEIVED = Message("No worker received this job. Check that all processes have the same CELERY_BROKER_URL.")
# A job adds these parameters to record the files that it made. A retry must not inherit them.
OUTPUT_PARAMS = ("left_out", "stored")

logger = logging.getLogger(__name__)


def start(spec: JobSpec, *, by: User | None = None) -> Job:
    job = create(spec, created_by=by)
    transaction.on_commit(send_waiting)
    return job


def create(spec: JobSpec, **fields: Any) -> Job:
    requeue_stalled()
    kind = all_kinds().get(spec.kind)
    lane, queue = (kind.lane, kind.queue) if kind else ("", "")
    try:
        with transaction.atomic():
            return Job.objects.create(**vars(spec), lane=lane, queue=queue, retryable=bool(kind), **fields)
    except IntegrityError:
        raise busy_error(spec.project.jobs.filter(lane=lane).first()) from None


def busy_error(other: Job | None) -> WeaksupError:
    """Return the error for an operation that another job blocks."""
    return WeaksupError(
        "“{other}” is already under way. Wait for it, or cancel it on the Jobs page.", other=other and other.title
    )


def send(job: Job) -> bool:
    from kombu.exceptions import OperationalError

    from labeling.celery import app

    try:
        with app.connection_for_write(connect_timeout=2) as broker:
            broker.ensure_connection(max_retries=0)
            app.send_task(job.kind, args=[job.pk], queue=job.queue, connection=broker, retry=False)
    except OperationalError as error:
        logger.warning("Job %s waits, as the broker cannot be reached: %s", job.pk, error)
        return False
    return True


def send_waiting() -> None:
    for job in _ready_jobs().filter(sent_at=None).order_by("pk"):
        row = Job.objects.filter(pk=job.pk)
        if row.filter(sent_at=None).update(sent_at=timezone.now(), sends=F("sends") + 1) and not send(job):
            row.update(sent_at=None, sends=F("sends") - 1)


def claim(job_id: int) -> str | None:
    """Claim the job and return the new attempt's token, or None if the job is not ready to run."""
    token = secrets.token_hex(16)
    claimed = _ready_jobs().filter(pk=job_id).update(**_running_fields(token), attempts=F("attempts") + 1)
    return token if claimed else None


def _running_fields(token: str) -> dict[str, Any]:
    return {"state": JobState.RUNNING, "token": token, "started_at": timezone.now(), "heartbeat_at": timezone.now()}


def requeue(jobs: QuerySet[Job], *, reason: Message) -> None:
    """Requeue running jobs whose process died. End those that are cancelled, foreground or out of attempts."""
    jobs = jobs.filter(state=JobState.RUNNING)
    end_jobs(jobs.filter(cancel_requested=True), JobState.CANCELLED)
    end_jobs(jobs.filter(foreground=True), JobState.FAILED, Message("The command that ran this job stopped."))
    gave_up = Message("{reason}, on each of {limit} attempts.", reason=reason, limit=MAX_ATTEMPTS)
    end_jobs(jobs.filter(attempts__gte=MAX_ATTEMPTS), JobState.FAILED, gave_up)
    jobs.update(state=JobState.QUEUED, token="", sent_at=None, sends=0, stage="", done=0, rate=0, losses=[])


def requeue_stalled() -> None:
    stalled = Job.objects.filter(state=JobState.RUNNING, heartbeat_at__lt=timezone.now() - JOB_TIMEOUT)
    if stalled.exists():
        requeue(stalled, reason=Message("Its worker stopped answering"))


def cancel(job: Job) -> None:
    row = Job.objects.filter(pk=job.pk)
    end_jobs(row.filter(state=JobState.QUEUED), JobState.CANCELLED)
    row.filter(state=JobState.RUNNING).update(cancel_requested=True)


@transaction.atomic
def retry(job: Job, *, by: User) -> Job:
    retryable = Job.objects.filter(pk=job.pk, retryable=True, state__in=(JobState.FAILED, JobState.CANCELLED))
    if not retryable.update(retryable=False):
        raise WeaksupError("This job cannot be retried, or has been already.")
    params = {name: value for name, value in job.params.items() if name not in OUTPUT_PARAMS}
    return start(JobSpec(job.project, job.kind, job.title, params), by=by)


def sweep() -> None:
    """Recover the jobs whose worker died or whose message was lost. Every worker calls this every few seconds."""
    requeue_stalled()
    for queue in QUEUES:
        # While all its workers are busy or away, a job is just waiting its turn.
        if any(worker.busy < worker.slots for worker in live_workers(queue)):
            overdue = _ready_jobs().filter(queue=queue, sent_at__lt=timezone.now() - RESEND_AFTER)
            if overdue.exists():
                end_jobs(overdue.filter(sends__gte=MAX_SENDS), JobState.FAILED, NEVER_RECEIVED)
                overdue.update(sent_at=None)
    send_waiting()
    for worker in Worker.objects.filter(seen_at__lt=timezone.now() - timedelta(hours=1)):
        worker.delete()


def _ready_jobs() -> QuerySet[Job]:
    # No join: with one, Django moves all conditions into a subquery, and PostgreSQL would let two claims win.
    unfinished = Job.objects.filter(state__in=UNFINISHED).values("pk")
    return Job.objects.filter(Q(after=None) | ~Q(after__in=unfinished), state=JobState.QUEUED, foreground=False)


def require_idle(jobs: QuerySet) -> None:
    if job := jobs.filter(state__in=UNFINISHED).first():
        raise busy_error(job)


@contextmanager
def in_foreground(spec: JobSpec, listener: Listener | None = None) -> Iterator[Run]:
    """Create a job that this process runs itself. It shows on the Jobs page like any other."""
    job = create(spec, foreground=True, attempts=1, **_running_fields(secrets.token_hex(16)))
    run = Run(job, listener=listener)
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with run.supervised():
            yield run
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
