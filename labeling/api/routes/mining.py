"""Mining, its candidates, and the map from documents' fields to types."""

from typing import Any, Literal

from ninja import File, Form, Path, Query, Router, Schema, UploadedFile
from pydantic import Field

from labeling.api.schemas import Absent, Cursor, Given, Id, JobOut, Name, Page, answers, pairs, started
from labeling.api.tokens import MANAGER, REVIEWER
from labeling.corpus import reading
from labeling.mining import candidates
from labeling.mining.fields import map_fields
from labeling.mining.models import CandidateOrigin, CandidateState
from labeling.pipeline.designs import check_places
from labeling.pipeline.inputs import receiving
from labeling.pipeline.mining import order_mining
from labeling.projects.access import Request
from weaksup.mining import MOST_CANDIDATES

router = Router(tags=["Mining"])


class MineIn(Schema):
    """As the options of `weaksup mine`."""

    clicks: bool = False
    column: Name | Absent = None
    encoder: Name | Absent = None
    limit: int = Field(MOST_CANDIDATES, ge=1, le=MOST_CANDIDATES)
    field: list[Name] = Field([], description="Each as FIELD=TYPE.")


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


class CandidateDecisionIn(Given):
    action: Literal["accept", "reject", "undo"]
    ids: list[Id] = Field(max_length=MOST_CANDIDATES)
    type: Name | None = Field(None, description="To accept them as. Default: each one's own.")


class Changed(Schema):
    count: int


class FieldTypes(Given):
    fields: dict[Name, Name | None] = Field(max_length=200, description="From a field to its type.")


@router.post("/mine", response=answers(JobOut, 202), auth=MANAGER)
def mine(
    request: Request,
    project_id: Path[int],
    given: Form[MineIn],
    file: File[UploadedFile | Absent] = None,
    documents: File[UploadedFile | Absent] = None,
) -> Any:
    """With no file, the project's raw queries."""
    check_places(request.user, dict(given))
    project, chosen = request.seat.project, given.dict(exclude={"field"}, exclude_none=True)
    with receiving(project, file, documents) as (log, described):
        return started(request, order_mining(project, log, documents=described, types=pairs(given.field), **chosen))


@router.get("/candidates", response=answers(Page[CandidateOut]))
def list_candidates(
    request: Request, project_id: Path[int], at: Query[Cursor], state: CandidateState = CandidateState.PENDING
) -> Any:
    """Those that wait come best first. The cursor counts rows, so start again after deciding on some."""
    rows = list(candidates.listed(request.seat.project, state)[at.cursor : at.cursor + at.limit + 1])
    items = [vars(row) | {"type": row.type_id and request.types.name(row.type_id)} for row in rows[: at.limit]]
    return {"items": items, "next": at.cursor + at.limit if len(rows) > at.limit else None}


@router.post("/candidates/decisions", response=answers(Changed), auth=REVIEWER)
def decide_candidates(request: Request, project_id: Path[int], given: CandidateDecisionIn) -> Any:
    project = request.seat.project
    if given.action == "accept":
        type_id = request.types.id_of(given.type) if given.type else None
        return {"count": candidates.accept(project, given.ids, type_id=type_id, by=request.user)}
    if given.action == "reject":
        return {"count": candidates.reject(project, given.ids, by=request.user)}
    return {"count": candidates.undo(project, given.ids)}


@router.get("/fields", response=answers(FieldTypes))
def get_fields(request: Request, project_id: Path[int]) -> Any:
    names = request.seat.project.document_fields.values_list("name", flat=True)
    return {"fields": dict.fromkeys(names) | reading.field_types(request.types)}


@router.patch("/fields", response=answers(FieldTypes), auth=MANAGER)
def set_fields(request: Request, project_id: Path[int], given: FieldTypes) -> Any:
    """Fields that are not named keep their types."""
    chosen = {name: request.types.id_of(label) if label else None for name, label in given.fields.items()}
    map_fields(request.seat.project, chosen)
    return get_fields(request, project_id)
