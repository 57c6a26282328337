"""These functions build forms and command options from a `Params` class. `api.schemas` does so for the API."""

import os
from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Mapping, Sequence
from dataclasses import MISSING
from typing import Any, TypeVar

from django import forms
from django.contrib.auth.models import User
from django.http import QueryDict

from labeling.common.forms import clean_or_raise
from labeling.common.translation import translate
from weaksup.errors import WeaksupError, quoted
from weaksup.messages import Message
from weaksup.params import Parameter, Params, parameters

ParamsT = TypeVar("ParamsT", bound=Params)

MAX_LENGTH = 200
ONLY_ADMINISTRATORS = Message("Give a Hugging Face name. Only an administrator can use a folder on the server.")


def build_params(params_class: type[ParamsT], raw: Mapping[str, Any], user: User | None = None) -> ParamsT:
    """Build the parameters from user input. A command passes no `user`, and may name any path."""
    values = {}
    for parameter in parameters(params_class):
        value = raw.get(parameter.name)
        if value in (None, ""):
            continue
        if parameter.is_path and parameter.is_path(value):
            if user and not user.is_superuser:
                raise WeaksupError(ONLY_ADMINISTRATORS)
            if os.path.exists(value):  # workers, and later fine-tunes, run in other directories
                value = os.path.realpath(value)
        elif parameter.separator:
            value = [part.strip() for part in value.split(parameter.separator) if part.strip()]
        elif parameter.type is Mapping:
            value = dict(map(_split_pair, value))
        values[parameter.name] = value
    return params_class(**values)


def _split_pair(text: str) -> list[str]:
    if "=" not in text:
        raise WeaksupError("{value} must look like A=B.", value=quoted(text))
    return text.split("=", 1)


def add_arguments(parser: ArgumentParser, params_class: type[Params]) -> None:
    """Add an option for each parameter, or a positional argument for a required one."""
    for parameter in parameters(params_class):
        name = (parameter.singular or parameter.name).replace("_", "-")
        notes = [f"{parameter.label}.", parameter.help]
        options: dict[str, Any] = {"metavar": parameter.metavar, "choices": list(parameter.choices) or None}
        if parameter.choices and parameter.metavar:
            notes.append(f"One of {', '.join(parameter.choices)}.")
        if parameter.type is bool:
            name = f"no-{name}" if parameter.default else name
            actions = {True: "store_false", False: "store_true", None: BooleanOptionalAction}
            options = {"action": actions[parameter.default]}
        elif parameter.type is int:
            options |= {"type": int, "metavar": "N"}
        elif parameter.type is Mapping:
            options["action"] = "append"
        elif parameter.type is Sequence and not parameter.separator:
            options |= {"nargs": "+", "action": "extend"}
        if parameter.type in (int, str) and parameter.default not in (None, MISSING):
            notes.append(f"Default: {parameter.default}.")
        if parameter.default is MISSING:
            parser.add_argument(parameter.name, help=" ".join(notes), **options)
        else:
            parser.add_argument(f"--{name}", dest=parameter.name, help=" ".join(notes), **options)


def form_for(params_class: type[Params], data: QueryDict | None = None) -> forms.Form:
    """Return a form with a field for each parameter. A flag that is on by default is the checkbox `no_NAME`."""
    form = forms.Form(data, label_suffix="")
    for parameter in parameters(params_class):
        if parameter.type is not Mapping:
            field = form.fields[_field_name(parameter)] = _field(parameter)
            field.label, field.help_text, field.required = translate(parameter.label), translate(parameter.help), False
    return form


def _field_name(parameter: Parameter) -> str:
    return f"no_{parameter.name}" if parameter.default is True else parameter.name


def _field(parameter: Parameter) -> forms.Field:
    if parameter.type is bool:
        return forms.BooleanField()
    if parameter.type is int:
        low, high = parameter.minimum or 0, parameter.maximum
        return forms.IntegerField(min_value=low, max_value=high, initial=parameter.default)
    if not parameter.choices:
        return forms.CharField(max_length=parameter.maximum or MAX_LENGTH)
    labels = parameter.choices if isinstance(parameter.choices, Mapping) else {}
    choices = {name: translate(labels.get(name, name)) for name in parameter.choices}
    return (forms.MultipleChoiceField if parameter.type is Sequence else forms.ChoiceField)(choices=choices)


def params_from_form(params_class: type[ParamsT], data: QueryDict, user: User) -> ParamsT:
    """Build the parameters from a form. Blanks are dropped, so a text box can override earlier radios of its name."""
    non_blank = QueryDict(mutable=True)
    for name, values in data.lists():
        non_blank.setlist(name, [value for value in values if value.strip()])
    cleaned = clean_or_raise(form_for(params_class, non_blank))
    negated = {name.removeprefix("no_"): not value for name, value in cleaned.items() if name.startswith("no_")}
    return build_params(params_class, cleaned | negated, user)
