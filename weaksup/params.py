"""This module declares an operation's parameters once, with their types, limits and help.

The application makes its forms, API schemas and command options from such a declaration.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, Literal, get_args, get_origin, get_type_hints

from weaksup.errors import WeaksupError
from weaksup.spans import is_storable


@dataclass(frozen=True)
class Parameter:
    """`type` is bool, int, str, Sequence (of strings) or Mapping (of strings to strings)."""

    name: str
    type: Any
    default: Any
    label: str
    help: str = ""
    minimum: int | None = None
    # For a string, its length.
    maximum: int | None = None
    # A mapping of strings gives each choice a label.
    choices: Collection[str] = ()
    is_literal: bool = False
    # Its name where it is given one value at a time, if that differs: `--tagger` for `taggers`.
    singular: str = ""
    metavar: str | None = None
    # A sequence with a separator is typed as one string.
    separator: str = ""
    # This tells whether a value names a place on the server, which only an administrator may do.
    is_path: Callable[[str], bool] | None = None

    def check(self, value: Any) -> None:
        if value is None:
            return
        if not is_storable(value):
            raise WeaksupError("An option holds U+0000 or half a character.")
        if self.type is int and not (self.minimum or 0) <= value <= (self.maximum or value):
            raise WeaksupError(
                "The {name} must be from {low:,} to {high:,}.", name=self.name, low=self.minimum or 0, high=self.maximum
            )
        for item in (value if self.type is Sequence else [value]) if self.choices else ():
            if item not in self.choices:
                name, choices = self.singular or self.name, ", ".join(self.choices)
                raise WeaksupError(
                    "There is no {name} {value!r}; choose from {choices}.", name=name, value=item, choices=choices
                )


def param(default: Any, label: str, help: str = "", **details: Any) -> Any:
    """Declare a field of a `Params` class. `details` are fields of `Parameter`; `MISSING` makes it required."""
    metadata = {"label": label, "help": help, **details}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Params:
    """A subclass is a frozen dataclass of `param` fields. It refuses values that are outside their limits."""

    def __post_init__(self) -> None:
        for parameter in parameters(type(self)):
            parameter.check(getattr(self, parameter.name))


def parameters(declaration: type[Params]) -> list[Parameter]:
    hints, result = get_type_hints(declaration), []
    for declared in fields(declaration):
        hint, details = hints[declared.name], dict(declared.metadata)
        if type(None) in get_args(hint):
            hint = get_args(hint)[0]
        if get_origin(hint) is Literal:
            hint, details = str, {"choices": get_args(hint), "is_literal": True} | details
        kind = get_origin(hint) or hint
        default = {} if kind is Mapping and declared.default is MISSING else declared.default
        result.append(Parameter(declared.name, kind, default, **details))
    return result
