"""Approving many samples at once. It is recorded as such, never makes gold, and is undone as a whole."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from django.contrib.auth.models import User
from django.db.models import F, QuerySet
from django.utils import timezone

from labeling.database import BATCH_ROWS, batched, insert_rows
from labeling.projects.access import Seat
from labeling.projects.models import Project
from labeling.projects.types import Types
from labeling.review import decisions
from labeling.review.groups import Group
from labeling.review.models import BulkApproval, BulkMember, Origin, Sample, State
from weaksup.errors import WeaksupError


def approve_group(project: Project, group: Group, *, user: User | None = None, up_to: int | None = None) -> int:
    """`up_to` is the id of the newest sample that the person can have been told about."""
    chosen = group.samples(Types(project))
    return approve(project, chosen if up_to is None else chosen.filter(pk__lte=up_to), user=user, group=asdict(group))


def approve_page(seat: Seat, *, ticked: Collection[int], unticked: Collection[int]) -> int:
    """The unticked ones are flagged, so that no later bulk approval takes them along."""
    for sample in seat.project.samples.filter(pk__in=unticked, state=State.PENDING):
        with suppress(WeaksupError):  # a colleague has just decided on it
            decisions.decide(seat, sample.pk, decisions.Verdict("flag", seat.types.spans(sample.spans)))
    return approve(seat.project, seat.project.samples.filter(pk__in=ticked), user=seat.user)


def approve(project: Project, chosen: QuerySet[Sample], **record: Any) -> int:
    """In short writes, so that people can go on reviewing."""
    eligible = chosen.filter(state=State.PENDING).exclude(origin=Origin.BLIND)
    bulk = None
    total = 0
    for ids in batched(sorted(eligible.values_list("pk", flat=True))):
        with project.locked():
            if bulk and BulkApproval.objects.filter(pk=bulk.pk).exclude(undone_at=None).exists():
                break
            if pending := _still(ids, State.PENDING):
                bulk = bulk or project.bulk_approvals.create(**record)
                total += Sample.objects.filter(pk__in=pending).update(state=State.APPROVED, bulk=bulk)
                insert_rows(BulkMember, [{"sample_id": pk} for pk in pending], bulk_id=bulk.pk)
                BulkApproval.objects.filter(pk=bulk.pk).update(count=F("count") + len(pending))
    return total


def _still(ids: list[int], state: str) -> list[int]:
    return list(
        Sample.objects.filter(pk__in=ids, state=state).select_for_update(no_key=True).values_list("pk", flat=True)
    )


def undo(bulk: BulkApproval) -> int:
    """Samples that a person has decided on since stay as they are."""
    standing = bulk.samples.filter(state=State.APPROVED)
    total = 0
    while True:
        with bulk.project.locked():
            ids = list(standing.values_list("pk", flat=True)[:BATCH_ROWS])
            if not ids:
                BulkApproval.objects.filter(pk=bulk.pk, undone_at=None).update(undone_at=timezone.now())
                return total
            total += standing.filter(pk__in=ids).update(state=State.PENDING, bulk=None)
