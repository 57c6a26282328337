"""Splitting a big job into chunks that any number of workers share."""

import time
from collections.abc import Iterable, Iterator
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, Sum
from django.utils import timezone

from labeling.database import batched
from labeling.jobs import dispatch
from labeling.jobs.models import Chunk, Job, living_workers
from labeling.jobs.run import Run

# A chunk takes seconds. Held for longer than this, its worker is presumed dead.
CLAIM_LIFETIME = timedelta(minutes=2)
# Calls for help are repeated, since a busy worker may prefetch one and sit on it.
SECONDS_BETWEEN_CALLS = 5


def split(run: Run, ids: Iterable[int], *, size: int) -> None:
    """Make the job's chunks, unless an earlier attempt did."""
    job = run.job
    if not job.chunks.update(claimed_at=None):
        chunks = [Chunk(job=job, ids=batch, size=len(batch)) for batch in batched(ids, size)]
        with transaction.atomic():
            run.confirm()
            Chunk.objects.bulk_create(chunks)


def _call_idle_workers(job: Job, free_chunks: int) -> None:
    idle = sum(worker.slots - worker.busy for worker in living_workers(job.queue))
    for _ in range(min(idle, free_chunks - 1)):
        dispatch.send(job)


def take(run: Run, *, stage: str, unit: str, leading: bool) -> Iterator[Chunk]:
    """Claim chunks one after another. The leading worker calls in others, reports, and waits for the end."""
    chunks = run.job.chunks
    total = chunks.aggregate(total=Sum("size", default=0))["total"]
    next_call = 0.0
    while True:
        left = chunks.filter(made=None)
        if leading:
            run.progress(stage, total - left.aggregate(total=Sum("size", default=0))["total"], total, unit)
        free = left.filter(Q(claimed_at=None) | Q(claimed_at__lt=timezone.now() - CLAIM_LIFETIME))
        if leading and not run.job.foreground and time.monotonic() >= next_call:
            _call_idle_workers(run.job, free.count())
            next_call = time.monotonic() + SECONDS_BETWEEN_CALLS
        if chunk := free.order_by("pk").first():
            if free.filter(pk=chunk.pk).update(claimed_at=timezone.now()):
                yield chunk
        elif leading and left.exists():
            time.sleep(0.2)
        else:
            return


def complete(run: Run, chunk: Chunk, *, made: int) -> None:
    """Call this in the transaction that stores the chunk's rows."""
    run.confirm()
    run.job.chunks.filter(pk=chunk.pk, made=None).update(made=made, ids=[])


def totals(run: Run) -> tuple[int, int]:
    """How many ids the job went through, and how many rows it made."""
    sums = run.job.chunks.aggregate(size=Sum("size", default=0), made=Sum("made", default=0))
    return sums["size"], sums["made"]
