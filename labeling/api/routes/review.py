"""These routes list samples and record decisions on them, singly or in bulk."""

import math
from datetime import datetime
from typing import Annotated, Any, Literal

from django.db.models import Q
from django.shortcuts import get_object_or_404
from ninja import Path, Query, Router, Schema, Status
from pydantic import Field, StringConstraints

from labeling.api.schemas import Cursor, Id, Page, Span, StrictInput, Text, paginate, responses
from labeling.api.tokens import REVIEWER
from labeling.common.tallies import totals
from labeling.projects.access import Request
from labeling.review import bulk, decisions, queue, samples
from labeling.review.groups import SampleGroup
from labeling.review.history import history
from labeling.review.models import Origin, Sample, SampleState
from labeling.review.queue import MAX_LEASED
from weaksup import spans

router = Router(tags=["Review"])
Token = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_]{1,40}$")]


class SampleOut(Schema):
    id: int
    text: str
    origin: Origin
    state: SampleState
    bulk: bool
    spans: list[Span]
    prediction: list[Span]
    proposal: list[Span]
    ratio: float | None
    decision: int | None = Field(description="The one in force. Send it back as `seen`.")


class EventOut(Schema):
    at: datetime
    kind: str
    by: str | None
    spans: list[Span] | None
    comment: str


class SampleDetail(SampleOut):
    history: list[EventOut]


class NextIn(StrictInput):
    queue: Literal["all", "entry", "query", "blind", "gold", "check", "disputed", "flagged"] = "all"
    count: int = Field(1, ge=1, le=MAX_LEASED)


class DecisionIn(StrictInput):
    action: Literal["approve", "reject", "flag"]
    spans: list[Span] | None = Field(None, description="Default: the sample's own.")
    seen: Id | None = Field(None, description="The sample's `decision` when you read it; a stale one is refused.")
    token: Token = Field(description="Of your choosing. A repeat with it changes nothing, and an undo names it.")
    comment: Text = Field("", max_length=decisions.MAX_COMMENT_LENGTH)


class UndoIn(StrictInput):
    token: Token


class ApprovalIn(StrictInput):
    min_ratio: float = Field(ge=0, le=1, description="0 takes all, also those with no ratio.")
    origin: Literal["entry", "query"] = "entry"


class ApprovalOut(Schema):
    id: int | None = Field(description="Null if nothing was pending.")
    count: int
    undone_at: datetime | None


def _serialize(request: Request, sample: Sample) -> dict[str, Any]:
    fields = {name: request.types.as_objects(getattr(sample, name)) for name in ("spans", "prediction", "proposal")}
    ratio = None if sample.log_ratio is None else math.exp(sample.log_ratio)
    status = {"bulk": bool(sample.bulk_id), "ratio": ratio, "decision": sample.current_decision_id}
    return vars(sample) | fields | status


def _get_sample(request: Request, sample_id: int) -> Sample:
    return get_object_or_404(request.access.project.samples, pk=sample_id)


@router.get("/samples", response=responses(Page[SampleOut]))
def list_samples(
    request: Request,
    project_id: Path[int],
    paging: Query[Cursor],
    state: SampleState | None = None,
    origin: Origin | None = None,
) -> Any:
    filters = {name: value for name, value in (("state", state), ("origin", origin)) if value}
    project, parts = request.access.project, None
    if filters:
        groups = totals(samples.tallies(project).filter(**filters), "state", "origin")
        parts = [Q(state=group[0], origin=group[1]) for group in groups]
    return paginate(project.samples.all(), paging, lambda sample: _serialize(request, sample), parts)


@router.post("/samples/next", response=responses(list[SampleOut]))
def next_samples(request: Request, project_id: Path[int], given: NextIn) -> Any:
    """Lease the best samples that nobody else holds, for ten minutes. Those that you already hold come first."""
    leased, _ = queue.lease_samples(request.access, queue.get_queue(request.access, given.queue), want=given.count)
    return [_serialize(request, sample) for sample in leased]


@router.get("/samples/{int:sample_id}", response=responses(SampleDetail))
def get_sample(request: Request, project_id: Path[int], sample_id: int) -> Any:
    sample = _get_sample(request, sample_id)
    events = [
        vars(event) | {"by": event.by and str(event.by), "spans": event.spans and request.types.as_objects(event.spans)}
        for event in history(request.access, sample)
    ]
    return _serialize(request, sample) | {"history": events}


@router.post("/samples/{int:sample_id}/decisions", response=responses(SampleOut))
def decide(request: Request, project_id: Path[int], sample_id: int, given: DecisionIn) -> Any:
    new_spans = request.types.from_stored(_get_sample(request, sample_id).spans)
    if given.spans is not None:
        new_spans = tuple(spans.Span(**dict(span)) for span in given.spans)
    decision = decisions.DecisionInput(given.action, new_spans, given.seen, given.token, given.comment)
    decisions.decide(request.access, sample_id, decision)
    return _serialize(request, _get_sample(request, sample_id))


@router.post("/samples/{int:sample_id}/undo", response=responses(SampleOut))
def undo_decision(request: Request, project_id: Path[int], sample_id: int, given: UndoIn) -> Any:
    decisions.undo(request.access, _get_sample(request, sample_id).pk, given.token)
    return _serialize(request, _get_sample(request, sample_id))


@router.post("/samples/{int:sample_id}/skip", response=responses(None, 204))
def skip(request: Request, project_id: Path[int], sample_id: int) -> Any:
    queue.skip(request.access, _get_sample(request, sample_id).pk)
    return Status(204, None)


@router.post("/approvals", response=responses(ApprovalOut), auth=REVIEWER)
def approve_in_bulk(request: Request, project_id: Path[int], given: ApprovalIn) -> Any:
    return bulk.approve_group(request.access.project, SampleGroup(**dict(given)), user=request.user)


@router.get("/approvals", response=responses(Page[ApprovalOut]))
def list_approvals(request: Request, project_id: Path[int], paging: Query[Cursor]) -> Any:
    return paginate(request.access.project.bulk_approvals.all(), paging)


@router.post("/approvals/{int:approval_id}/undo", response=responses(None, 204), auth=REVIEWER)
def undo_approval(request: Request, project_id: Path[int], approval_id: int) -> Any:
    bulk.undo(get_object_or_404(request.access.project.bulk_approvals, pk=approval_id))
    return Status(204, None)
