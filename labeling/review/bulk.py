"""A bulk approval approves many samples at once. It is recorded as such, never makes gold, and is undone whole."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import asdict, replace

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from labeling.common.database import BATCH_ROWS, batched, insert_rows
from labeling.projects.access import ProjectAccess
from labeling.projects.models import Project, Role
from labeling.projects.types import ProjectTypes
from labeling.review import decisions
from labeling.review.groups import SampleGroup
from labeling.review.models import (
    PAGE_TOKEN,
    UNDECIDED,
    WITHOUT_MODEL,
    BulkApproval,
    BulkMember,
    Sample,
    SampleState,
)
from weaksup.errors import WeaksupError


def approve_group(
    project: Project, group: SampleGroup, *, user: User | None = None, up_to: int | None = None
) -> BulkApproval:
    """Approve the group's pending samples, up to the id `up_to`: the newest that existed when the page was shown."""
    samples = group.samples(ProjectTypes(project))
    ids = (samples if up_to is None else samples.filter(pk__lte=up_to)).values_list("pk", flat=True)
    bulk = BulkApproval(project=project, user=user, group=asdict(group))
    approve(bulk, ids)
    return bulk


def approve_page(access: ProjectAccess, *, ticked: Collection[int], unticked: Collection[int]) -> tuple[int, int]:
    """Approve the ticked samples, flag the unticked so that later bulk approvals skip them, and return both counts."""
    bulk, samples = BulkApproval(project=access.project, user=access.user), access.project.samples
    approved, flagged = approve(bulk, samples.filter(pk__in=ticked).values_list("pk", flat=True)), 0
    for sample in samples.filter(UNDECIDED, pk__in=unticked):
        if bulk.pk is None:  # a page with flags alone is undone like any other
            bulk.save()
        flag = decisions.DecisionInput("flag", access.types.from_stored(sample.spans))
        with suppress(WeaksupError):  # a colleague has just decided on it
            decisions.decide(access, sample.pk, replace(flag, token=f"{PAGE_TOKEN}{bulk.pk}"))
            flagged += 1
    return approved, flagged


def approve(bulk: BulkApproval, ids: Iterable[int]) -> int:
    """Approve the samples that are still pending, in short transactions so that people can go on reviewing.

    `bulk` is saved only if there are some.
    """
    for batch in batched(sorted(ids)):
        with bulk.project.locked():
            if BulkApproval.objects.filter(pk=bulk.pk).exclude(undone_at=None).exists():
                break
            eligible = Sample.objects.filter(pk__in=batch, state=SampleState.PENDING).exclude(origin__in=WITHOUT_MODEL)
            if pending := list(eligible.select_for_update(no_key=True).values_list("pk", flat=True)):
                bulk.count += len(pending)
                bulk.save()
                Sample.objects.filter(pk__in=pending).update(state=SampleState.APPROVED, bulk=bulk)
                insert_rows(BulkMember, [{"sample_id": pk} for pk in pending], bulk_id=bulk.pk)
    return bulk.count


def flagged_with(bulk: BulkApproval) -> QuerySet[Sample]:
    """Return the samples that were unticked on its page, and are still flagged for that."""
    return bulk.project.samples.filter(state=SampleState.FLAGGED, current_decision__token=f"{PAGE_TOKEN}{bulk.pk}")


def undo(bulk: BulkApproval) -> int:
    """Undo a bulk approval and its page's flags. Samples that a person has decided on since stay as they are."""
    project, total = bulk.project, 0
    approved = bulk.samples.filter(state=SampleState.APPROVED)
    while True:
        with project.locked():
            ids = list(approved.values_list("pk", flat=True)[:BATCH_ROWS])
            if not ids:
                BulkApproval.objects.filter(pk=bulk.pk, undone_at=None).update(undone_at=timezone.now())
                break
            total += approved.filter(pk__in=ids).update(state=SampleState.PENDING, bulk=None)
    if bulk.user:
        for sample in flagged_with(bulk):
            with suppress(WeaksupError):
                decisions.undo(ProjectAccess(project, bulk.user, Role.REVIEWER), sample.pk, f"{PAGE_TOKEN}{bulk.pk}")
                total += 1
    return total
