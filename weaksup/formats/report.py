"""What there is to tell about a file besides its rows."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from weaksup.errors import LineError
from weaksup.messages import Message


class BadRow(NamedTuple):
    file: str
    place: Message
    cause: Message
    row: Any


class Columns(NamedTuple):
    """A table's headings, or else its first row's cells, and the index of the column that has each role."""

    names: list[str]
    roles: dict[str, int]
    has_header: bool


def refuse(fault: BadRow) -> None:
    raise LineError(fault.place, fault.cause)


@dataclass
class FileReport:
    """Filled in as a file is read or written. Reading stops at the first fault, unless `on_fault` lets it go on."""

    on_fault: Callable[[BadRow], None] = refuse
    format: str = ""
    encoding: str = ""
    columns: Columns | None = None
    _counts: Counter[tuple[str, tuple[tuple[str, Any], ...]]] = field(default_factory=Counter)

    def note(self, template: str, /, **values: object) -> None:
        """Counts how often it is said, for the template's `{count}`."""
        self._counts[template, tuple(values.items())] += 1

    @property
    def notes(self) -> list[Message]:
        return [Message(template, count=count, **dict(values)) for (template, values), count in self._counts.items()]
