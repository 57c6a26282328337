"""This module holds what several routes share: validated strings and ids, spans and pagination."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar

from django.db.models import QuerySet
from ninja import Schema
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator
from pydantic.json_schema import SkipJsonSchema

from labeling.common.paging import Parts, first_rows
from weaksup import spans

Item = TypeVar("Item")

Id = Annotated[int, Field(ge=0, le=2**53)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
Text = Annotated[str, StringConstraints(max_length=spans.MAX_TEXT_LENGTH, pattern=r"^[^\x00]*$")]
# A form cannot send null, so the schema of an optional form field omits that type.
Absent = SkipJsonSchema[None]


class StrictModel(BaseModel):
    """This model rejects a value of another type, such as false for 0. It accepts 4.0 as an integer, as JSON does."""

    model_config = ConfigDict(strict=True)

    @field_validator("*", mode="before")
    @classmethod
    def _coerce_integral_float(cls, value: Any) -> Any:
        return int(value) if isinstance(value, float) and value.is_integer() else value


class StrictInput(StrictModel):
    """This model rejects an unknown key instead of ignoring it."""

    model_config = ConfigDict(extra="forbid")


class ErrorOut(BaseModel):
    detail: str


class ValidationErrorOut(BaseModel):
    detail: list[dict[str, Any]]


class Span(StrictModel):
    """A span's offsets count Unicode code points, and its end is exclusive."""

    start: int
    end: int
    label: Name


def responses(body: Any, status: int = 200) -> dict[Any, Any]:
    return {status: body, frozenset({400, 401, 403, 404, 409}): ErrorOut, 422: ValidationErrorOut}


def file_route(media_type: str) -> dict[str, Any]:
    """Return the options of a route that sends a file."""
    content = {media_type: {"schema": {"type": "string", "format": "binary"}}}
    extra = {"responses": {200: {"description": "The file", "content": content}}}
    return {"response": responses(None), "openapi_extra": extra}


class Cursor(Schema):
    cursor: Id = Field(0, description="The `next` of the page before.")
    limit: int = Field(100, ge=1, le=1_000)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: int | None


def paginate(
    rows: QuerySet, paging: Cursor, serialize: Callable[[Any], Any] = lambda row: row, parts: Parts = None
) -> dict[str, Any]:
    """Return one page, oldest first. The cursor is an id, so rows that are added or deleted meanwhile shift nothing."""
    fetched = first_rows(rows.filter(pk__gt=paging.cursor).order_by("pk"), paging.limit + 1, parts)
    items = fetched[: paging.limit]
    return {"items": list(map(serialize, items)), "next": items[-1].pk if len(fetched) > paging.limit else None}
