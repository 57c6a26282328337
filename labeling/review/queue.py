"""The queue leases samples a few at a time, so that the next is always ready and no two people get the same one."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from labeling.common.translation import translate
from labeling.projects.access import ProjectAccess
from labeling.projects.models import Project
from labeling.review import gold, relabelling
from labeling.review.models import FOR_ANYONE, FOR_REVIEWERS, UNDECIDED, Origin, Sample, SampleState, Skip, unheld
from labeling.review.samples import retire
from weaksup.errors import WeaksupError
from weaksup.messages import Message
from weaksup.similarity import similarity

LEASE = timedelta(minutes=10)
MAX_LEASED = 12
SHORTLIST_SIZE = 27
RECENT_TEXTS = 30
# Counting stops here, so that a long queue is no slower than a short one.
MAX_COUNT = 1_000
# With this weight, two sources that are each right 60% of the time outrank any doubt when they disagree.
DISAGREEMENT_WEIGHT = 3


@dataclass(frozen=True)
class ReviewQueue:
    """A queue serves its `states` in order. For an audit, `only` limits it to the drawn samples."""

    states: Sequence[str] = FOR_ANYONE
    origins: Sequence[str] = (Origin.QUERY, Origin.ENTRY)
    only: Sequence[int] | None = None

    def waiting(self, access: ProjectAccess, state: str) -> QuerySet[Sample]:
        rows = access.project.samples.filter(state=state)
        if state == SampleState.SECOND and access.project.double_annotation_percent:
            rows = rows.exclude(current_decision__user=access.user)
        return rows if self.only is None else rows.filter(pk__in=self.only, current_decision=None)

    def count(self, access: ProjectAccess) -> int:
        total = 0
        for state in reversed(self.states):  # the largest state first, which often reaches the limit
            if total < MAX_COUNT:
                total += self.waiting(access, state).filter(origin__in=self.origins).values("pk")[:MAX_COUNT].count()
        return min(MAX_COUNT, total)


QUEUES = {
    "all": ReviewQueue(),
    **{origin.value: ReviewQueue(origins=[origin]) for origin in Origin},
    **{state.value: ReviewQueue([state], Origin.values) for state in FOR_REVIEWERS},
}


def get_queue(access: ProjectAccess, name: str) -> ReviewQueue:
    if name in FOR_REVIEWERS and not access.is_reviewer:
        raise PermissionDenied(translate(Message("Only reviewers can work on that queue.")))
    return QUEUES[name]


class _QueueRow(NamedTuple):
    pk: int
    text: str
    rank: float
    held_by: int | None


def rank(*, doubt: float, frequency: int, disagreement: float = 0) -> float:
    """Return a queue rank, lowest for the most useful samples. The model's `doubt` and `disagreement` are 0 to 1."""
    return -(doubt + DISAGREEMENT_WEIGHT * disagreement) * (1 + math.log10(max(1, frequency)))


def lease_samples(
    access: ProjectAccess, queue: ReviewQueue, *, want: int, have: Collection[int] = ()
) -> tuple[list[Sample], set[int]]:
    """Renew the leases on `have` and lease up to `want` more. Return the new samples and the ids that were lost."""
    if want and queue.origins == [Origin.BLIND] and not _top_ids(access, queue, want, dict.fromkeys(have, "")):
        gold.draw_blind(access.project)
    with access.project.locked():
        # A bulk approval does not end a lease: the person's own decision will override it.
        is_open = Q(state__in=queue.states) | UNDECIDED
        kept = dict(_available(access).filter(is_open, pk__in=have).values_list("pk", "text"))
        leased = _next_samples(access, queue, want, kept) if want else []
        hold(access, [*kept, *(sample.pk for sample in leased)])
    return leased, set(have) - kept.keys()


def _available(access: ProjectAccess) -> QuerySet[Sample]:
    return access.project.samples.filter(_is_available(access))


def _is_available(access: ProjectAccess) -> Q:
    return unheld() | Q(held_by=access.user)


def _next_samples(access: ProjectAccess, queue: ReviewQueue, want: int, kept: dict[int, str]) -> list[Sample]:
    while True:
        ids = _top_ids(access, queue, want, kept) or ([] if kept else _longest_skipped(access, queue))
        by_id = access.project.samples.in_bulk(ids)
        # Retire the samples whose query was labelled on the Queries page meanwhile.
        stale = gold.already_gold(access.project, by_id.values()) + relabelling.outdated(access.types, by_id.values())
        if not stale:
            return [by_id[pk] for pk in ids]
        retire(Sample.objects.filter(pk__in=stale))


def _top_ids(access: ProjectAccess, queue: ReviewQueue, want: int, kept: dict[int, str]) -> list[int]:
    skipped = Skip.objects.filter(user=access.user).values("sample")
    is_offered = _is_available(access) & ~Q(pk__in=skipped) & ~Q(pk__in=list(kept))
    for state in queue.states:
        rows = queue.waiting(access, state)
        if state == SampleState.SECOND and not rows.exists():
            continue
        offered = rows.filter(is_offered).order_by("rank", "pk").values_list(*_QueueRow._fields)
        if shortlist := [
            _QueueRow(*row) for origin in queue.origins for row in offered.filter(origin=origin)[:SHORTLIST_SIZE]
        ]:
            # When few are left, lease fewer, so that colleagues are not left idle.
            count = min(want, max(len(shortlist) // 3, 0 if kept and state != SampleState.SECOND else 1))
            if count:
                return _pick_diverse(shortlist, [*_recent_texts(access.project), *kept.values()], count, access.user.pk)
    return []


def _recent_texts(project: Project) -> list[str]:
    return list(project.decisions.order_by("-pk").values_list("sample__text", flat=True)[:RECENT_TEXTS])


def _pick_diverse(shortlist: list[_QueueRow], seen: list[str], count: int, user_id: int) -> list[int]:
    """Pick by rank, discounted by similarity to the texts before it. Samples the user already holds come first."""
    overlap = dict.fromkeys(shortlist, 0.0)
    chosen = []
    for _ in range(count):
        overlap = {row: max([most, *(similarity(row.text, text) for text in seen)]) for row, most in overlap.items()}
        best = min(overlap, key=lambda row: (row.held_by != user_id, row.rank * (1 - overlap[row])))
        del overlap[best]
        chosen.append(best.pk)
        seen = [best.text]
    return chosen


def _longest_skipped(access: ProjectAccess, queue: ReviewQueue) -> list[int]:
    skips = Skip.objects.filter(user=access.user).order_by("skipped_at").values_list("sample", flat=True)
    for state in queue.states:
        waiting = queue.waiting(access, state).filter(_is_available(access), origin__in=queue.origins)
        if ids := list(skips.filter(sample__in=waiting)[:1]):
            return ids
    return []


def hold(access: ProjectAccess, ids: Collection[int]) -> int:
    """Lease those of the samples that nobody else holds, and return how many."""
    return _available(access).filter(pk__in=ids).update(held_by=access.user, held_until=timezone.now() + LEASE)


def release(access: ProjectAccess, ids: Collection[int], *, leased_at: datetime) -> None:
    """End the person's leases, except those that another page of theirs has renewed since."""
    held = access.project.samples.filter(pk__in=ids, held_by=access.user, held_until__lte=leased_at + LEASE)
    held.update(held_by=None, held_until=None)


@transaction.atomic
def skip(access: ProjectAccess, sample_id: int) -> None:
    if _available(access).filter(pk=sample_id).update(held_by=None, held_until=None):
        Skip.objects.update_or_create(sample_id=sample_id, user=access.user)


@transaction.atomic
def unskip(access: ProjectAccess, sample_id: int) -> None:
    if not hold(access, [sample_id]):
        raise WeaksupError("A colleague has taken the sample that you skipped.")
    Skip.objects.filter(sample=sample_id, user=access.user).delete()
