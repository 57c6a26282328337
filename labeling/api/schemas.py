"""What several routes share: checked strings and ids, spans, jobs, and pages of a list."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from django.db.models import QuerySet
from ninja import Schema, Status
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator
from pydantic.json_schema import SkipJsonSchema

from labeling.common.paging import MergedScan, first_rows
from labeling.jobs import dispatch
from labeling.jobs.kinds import JobSpec
from labeling.jobs.models import Job
from labeling.projects.access import Request
from weaksup import spans

Item = TypeVar("Item")

Id = Annotated[int, Field(ge=0, le=2**53)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
Text = Annotated[str, StringConstraints(max_length=spans.MAX_TEXT_LENGTH, pattern=r"^[^\x00]*$")]
# A form has no null: such a field is left out.
Absent = SkipJsonSchema[None]


class StrictModel(BaseModel):
    """A value of another type is refused: false is not 0. In JSON, though, 4.0 is a whole number."""

    model_config = ConfigDict(strict=True)

    @field_validator("*", mode="before")
    @classmethod
    def _whole(cls, value: Any) -> Any:
        return int(value) if isinstance(value, float) and value.is_integer() else value


class StrictInput(StrictModel):
    """A misspelt key is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")


class ErrorOut(BaseModel):
    detail: str


class ValidationErrorOut(BaseModel):
    detail: list[dict[str, Any]]


class Span(StrictModel):
    """In Unicode code points, end exclusive."""

    start: int
    end: int
    label: Name


def spans_out(some: Iterable[spans.Span]) -> list[dict[str, Any]]:
    return [span._asdict() for span in some]


class JobOut(Schema):
    id: int
    kind: str
    title: str
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    stage: str
    done: int
    total: int
    summary: str
    created_at: datetime
    finished_at: datetime | None


def started(request: Request, spec: JobSpec) -> Status[Job]:
    return Status(202, dispatch.start(spec, by=request.user))


def responses(body: Any, status: int = 200) -> dict[Any, Any]:
    return {status: body, frozenset({400, 401, 403, 404, 409}): ErrorOut, 422: ValidationErrorOut}


def file_response(media_type: str) -> dict[str, Any]:
    content = {media_type: {"schema": {"type": "string", "format": "binary"}}}
    return {"responses": {200: {"description": "The file", "content": content}}}


class Cursor(Schema):
    cursor: Id = Field(0, description="The `next` of the page before.")
    limit: int = Field(100, ge=1, le=1_000)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: int | None


def paginate(
    rows: QuerySet, at: Cursor, shown: Callable[[Any], Any] = lambda row: row, scan: MergedScan | None = None
) -> dict[str, Any]:
    """Oldest first, by id, so that rows which come or go meanwhile shift nothing."""
    found = first_rows(rows.filter(pk__gt=at.cursor).order_by("pk"), at.limit + 1, scan)
    items = found[: at.limit]
    return {"items": list(map(shown, items)), "next": items[-1].pk if len(found) > at.limit else None}
