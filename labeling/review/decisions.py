"""One person's approving, editing, rejecting, flagging and undoing, and the state that each leaves a sample in."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from django.db import IntegrityError, transaction
from django.db.models import F, QuerySet

from labeling.projects.access import ProjectAccess
from labeling.projects.models import Project
from labeling.review import gold, queue
from labeling.review.models import CURRENT, FOR_ANYONE, FOR_REVIEWERS, BulkMember, Decision, Origin, Sample, SampleState
from weaksup.errors import WeaksupError, quoted
from weaksup.spans import Span, checked_spans

Action = Decision.Action
MAX_COMMENT_LENGTH = 2_000
_JUDGED_BY = ("project", "origin", "text", "key", "frequency", "proposal", "state", "spans", "current_decision", "gold")


@dataclass(frozen=True)
class DecisionInput:
    """`seen` is the id of the decision that was in force when the sample was shown."""

    kind: Literal["approve", "reject", "flag"]
    spans: Iterable[Span] = ()
    seen: int | None = None
    token: str = field(default_factory=lambda: secrets.token_hex(12))
    comment: str = ""
    seconds: float | None = None


def decide(access: ProjectAccess, sample_id: int, given: DecisionInput) -> None:
    """Safe to repeat: a verdict whose token is known changes nothing."""
    try:
        _decide(access, sample_id, given)
    except (WeaksupError, IntegrityError):  # a repeat is stale or breaks a constraint; asking first would slow all
        if not access.project.decisions.filter(sample=sample_id, token=given.token).exists():
            raise


@transaction.atomic
def _decide(access: ProjectAccess, sample_id: int, given: DecisionInput) -> None:
    sample = _locked(access, sample_id)
    basis = _basis(access, sample, given.seen)
    spans = access.types.to_stored(checked_spans(sample.text, given.spans))
    action = Action(given.kind)
    if action == Action.APPROVE and sample.origin != Origin.BLIND:
        offered = sample.proposal if basis in FOR_ANYONE else sample.spans
        action = action if spans == access.types.canonical(offered) else Action.EDIT
    decision = _entered(access, sample, action, given.token, basis=basis, spans=spans)
    decision.comment, decision.seconds = given.comment, given.seconds
    decision.state = _outcome(access, decision)
    decision.save()
    _set_current_decision(access, sample, decision)


def _locked(access: ProjectAccess, sample_id: int) -> Sample:
    for sample in Sample.objects.filter(pk=sample_id).only(*_JUDGED_BY).select_for_update(no_key=True):
        if sample.project_id == access.project.pk:
            sample.project = access.project
            return sample
    raise WeaksupError("The sample is gone.")


def _entered(access: ProjectAccess, sample: Sample, action: str, token: str, **fields: Any) -> Decision:
    about = {"project": access.project, "user": access.user, "sample": sample, "previous": sample.current_decision}
    return Decision(action=action, token=token, **about, **fields)


def _basis(access: ProjectAccess, sample: Sample, seen: int | None) -> str:
    """The state that this person's verdict answers, if they may give one."""
    standing = sample.current_decision
    if sample.state not in CURRENT:
        raise WeaksupError("Not saved: {text} has been replaced or retired meanwhile.", text=quoted(sample.text))
    is_own = standing is not None and standing.user_id == access.user.pk
    if sample.current_decision_id != seen and (is_own or not _is_independent(sample, seen)):
        if is_own:
            raise WeaksupError("Not saved: you have decided on {text} in another window.", text=quoted(sample.text))
        raise WeaksupError("Not saved: someone decided on {text} first.", text=quoted(sample.text))
    if standing is None:
        return SampleState.PENDING
    settles = sample.state == SampleState.DISPUTED or (access.is_reviewer and sample.state in FOR_REVIEWERS)
    basis = standing.basis if is_own and not settles else sample.state
    if basis not in FOR_ANYONE and not access.is_reviewer:
        raise WeaksupError("Not saved: only a reviewer can overrule a colleague on {text}.", text=quoted(sample.text))
    return basis


def _is_independent(sample: Sample, seen: int | None) -> bool:
    """An opinion that is still wanted, from someone who was shown no other, cannot be stale."""
    return sample.state in FOR_ANYONE and (
        seen is None or sample.decisions.filter(pk=seen, state=SampleState.SECOND).exists()
    )


def _outcome(access: ProjectAccess, decision: Decision) -> str:
    if decision.action == Action.FLAG:
        return SampleState.FLAGGED
    if decision.basis == SampleState.PENDING and _needs_two_annotators(access.project, decision.sample):
        return SampleState.SECOND
    if decision.basis == SampleState.SECOND:
        first, second = (opinion_of(one, access) for one in (first_opinion(decision), decision))
        if first != second:
            return SampleState.DISPUTED
    if decision.action == Action.REJECT:
        return SampleState.REJECTED
    return (
        SampleState.CHECK if access.project.needs_second_approval and not access.is_reviewer else SampleState.APPROVED
    )


def _needs_two_annotators(project: Project, sample: Sample) -> bool:
    # The key's last digits choose the split, and its first ones the unseen slice.
    return sample.key // 6_000 % 100 < project.double_annotation_percent


def first_opinion(second: Decision) -> Decision:
    decision = second
    while decision.basis == SampleState.SECOND and decision.previous:
        decision = decision.previous
    return decision


def opinion_of(decision: Decision, access: ProjectAccess) -> tuple[Span, ...] | None:
    """None for a rejection."""
    return None if decision.action == Action.REJECT else access.types.from_stored(decision.spans)


def _set_current_decision(access: ProjectAccess, sample: Sample, decision: Decision | None) -> None:
    state = decision.state if decision else SampleState.PENDING
    # While a second opinion is awaited, nothing may show the first.
    shows_spans = decision and state in (SampleState.APPROVED, SampleState.CHECK, SampleState.FLAGGED)
    spans = access.types.canonical(decision.spans if decision and shows_spans else sample.proposal)
    row = gold.sync_gold(sample, spans if state == SampleState.APPROVED else None, access.types)
    Sample.objects.filter(pk=sample.pk).update(
        state=state, spans=spans, current_decision=decision, gold=row, bulk=None, held_by=None, held_until=None
    )


@transaction.atomic
def undo(access: ProjectAccess, sample_id: int, token: str) -> None:
    """Put the sample back as it was before the person's decision with this token, in their hands."""
    sample, own_token = _locked(access, sample_id), f"undo-{token}"
    if sample.decisions.filter(token=own_token).exists():
        return
    undone = sample.current_decision
    if not undone or (undone.token, undone.user_id) != (token, access.user.pk) or sample.state not in CURRENT:
        raise WeaksupError("Not undone: {text} has moved on since your decision.", text=quoted(sample.text))
    state = undone.previous.state if undone.previous else SampleState.PENDING
    _entered(access, sample, Action.UNDO, own_token, basis=sample.state, state=state, spans=[]).save()
    _set_current_decision(access, sample, undone.previous)
    if undone.previous is None and (member := BulkMember.objects.filter(sample=sample, bulk__undone_at=None).last()):
        Sample.objects.filter(pk=sample.pk).update(state=SampleState.APPROVED, bulk=member.bulk_id)
    queue.hold(access, [sample.pk])


def note_fix(access: ProjectAccess, sample_id: int) -> None:
    """Record that the person found the sample's entry wrong. Call it in the transaction that changes the entry."""
    sample = _locked(access, sample_id)
    if sample.state in CURRENT:
        fix = _entered(access, sample, Action.FIX, secrets.token_hex(12), basis=sample.state, state=SampleState.RETIRED)
        fix.spans = []
        fix.save()
        _set_current_decision(access, sample, fix)


def undoable(access: ProjectAccess) -> QuerySet[Decision]:
    """The person's decisions that are still in force, the latest first."""
    own = access.project.decisions.filter(user=access.user, sample__current_decision=F("pk"), sample__state__in=CURRENT)
    return own.select_related("sample").order_by("-pk")
