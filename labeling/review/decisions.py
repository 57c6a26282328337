"""This module records a person's approval, edit, rejection, flag or undo, and sets the sample's new state."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from django.db import IntegrityError, transaction
from django.db.models import F, QuerySet

from labeling.projects.access import ProjectAccess
from labeling.projects.models import Project
from labeling.review import gold, queue, relabelling
from labeling.review.models import CURRENT, FOR_ANYONE, FOR_REVIEWERS, BulkMember, Decision, Origin, Sample, SampleState
from weaksup.errors import WeaksupError, quoted
from weaksup.spans import Span, checked_spans

Action = Decision.Action
MAX_COMMENT_LENGTH = 2_000
_DEFERRED = ("folded", "prediction", "rivals", "findings", "created_at", "held_until")


@dataclass(frozen=True)
class DecisionInput:
    """This is a decision as submitted. `seen` is the id of the decision that was current when the sample was shown."""

    kind: Literal["approve", "reject", "flag"]
    spans: Iterable[Span] = ()
    seen: int | None = None
    token: str = field(default_factory=lambda: secrets.token_hex(12))
    comment: str = ""
    seconds: float | None = None


def decide(access: ProjectAccess, sample_id: int, submitted: DecisionInput) -> None:
    """Record a decision. This is idempotent: a decision whose token is already stored changes nothing."""
    try:
        _decide(access, sample_id, submitted)
    except (WeaksupError, IntegrityError):  # a repeat fails in one of these ways; checking first is slower
        if not access.project.decisions.filter(sample=sample_id, token=submitted.token).exists():
            raise


@transaction.atomic
def _decide(access: ProjectAccess, sample_id: int, submitted: DecisionInput) -> None:
    sample = _lock_sample(access, sample_id)
    basis = _checked_basis(access, sample, submitted.seen)
    spans = access.types.to_stored(checked_spans(sample.text, submitted.spans))
    action = Action(submitted.kind)
    if action == Action.APPROVE and sample.origin != Origin.BLIND and not sample.is_suspect:
        offered = sample.proposal if basis in FOR_ANYONE else sample.spans
        action = action if spans == access.types.canonical(offered) else Action.EDIT
    decision = _new_decision(access, sample, action, submitted.token, basis=basis, spans=spans)
    decision.comment, decision.seconds = submitted.comment, submitted.seconds
    decision.state = _next_state(access, decision)
    decision.save()
    _set_current_decision(access, sample, decision)


def _lock_sample(access: ProjectAccess, sample_id: int) -> Sample:
    for sample in Sample.objects.filter(pk=sample_id).defer(*_DEFERRED).select_for_update(no_key=True):
        if sample.project_id == access.project.pk:
            sample.project = access.project
            return sample
    raise WeaksupError("The sample is gone.")


def _new_decision(access: ProjectAccess, sample: Sample, action: str, token: str, **fields: Any) -> Decision:
    common = {"project": access.project, "user": access.user, "sample": sample, "previous": sample.current_decision}
    return Decision(action=action, token=token, **common, **fields)


def _checked_basis(access: ProjectAccess, sample: Sample, seen: int | None) -> str:
    """Return the state that this person's decision responds to, or raise if they may not decide."""
    current = sample.current_decision
    if sample.state not in CURRENT:
        raise WeaksupError("Not saved: {text} has been replaced or retired meanwhile.", text=quoted(sample.text))
    is_own = current is not None and current.user_id == access.user.pk
    if sample.current_decision_id != seen and (is_own or not _is_independent(sample, seen)):
        if is_own:
            raise WeaksupError("Not saved: you have decided on {text} in another window.", text=quoted(sample.text))
        raise WeaksupError("Not saved: someone decided on {text} first.", text=quoted(sample.text))
    if current is None:
        return SampleState.PENDING
    resolves = sample.state == SampleState.DISPUTED or (access.is_reviewer and sample.state in FOR_REVIEWERS)
    basis = current.basis if is_own and not resolves else sample.state
    if basis not in FOR_ANYONE and not access.is_reviewer:
        raise WeaksupError("Not saved: only a reviewer can overrule a colleague on {text}.", text=quoted(sample.text))
    return basis


def _is_independent(sample: Sample, seen: int | None) -> bool:
    """Return whether an opinion is still needed and the person was shown no other, so that it cannot be stale."""
    return sample.state in FOR_ANYONE and (
        seen is None or sample.decisions.filter(pk=seen, state=SampleState.SECOND).exists()
    )


def _next_state(access: ProjectAccess, decision: Decision) -> str:
    if decision.action == Action.FLAG:
        return SampleState.FLAGGED
    if decision.sample.is_suspect:
        return _next_state_of_suspect(access, decision)
    if decision.basis == SampleState.PENDING and _needs_two_annotators(access.project, decision.sample):
        return SampleState.SECOND
    if decision.basis == SampleState.SECOND:
        first, second = (opinion_of(opinion, access) for opinion in (first_opinion(decision), decision))
        if first != second:
            return SampleState.DISPUTED
    if decision.action == Action.REJECT:
        return SampleState.REJECTED
    return (
        SampleState.CHECK if access.project.needs_second_approval and not access.is_reviewer else SampleState.APPROVED
    )


def _next_state_of_suspect(access: ProjectAccess, decision: Decision) -> str:
    """Treat the old labels as the first opinion: only a reviewer who has seen both can replace them."""
    if decision.action == Action.REJECT:
        return SampleState.REJECTED
    agrees = decision.spans == access.types.canonical(decision.sample.old_spans or ())
    return SampleState.APPROVED if agrees or decision.basis == SampleState.DISPUTED else SampleState.DISPUTED


def _needs_two_annotators(project: Project, sample: Sample) -> bool:
    # Use the key's middle digits: its last ones choose the split, and its first ones the held-out entries.
    return sample.key // 6_000 % 100 < project.double_annotation_percent


def first_opinion(second: Decision) -> Decision:
    decision = second
    while decision.basis == SampleState.SECOND and decision.previous:
        decision = decision.previous
    return decision


def opinion_of(decision: Decision, access: ProjectAccess) -> tuple[Span, ...] | None:
    """Return the decision's spans, or None for a rejection."""
    return None if decision.action == Action.REJECT else access.types.from_stored(decision.spans)


def _set_current_decision(access: ProjectAccess, sample: Sample, decision: Decision | None) -> None:
    state = decision.state if decision else SampleState.PENDING
    # While a second opinion is awaited, nothing may show the first.
    shows_spans = decision and state in (SampleState.APPROVED, SampleState.CHECK, SampleState.FLAGGED)
    spans = access.types.canonical(decision.spans if decision and shows_spans else sample.proposal)
    approved, gold_id = spans if state == SampleState.APPROVED else None, sample.gold_id
    if sample.origin == Origin.GOLD:
        relabelling.update_gold(sample, approved, access.types)
    else:
        row = gold.sync_gold(sample, approved, access.types)
        gold_id = row.pk if row else None
    Sample.objects.filter(pk=sample.pk).update(
        state=state, spans=spans, current_decision=decision, gold=gold_id, bulk=None, held_by=None, held_until=None
    )


@transaction.atomic
def undo(access: ProjectAccess, sample_id: int, token: str) -> None:
    """Restore the sample to its state before the person's decision with this token, and lease it to them."""
    sample, undo_token = _lock_sample(access, sample_id), f"undo-{token}"
    if sample.decisions.filter(token=undo_token).exists():
        return
    undone = sample.current_decision
    if not undone or (undone.token, undone.user_id) != (token, access.user.pk) or sample.state not in CURRENT:
        raise WeaksupError("Not undone: {text} has moved on since your decision.", text=quoted(sample.text))
    state = undone.previous.state if undone.previous else SampleState.PENDING
    _new_decision(access, sample, Action.UNDO, undo_token, basis=sample.state, state=state, spans=[]).save()
    _set_current_decision(access, sample, undone.previous)
    if undone.previous is None and (member := BulkMember.objects.filter(sample=sample, bulk__undone_at=None).last()):
        Sample.objects.filter(pk=sample.pk).update(state=SampleState.APPROVED, bulk=member.bulk_id)
    queue.hold(access, [sample.pk])


def note_fix(access: ProjectAccess, sample_id: int) -> None:
    """Record that the person found the sample's entry wrong. Call it in the transaction that changes the entry."""
    sample = _lock_sample(access, sample_id)
    if sample.state in CURRENT:
        token = secrets.token_hex(12)
        fix = _new_decision(access, sample, Action.FIX, token, basis=sample.state, state=SampleState.RETIRED, spans=[])
        fix.save()
        _set_current_decision(access, sample, fix)


def undoable(access: ProjectAccess) -> QuerySet[Decision]:
    """Return the person's decisions that are still current, the latest first."""
    qs = access.project.decisions.filter(user=access.user, sample__current_decision=F("pk"), sample__state__in=CURRENT)
    return qs.select_related("sample").order_by("-pk")
