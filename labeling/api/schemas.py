"""What several routes share: checked strings and ids, spans, jobs, and pages of a list."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from django.db.models import QuerySet
from ninja import Schema, Status
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator
from pydantic.json_schema import SkipJsonSchema

from labeling.jobs import dispatch
from labeling.jobs.models import Job
from labeling.paging import Shortcut, first
from labeling.projects.access import Request
from weaksup import spans
from weaksup.errors import WeaksupError, quoted

Item = TypeVar("Item")

Id = Annotated[int, Field(ge=0, le=2**53)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
Text = Annotated[str, StringConstraints(max_length=spans.MAX_TEXT_LENGTH, pattern=r"^[^\x00]*$")]
# A form has no null: such a field is left out.
Absent = SkipJsonSchema[None]


def pairs(given: list[str]) -> dict[str, str]:
    if faulty := [pair for pair in given if "=" not in pair]:
        raise WeaksupError("{value} must look like A=B.", value=quoted(faulty[0]))
    return dict(pair.split("=", 1) for pair in given)


class Exact(BaseModel):
    """A value of another type is refused: false is not 0. In JSON, though, 4.0 is a whole number."""

    model_config = ConfigDict(strict=True)

    @field_validator("*", mode="before")
    @classmethod
    def _whole(cls, value: Any) -> Any:
        return int(value) if isinstance(value, float) and value.is_integer() else value


class Given(Exact):
    """A misspelt key is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")


class Refusal(BaseModel):
    detail: str


class Invalid(BaseModel):
    detail: list[dict[str, Any]]


class Span(Exact):
    """In Unicode code points, end exclusive."""

    start: int
    end: int
    label: Name


def shown_spans(some: Iterable[spans.Span]) -> list[dict[str, Any]]:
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


def started(request: Request, order: dispatch.Order) -> Status[Job]:
    return Status(202, dispatch.start(order, by=request.user))


def answers(body: Any, status: int = 200) -> dict[Any, Any]:
    return {status: body, frozenset({400, 401, 403, 404, 409}): Refusal, 422: Invalid}


def file_answer(media_type: str) -> dict[str, Any]:
    content = {media_type: {"schema": {"type": "string", "format": "binary"}}}
    return {"responses": {200: {"description": "The file", "content": content}}}


class Cursor(Schema):
    cursor: Id = Field(0, description="The `next` of the page before.")
    limit: int = Field(100, ge=1, le=1_000)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: int | None


def page_of(
    rows: QuerySet, at: Cursor, shown: Callable[[Any], Any] = lambda row: row, shortcut: Shortcut | None = None
) -> dict[str, Any]:
    """Oldest first, by id, so that rows which come or go meanwhile shift nothing."""
    found = first(rows.filter(pk__gt=at.cursor).order_by("pk"), at.limit + 1, shortcut, at.cursor)
    items = found[: at.limit]
    return {"items": list(map(shown, items)), "next": items[-1].pk if len(found) > at.limit else None}
