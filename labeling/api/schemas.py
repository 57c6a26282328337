"""This module holds what routes share: validated strings and ids, spans, pagination, and schemas of `Params`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING
from typing import Annotated, Any, Generic, Literal, TypeVar

from django.contrib.auth.models import User
from django.db.models import QuerySet
from ninja import Schema
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, create_model, field_validator
from pydantic.json_schema import SkipJsonSchema

from labeling.common.paging import Parts, first_rows
from labeling.common.params import ParamsT, build_params
from weaksup import spans
from weaksup.params import Parameter, Params, parameters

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


def json_schema(params_class: type[Params]) -> Any:
    return _schema(params_class, StrictInput, None)


def form_schema(params_class: type[Params]) -> Any:
    return _schema(params_class, Schema, Absent)


def params_from(params_class: type[ParamsT], payload: BaseModel, user: User) -> ParamsT:
    values = {parameter.name: getattr(payload, _field_name(parameter)) for parameter in parameters(params_class)}
    return build_params(params_class, values, user)


def _field_name(parameter: Parameter) -> str:
    return parameter.singular or parameter.name if parameter.type is Mapping else parameter.name


def _schema(params_class: type[Params], base: type[BaseModel], null_type: Any) -> Any:
    fields: dict[str, Any] = {}
    for parameter in parameters(params_class):
        hint, default, notes = _type_hint(parameter), parameter.default, [f"{parameter.label}.", parameter.help]
        if default is True:
            notes.insert(0, "If false:")
        if parameter.choices and not parameter.is_literal:
            notes.append(f"One of {', '.join(parameter.choices)}.")
        if parameter.type is Mapping:
            default, notes = [], [*notes, f"Each is {parameter.metavar}."]
        elif parameter.separator:
            default = ""
        field = Field(... if default is MISSING else default, description=" ".join(filter(None, notes)))
        fields[_field_name(parameter)] = hint | null_type if default is None else hint, field
    return create_model(params_class.__name__.replace("Params", "In"), __base__=base, **fields)


def _type_hint(parameter: Parameter) -> Any:
    if parameter.is_literal:
        return Literal[*parameter.choices]
    if parameter.type is int:
        return Annotated[int, Field(ge=parameter.minimum or 0, le=parameter.maximum)]
    if parameter.separator:
        return Annotated[str, Field(max_length=parameter.maximum)]
    return list[Name] if parameter.type in (Sequence, Mapping) else bool if parameter.type is bool else Name
