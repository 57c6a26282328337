"""These routes start mining, decide on its candidates, and map document fields to types."""

from typing import Any, Literal

from ninja import File, Form, Path, Query, Router, Schema, UploadedFile
from pydantic import Field

from labeling.api.routes.jobs import JobOut, start_job
from labeling.api.schemas import Absent, Cursor, Id, Name, Page, StrictInput, form_schema, params_from, responses
from labeling.api.tokens import MANAGER, REVIEWER
from labeling.corpus import selectors
from labeling.jobs.inputs import store_uploads
from labeling.mining import candidates
from labeling.mining.fields import map_fields
from labeling.mining.models import CandidateOrigin, CandidateState
from labeling.mining.tasks.mine import MineParams, mining_job
from labeling.projects.access import Request
from weaksup.mining import MAX_CANDIDATES

router = Router(tags=["Mining"])
MineIn: Any = form_schema(MineParams)


class CandidateOut(Schema):
    id: int
    text: str
    type: str | None
    score: float
    frequency: int
    usages: list[tuple[str, int, int]] = Field(description="Each as [text, start, end].")
    origin: CandidateOrigin
    source: str
    state: CandidateState


class CandidateDecisionIn(StrictInput):
    action: Literal["accept", "reject", "undo"]
    ids: list[Id] = Field(max_length=MAX_CANDIDATES)
    type: Name | None = Field(None, description="To accept them as. Default: each one's own.")


class Changed(Schema):
    count: int


class FieldTypes(StrictInput):
    fields: dict[Name, Name | None] = Field(max_length=200, description="From a field to its type.")


@router.post("/mine", response=responses(JobOut, 202), auth=MANAGER)
def mine(
    request: Request,
    project_id: Path[int],
    given: Form[MineIn],
    file: File[UploadedFile | Absent] = None,
    documents: File[UploadedFile | Absent] = None,
) -> Any:
    """Start a mining job. With no file, it mines the project's raw queries."""
    project, params = request.access.project, params_from(MineParams, given, request.user)
    with store_uploads(project, file, documents) as inputs:
        return start_job(request, mining_job(project, params, *inputs))


@router.get("/candidates", response=responses(Page[CandidateOut]))
def list_candidates(
    request: Request, project_id: Path[int], paging: Query[Cursor], state: CandidateState = CandidateState.PENDING
) -> Any:
    """List candidates, pending ones best first. The cursor is an offset, so start again after deciding on some."""
    rows = list(candidates.in_state(request.access.project, state)[paging.cursor : paging.cursor + paging.limit + 1])
    items = [vars(row) | {"type": row.type_id and request.types.name(row.type_id)} for row in rows[: paging.limit]]
    return {"items": items, "next": paging.cursor + paging.limit if len(rows) > paging.limit else None}


@router.post("/candidates/decisions", response=responses(Changed), auth=REVIEWER)
def decide_candidates(request: Request, project_id: Path[int], given: CandidateDecisionIn) -> Any:
    project = request.access.project
    if given.action == "accept":
        type_id = request.types.id_of(given.type) if given.type else None
        return {"count": candidates.accept(project, given.ids, type_id=type_id, by=request.user)}
    if given.action == "reject":
        return {"count": candidates.reject(project, given.ids, by=request.user)}
    return {"count": candidates.undo(project, given.ids)}


@router.get("/fields", response=responses(FieldTypes))
def get_fields(request: Request, project_id: Path[int]) -> Any:
    names = request.access.project.document_fields.values_list("name", flat=True)
    return {"fields": dict.fromkeys(names) | selectors.field_types(request.types)}


@router.patch("/fields", response=responses(FieldTypes), auth=MANAGER)
def set_fields(request: Request, project_id: Path[int], given: FieldTypes) -> Any:
    """Set the types of the given fields. Other fields keep theirs."""
    type_ids = {name: request.types.id_of(label) if label else None for name, label in given.fields.items()}
    map_fields(request.access.project, type_ids)
    return get_fields(request, project_id)
