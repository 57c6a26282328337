"""This module splits a big job into chunks that any number of workers share."""

import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

from django.db import transaction
from django.db.models import Q, Sum
from django.utils import timezone

from labeling.common.database import batched
from labeling.jobs import dispatch
from labeling.jobs.models import Chunk, Job, live_workers
from labeling.jobs.run import SECONDS_BETWEEN_REPORTS, Run
from weaksup.threads import map_with_prefetch

Fetched = TypeVar("Fetched")
Result = TypeVar("Result")

# A chunk takes seconds, so a worker that holds one for longer than this is presumed dead.
CLAIM_LIFETIME = timedelta(minutes=2)
# The job is sent to idle workers repeatedly, since a busy worker may prefetch its message and hold it.
SECONDS_BETWEEN_SENDS = 5


def split(run: Run, ids: Iterable[int], *, size: int) -> None:
    """Create the job's chunks, or release their claims if an earlier attempt created them."""
    job = run.job
    if not job.chunks.update(claimed_at=None):
        chunks = [Chunk(job=job, ids=batch, size=len(batch)) for batch in batched(ids, size)]
        with transaction.atomic():
            run.update_or_stop()
            Chunk.objects.bulk_create(chunks, batch_size=100)


def _send_to_idle_workers(job: Job, free_chunks: int) -> None:
    idle = sum(worker.slots - worker.busy for worker in live_workers(job.queue))
    for _ in range(min(idle, free_chunks - 1)):
        dispatch.send(job)


def work(
    run: Run,
    fetch: Callable[[Chunk], Fetched],
    compute: Callable[[Fetched], Result],
    store: Callable[[Chunk, Fetched, Result], int],
    *,
    stage: str,
    unit: str,
    is_leader: bool,
) -> None:
    """Process chunks until none is free. The leading worker also recruits others, reports progress and awaits the end.

    `compute` must not use the database: it runs on another thread, while the chunk before is being stored.
    `store` returns how many rows it made.
    """
    while True:
        fetched = ((chunk, fetch(chunk)) for chunk in claim_chunks(run, stage=stage, unit=unit, is_leader=is_leader))
        for chunk, data, result in map_with_prefetch(lambda pair: (*pair, compute(pair[1])), fetched):
            with run.project.locked():
                run.update_or_stop()
                made = store(chunk, data, result)
                run.job.chunks.filter(pk=chunk.pk, made=None).update(made=made, ids=[])
        if not is_leader or not run.job.chunks.filter(made=None).exists():
            return
        time.sleep(0.2)


def claim_chunks(run: Run, *, stage: str, unit: str, is_leader: bool) -> Iterator[Chunk]:
    unfinished = run.job.chunks.filter(made=None)
    total, _ = totals(run)
    next_report = next_send = 0.0
    while True:
        free = unfinished.filter(Q(claimed_at=None) | Q(claimed_at__lt=timezone.now() - CLAIM_LIFETIME))
        if is_leader and time.monotonic() >= next_report:
            run.progress(stage, total - unfinished.aggregate(total=Sum("size", default=0))["total"], total, unit)
            next_report = time.monotonic() + SECONDS_BETWEEN_REPORTS
        if is_leader and not run.job.foreground and time.monotonic() >= next_send:
            _send_to_idle_workers(run.job, free.count())
            next_send = time.monotonic() + SECONDS_BETWEEN_SENDS
        chunk = free.order_by("pk").first()
        if chunk is None:
            return
        if free.filter(pk=chunk.pk).update(claimed_at=timezone.now()):
            yield chunk


def totals(run: Run) -> tuple[int, int]:
    """Return how many ids the job's chunks hold, and how many rows they made."""
    sums = run.job.chunks.aggregate(size=Sum("size", default=0), made=Sum("made", default=0))
    return sums["size"], sums["made"]
