"""One person's approving, editing, rejecting, flagging and undoing, and the state that each leaves a sample in."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from django.db import IntegrityError, transaction
from django.db.models import F, QuerySet

from labeling.projects.access import Seat
from labeling.projects.models import Project
from labeling.review import gold, queue
from labeling.review.models import CURRENT, FOR_ANYONE, FOR_REVIEWERS, BulkMember, Decision, Origin, Sample, State
from weaksup.errors import WeaksupError, quoted
from weaksup.spans import Span, checked_spans

Action = Decision.Action
MAX_COMMENT_LENGTH = 2_000
_JUDGED_BY = ("project", "origin", "text", "key", "frequency", "proposal", "state", "spans", "in_force", "gold")


@dataclass(frozen=True)
class Verdict:
    """`seen` is the id of the decision that was in force when the sample was shown."""

    kind: Literal["approve", "reject", "flag"]
    spans: Iterable[Span] = ()
    seen: int | None = None
    token: str = field(default_factory=lambda: secrets.token_hex(12))
    comment: str = ""
    seconds: float | None = None


def decide(seat: Seat, sample_id: int, verdict: Verdict) -> None:
    """Safe to repeat: a verdict whose token is known changes nothing."""
    try:
        _decide(seat, sample_id, verdict)
    except (WeaksupError, IntegrityError):  # a repeat is stale or breaks a constraint; asking first would slow all
        if not seat.project.decisions.filter(sample=sample_id, token=verdict.token).exists():
            raise


@transaction.atomic
def _decide(seat: Seat, sample_id: int, verdict: Verdict) -> None:
    sample = _locked(seat, sample_id)
    basis = _basis(seat, sample, verdict.seen)
    spans = seat.types.store(checked_spans(sample.text, verdict.spans))
    action = Action(verdict.kind)
    if action == Action.APPROVE and sample.origin != Origin.BLIND:
        offered = sample.proposal if basis in FOR_ANYONE else sample.spans
        action = action if spans == seat.types.current(offered) else Action.EDIT
    decision = _entered(seat, sample, action, verdict.token, basis=basis, spans=spans)
    decision.comment, decision.seconds = verdict.comment, verdict.seconds
    decision.state = _outcome(seat, decision)
    decision.save()
    _put_in_force(seat, sample, decision)


def _locked(seat: Seat, sample_id: int) -> Sample:
    for sample in Sample.objects.filter(pk=sample_id).only(*_JUDGED_BY).select_for_update(no_key=True):
        if sample.project_id == seat.project.pk:
            sample.project = seat.project
            return sample
    raise WeaksupError("The sample is gone.")


def _entered(seat: Seat, sample: Sample, action: str, token: str, **fields: Any) -> Decision:
    about = {"project": seat.project, "user": seat.user, "sample": sample, "previous": sample.in_force}
    return Decision(action=action, token=token, **about, **fields)


def _basis(seat: Seat, sample: Sample, seen: int | None) -> str:
    """The state that this person's verdict answers, if they may give one."""
    standing = sample.in_force
    if sample.state not in CURRENT:
        raise WeaksupError("Not saved: {text} has been replaced or retired meanwhile.", text=quoted(sample.text))
    is_own = standing is not None and standing.user_id == seat.user.pk
    if sample.in_force_id != seen and (is_own or not _is_independent(sample, seen)):
        if is_own:
            raise WeaksupError("Not saved: you have decided on {text} in another window.", text=quoted(sample.text))
        raise WeaksupError("Not saved: someone decided on {text} first.", text=quoted(sample.text))
    if standing is None:
        return State.PENDING
    settles = sample.state == State.DISPUTED or (seat.is_reviewer and sample.state in FOR_REVIEWERS)
    basis = standing.basis if is_own and not settles else sample.state
    if basis not in FOR_ANYONE and not seat.is_reviewer:
        raise WeaksupError("Not saved: only a reviewer can overrule a colleague on {text}.", text=quoted(sample.text))
    return basis


def _is_independent(sample: Sample, seen: int | None) -> bool:
    """An opinion that is still wanted, from someone who was shown no other, cannot be stale."""
    return sample.state in FOR_ANYONE and (
        seen is None or sample.decisions.filter(pk=seen, state=State.SECOND).exists()
    )


def _outcome(seat: Seat, decision: Decision) -> str:
    if decision.action == Action.FLAG:
        return State.FLAGGED
    if decision.basis == State.PENDING and _is_doubled(seat.project, decision.sample):
        return State.SECOND
    if decision.basis == State.SECOND:
        first, second = (opinion_of(one, seat) for one in (first_opinion(decision), decision))
        if first != second:
            return State.DISPUTED
    if decision.action == Action.REJECT:
        return State.REJECTED
    return State.CHECK if seat.project.needs_second_approval and not seat.is_reviewer else State.APPROVED


def _is_doubled(project: Project, sample: Sample) -> bool:
    # The key's last digits choose the split, and its first ones the unseen slice.
    return sample.key // 6_000 % 100 < project.doubled_percent


def first_opinion(second: Decision) -> Decision:
    decision = second
    while decision.basis == State.SECOND and decision.previous:
        decision = decision.previous
    return decision


def opinion_of(decision: Decision, seat: Seat) -> tuple[Span, ...] | None:
    """None for a rejection."""
    return None if decision.action == Action.REJECT else seat.types.spans(decision.spans)


def _put_in_force(seat: Seat, sample: Sample, decision: Decision | None) -> None:
    state = decision.state if decision else State.PENDING
    # While a second opinion is awaited, nothing may show the first.
    shows_spans = decision and state in (State.APPROVED, State.CHECK, State.FLAGGED)
    spans = seat.types.current(decision.spans if decision and shows_spans else sample.proposal)
    row = gold.follow(sample, spans if state == State.APPROVED else None, seat.types)
    Sample.objects.filter(pk=sample.pk).update(
        state=state, spans=spans, in_force=decision, gold=row, bulk=None, held_by=None, held_until=None
    )


@transaction.atomic
def undo(seat: Seat, sample_id: int, token: str) -> None:
    """Put the sample back as it was before the person's decision with this token, in their hands."""
    sample, own_token = _locked(seat, sample_id), f"undo-{token}"
    if sample.decisions.filter(token=own_token).exists():
        return
    undone = sample.in_force
    if not undone or (undone.token, undone.user_id) != (token, seat.user.pk) or sample.state not in CURRENT:
        raise WeaksupError("Not undone: {text} has moved on since your decision.", text=quoted(sample.text))
    state = undone.previous.state if undone.previous else State.PENDING
    _entered(seat, sample, Action.UNDO, own_token, basis=sample.state, state=state, spans=[]).save()
    _put_in_force(seat, sample, undone.previous)
    if undone.previous is None and (member := BulkMember.objects.filter(sample=sample, bulk__undone_at=None).last()):
        Sample.objects.filter(pk=sample.pk).update(state=State.APPROVED, bulk=member.bulk_id)
    queue.hold(seat, [sample.pk])


def note_fix(seat: Seat, sample_id: int) -> None:
    """Record that the person found the sample's entry wrong. Call it in the transaction that changes the entry."""
    sample = _locked(seat, sample_id)
    if sample.state in CURRENT:
        fix = _entered(seat, sample, Action.FIX, secrets.token_hex(12), basis=sample.state, state=State.RETIRED)
        fix.spans = []
        fix.save()
        _put_in_force(seat, sample, fix)


def undoable(seat: Seat) -> QuerySet[Decision]:
    """The person's decisions that are still in force, the latest first."""
    own = seat.project.decisions.filter(user=seat.user, sample__in_force=F("pk"), sample__state__in=CURRENT)
    return own.select_related("sample").order_by("-pk")
