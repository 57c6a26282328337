"""The API's schemas, made from a `Params` class."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING
from typing import Annotated, Any, Literal

from django.contrib.auth.models import User
from ninja import Schema
from pydantic import BaseModel, Field, create_model

from labeling.api.schemas import Absent, Name, StrictInput
from labeling.common.params import Declared, build_params
from weaksup.params import Parameter, Params, parameters


def json_schema(declaration: type[Params]) -> Any:
    return _schema(declaration, StrictInput, None)


def form_schema(declaration: type[Params]) -> Any:
    return _schema(declaration, Schema, Absent)


def params_from(declaration: type[Declared], given: BaseModel, user: User) -> Declared:
    values = {parameter.name: getattr(given, _key(parameter)) for parameter in parameters(declaration)}
    return build_params(declaration, values, user)


def _key(parameter: Parameter) -> str:
    return parameter.singular or parameter.name if parameter.type is Mapping else parameter.name


def _schema(declaration: type[Params], base: type[BaseModel], null: Any) -> Any:
    fields: dict[str, Any] = {}
    for parameter in parameters(declaration):
        hint, default, notes = _hint(parameter), parameter.default, [f"{parameter.label}.", parameter.help]
        if default is True:
            notes.insert(0, "If false:")
        if parameter.choices and not parameter.is_literal:
            notes.append(f"One of {', '.join(parameter.choices)}.")
        if parameter.type is Mapping:
            default, notes = [], [*notes, f"Each is {parameter.metavar}."]
        elif parameter.separator:
            default = ""
        field = Field(... if default is MISSING else default, description=" ".join(filter(None, notes)))
        fields[_key(parameter)] = hint | null if default is None else hint, field
    return create_model(declaration.__name__.replace("Params", "In"), __base__=base, **fields)


def _hint(parameter: Parameter) -> Any:
    if parameter.is_literal:
        return Literal[*parameter.choices]
    if parameter.type is int:
        return Annotated[int, Field(ge=parameter.minimum or 0, le=parameter.maximum)]
    if parameter.separator:
        return Annotated[str, Field(max_length=parameter.maximum)]
    return list[Name] if parameter.type in (Sequence, Mapping) else bool if parameter.type is bool else Name
