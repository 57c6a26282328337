"""A report holds what was learned about a file besides its rows."""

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
    """This holds a table's headings, or else its first row's cells, and the column index of each role."""

    names: list[str]
    roles: dict[str, int]
    has_header: bool


def raise_bad_row(bad_row: BadRow) -> None:
    raise LineError(bad_row.place, bad_row.cause)


@dataclass
class FileReport:
    """A report is filled in as a file is read or written. A bad row stops reading, unless `on_bad_row` returns."""

    on_bad_row: Callable[[BadRow], None] = raise_bad_row
    format: str = ""
    encoding: str = ""
    columns: Columns | None = None
    _counts: Counter[tuple[str, tuple[tuple[str, Any], ...]]] = field(default_factory=Counter)

    def note(self, template: str, /, **values: object) -> None:
        """Record a note, counting its occurrences for the template's `{count}`."""
        self._counts[template, tuple(values.items())] += 1

    @property
    def notes(self) -> list[Message]:
        return [Message(template, count=count, **dict(values)) for (template, values), count in self._counts.items()]
