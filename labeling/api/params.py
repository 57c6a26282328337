"""These functions build the API's request schemas from a `Params` class."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING
from typing import Annotated, Any, Literal

from django.contrib.auth.models import User
from ninja import Schema
from pydantic import BaseModel, Field, create_model

from labeling.api.schemas import Absent, Name, StrictInput
from labeling.common.params import ParamsT, build_params
from weaksup.params import Parameter, Params, parameters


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
