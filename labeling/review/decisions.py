"""Approving, editing, rejecting and undoing, one by one and in bulk."""

import math
from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from labeling.projects.models import Project
from labeling.projects.types import StoredSpans, Types
from labeling.review import gold, queue
from labeling.review.models import CURRENT, BulkApproval, Decision, Origin, Sample, State
from weaksup.errors import WeaksupError, quoted
from weaksup.spans import Span, checked_spans

Action = Decision.Action


def approve(sample: Sample, user: User, *, revision: int, spans: Iterable[Span], types: Types) -> None:
    """Approve the spans that the person saw or drew. `revision` is the one that they were shown."""
    stored = types.store(checked_spans(sample.text, spans))
    _decide(
        sample,
        user,
        revision,
        Action.APPROVE if stored == sample.proposal or sample.origin == Origin.BLIND else Action.EDIT,
        State.APPROVED,
        stored,
    )


def reject(sample: Sample, user: User, *, revision: int) -> None:
    _decide(sample, user, revision, Action.REJECT, State.REJECTED, sample.proposal)


def standing_decisions(project: Project, user: User) -> QuerySet[Decision]:
    """The user's decisions that nothing has undone or replaced, the latest first."""
    return (
        Decision.objects.filter(user=user, sample__project=project, revision=F("sample__revision"))
        .filter(sample__state__in=(State.APPROVED, State.REJECTED))
        .exclude(action=Action.UNDO)
        .select_related("sample")
        .order_by("-pk")
    )


def decision_in_force(sample: Sample, revision: int) -> Decision | None:
    """At that revision: the latest decision that had not been undone."""
    standing: list[Decision] = []
    for decision in sample.decisions.filter(revision__lte=revision).order_by("revision"):
        standing = standing[:-1] if decision.action == Action.UNDO else [*standing, decision]
    return standing[-1] if standing else None


@transaction.atomic
def undo(decision: Decision, user: User) -> None:
    """Put the sample back as it was before this decision, in the user's hands."""
    sample = decision.sample
    state, spans = State.PENDING, sample.proposal
    if earlier := decision_in_force(sample, decision.revision - 1):
        state, spans = State.REJECTED if earlier.action == Action.REJECT else State.APPROVED, earlier.spans
    _decide(sample, user, decision.revision, Action.UNDO, state, spans)
    queue.hold(sample, user)


@transaction.atomic
def _decide(sample: Sample, user: User, revision: int, action: str, state: str, spans: StoredSpans) -> None:
    record: dict[str, Any] = {"revision": revision + 1, "user": user, "action": action}
    unchanged = Sample.objects.filter(pk=sample.pk, revision=revision, state__in=CURRENT)
    if unchanged.update(state=state, spans=spans, revision=revision + 1, bulk=None, held_by=None, held_until=None):
        sample.decisions.create(spans=spans, **record)
        if sample.origin != Origin.ENTRY:
            gold.follow(sample)
    elif not any(repeat.spans == spans for repeat in sample.decisions.filter(**record)):
        sample.refresh_from_db()
        cause = "someone decided on it first" if sample.state in CURRENT else f"it has been {sample.state}"
        raise WeaksupError(f"Your decision on {quoted(sample.text)} was not saved: {cause}.")


def pending_from(project: Project, min_ratio: float) -> QuerySet[Sample]:
    """Corrected entries only: a query's approval makes gold. A minimum of 0 also takes those with no ratio."""
    if not 0 <= min_ratio <= 1:
        raise WeaksupError(f"The lowest ratio must be from 0 to 1, not {min_ratio:g}.")
    pending = project.samples.filter(state=State.PENDING, origin=Origin.ENTRY)
    return pending.filter(log_ratio__gte=math.log(min_ratio)) if min_ratio else pending


def approve_in_bulk(project: Project, *, min_ratio: float, user: User | None = None) -> int:
    chosen = pending_from(project, min_ratio)
    with project.locked():
        if not chosen.exists():
            return 0
        bulk = project.bulk_approvals.create(user=user, min_ratio=min_ratio)
        bulk.count = chosen.update(state=State.APPROVED, bulk=bulk)
        bulk.save()
        return bulk.count


def undo_bulk(bulk: BulkApproval) -> int:
    """Samples that a person has decided on since stay as they are."""
    with bulk.project.locked():
        BulkApproval.objects.filter(pk=bulk.pk, undone_at=None).update(undone_at=timezone.now())
        return bulk.samples.filter(state=State.APPROVED).update(state=State.PENDING, bulk=None)
