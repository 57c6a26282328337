"""A job's life outside its own process: start, send, claim, cancel, retry, and the sweep for lost ones.

Every change of state is a conditional update, so racing processes agree on one winner.
"""

import logging
import secrets
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from labeling.jobs.kinds import QUEUES, all_kinds
from labeling.jobs.models import UNFINISHED, Job, State, Worker, living_workers
from labeling.projects.models import Project
from weaksup.errors import WeaksupError
from weaksup.phrases import Phrase

JOB_SILENCE = timedelta(seconds=30)
RESEND_AFTER = timedelta(seconds=10)
MAX_SENDS = 10
MAX_ATTEMPTS = 3
# Parameters that tell of files which a job made, and which are not its retry's.
NOTED_BY_THE_JOB = ("left_out", "stored")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Order:
    """A checked request for a job, which a page queues and a command runs itself."""

    project: Project
    kind: str
    title: str
    params: dict[str, Any] = field(default_factory=dict)


def start(order: Order, *, by: User | None = None, after: Job | None = None) -> Job:
    job = create(order, created_by=by, after=after)
    transaction.on_commit(send_waiting)
    return job


def create(order: Order, **fields: Any) -> Job:
    release_silent()
    kind = all_kinds().get(order.kind)
    lane, queue = (kind.lane, kind.queue) if kind else ("", "")
    try:
        with transaction.atomic():
            return Job.objects.create(**vars(order), lane=lane, queue=queue, retryable=bool(kind), **fields)
    except IntegrityError:
        raise under_way(order.project.jobs.filter(lane=lane).first()) from None


def under_way(other: Job | None) -> WeaksupError:
    """The refusal of something that another job stands in the way of."""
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
    for job in _ready().filter(sent_at=None).order_by("pk"):
        row = Job.objects.filter(pk=job.pk)
        if row.filter(sent_at=None).update(sent_at=timezone.now(), sends=F("sends") + 1) and not send(job):
            row.update(sent_at=None, sends=F("sends") - 1)


def claim(job_id: int) -> str | None:
    """The new attempt's token, or None if the job is not there for the taking."""
    token = secrets.token_hex(16)
    claimed = _ready().filter(pk=job_id).update(**attempt(token), attempts=F("attempts") + 1)
    return token if claimed else None


def attempt(token: str) -> dict[str, Any]:
    return {"state": State.RUNNING, "token": token, "started_at": timezone.now(), "heartbeat_at": timezone.now()}


def end(jobs: QuerySet[Job], state: State, summary: str = "", **fields: Any) -> int:
    return jobs.update(state=state, summary=summary, token="", stage="", finished_at=timezone.now(), **fields)


def release(jobs: QuerySet[Job], *, reason: Phrase) -> None:
    """Deal with running jobs whose process is gone: queue them again, up to a point."""
    jobs = jobs.filter(state=State.RUNNING)
    end(jobs.filter(cancel_requested=True), State.CANCELLED)
    end(jobs.filter(foreground=True), State.FAILED, Phrase("The command that ran this job stopped."))
    end(
        jobs.filter(attempts__gte=MAX_ATTEMPTS),
        State.FAILED,
        Phrase("{reason}, on each of {limit} attempts.", reason=reason, limit=MAX_ATTEMPTS),
    )
    jobs.update(state=State.QUEUED, token="", sent_at=None, sends=0, stage="", done=0, rate=0, losses=[])


def release_silent() -> None:
    silent = Job.objects.filter(state=State.RUNNING, heartbeat_at__lt=timezone.now() - JOB_SILENCE)
    if silent.exists():
        release(silent, reason=Phrase("Its worker stopped answering"))


def cancel(job: Job) -> None:
    row = Job.objects.filter(pk=job.pk)
    end(row.filter(state=State.QUEUED), State.CANCELLED)
    row.filter(state=State.RUNNING).update(cancel_requested=True)


@transaction.atomic
def retry(job: Job, *, by: User) -> Job:
    if not Job.objects.filter(pk=job.pk, retryable=True, state__in=(State.FAILED, State.CANCELLED)).update(
        retryable=False
    ):
        raise WeaksupError("This job cannot be retried, or has been already.")
    params = {name: value for name, value in job.params.items() if name not in NOTED_BY_THE_JOB}
    return start(Order(job.project, job.kind, job.title, params), by=by)


def sweep() -> None:
    """Find the jobs whose worker died or whose message was lost. Every worker calls this, every few seconds."""
    release_silent()
    for queue in QUEUES:
        # While all its workers are busy or away, a job is just waiting its turn.
        if any(worker.busy < worker.slots for worker in living_workers(queue)):
            overdue = _ready().filter(queue=queue, sent_at__lt=timezone.now() - RESEND_AFTER)
            if overdue.exists():
                advice = Phrase(
                    "No worker received this job. Check that all processes have the same CELERY_BROKER_URL."
                )
                end(overdue.filter(sends__gte=MAX_SENDS), State.FAILED, advice)
                overdue.update(sent_at=None)
    send_waiting()
    for worker in Worker.objects.filter(seen_at__lt=timezone.now() - timedelta(hours=1)):
        worker.delete()


def _ready() -> QuerySet[Job]:
    # No join: with one, Django moves all conditions into a subquery, and PostgreSQL would let two claims win.
    unfinished = Job.objects.filter(state__in=UNFINISHED).values("pk")
    return Job.objects.filter(Q(after=None) | ~Q(after__in=unfinished), state=State.QUEUED, foreground=False)
