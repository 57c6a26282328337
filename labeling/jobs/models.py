from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from labeling.common.translation import MessageField
from labeling.projects.models import Project

HEARTBEAT = timedelta(seconds=2)
WORKER_TIMEOUT = timedelta(seconds=8)


class JobState(models.TextChoices):
    QUEUED = "queued", _("queued")
    RUNNING = "running", _("running")
    DONE = "done", _("done")
    FAILED = "failed", _("failed")
    CANCELLED = "cancelled", _("cancelled")


UNFINISHED = (JobState.QUEUED, JobState.RUNNING)


class Job(models.Model):
    """This row holds all of a job's state. A broker message carries only its id."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=40)
    title = MessageField()
    params = models.JSONField(default=dict)
    queue = models.CharField(max_length=10)
    lane = models.CharField(max_length=20, blank=True, help_text="A project has one unfinished job in each lane.")
    after = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    foreground = models.BooleanField(default=False, help_text="Run by a command, so never sent to a worker.")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=10, choices=JobState, default=JobState.QUEUED, db_index=True)
    sent_at = models.DateTimeField(null=True)
    sends = models.PositiveSmallIntegerField(default=0)
    attempts = models.PositiveSmallIntegerField(default=0)
    token = models.CharField(max_length=32, blank=True, help_text="Of the attempt that may write to this job.")
    heartbeat_at = models.DateTimeField(null=True)
    cancel_requested = models.BooleanField(default=False)
    retryable = models.BooleanField(default=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    stage = MessageField(blank=True)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    unit = MessageField(blank=True)
    rate = models.FloatField(default=0, help_text="Units a second.")
    losses = models.JSONField(default=list)
    log = models.TextField(blank=True)
    summary = MessageField(blank=True, help_text="What came of it, or why it failed.")
    result_page = models.JSONField(default=list, help_text="Not a URL, since making one imports every view.")

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "lane"],
                condition=models.Q(state__in=UNFINISHED) & ~models.Q(lane=""),
                name="one_unfinished_job_a_lane",
            )
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def is_unfinished(self) -> bool:
        return self.state in UNFINISHED

    @property
    def result_url(self) -> str:
        return reverse(self.result_page[0], args=[self.project_id, *self.result_page[1:]]) if self.result_page else ""

    @property
    def can_retry(self) -> bool:
        return self.retryable and self.state in (JobState.FAILED, JobState.CANCELLED)

    @property
    def seconds_left(self) -> float:
        return (self.total - self.done) / self.rate if self.rate else 0

    @property
    def took(self) -> timedelta | None:
        return self.finished_at - self.started_at if self.finished_at and self.started_at else None


class Chunk(models.Model):
    """A chunk is a part of a big job. Any worker can take it, and it is safe to repeat."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="chunks")
    ids = models.JSONField()
    size = models.PositiveIntegerField()
    claimed_at = models.DateTimeField(null=True)
    made = models.PositiveIntegerField(null=True, help_text="How many rows it made; empty until it is done.")

    class Meta:
        # This index sums progress and finds a free chunk without reading any list of ids.
        indexes = [models.Index(fields=["job", "made", "id", "claimed_at", "size"], name="chunk_progress")]


class Worker(models.Model):
    name = models.CharField(max_length=255, unique=True)
    queues = models.JSONField()
    slots = models.PositiveSmallIntegerField()
    busy = models.PositiveSmallIntegerField()
    seen_at = models.DateTimeField()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_alive(self) -> bool:
        return timezone.now() - self.seen_at < WORKER_TIMEOUT


def live_workers(queue: str) -> list[Worker]:
    return [worker for worker in Worker.objects.all() if worker.is_alive and queue in worker.queues]


def end_jobs(jobs: QuerySet[Job], state: JobState, summary: str = "", **fields: Any) -> int:
    return jobs.update(state=state, summary=summary, token="", stage="", finished_at=timezone.now(), **fields)
