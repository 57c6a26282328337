"""What a person can say about a file where it does not speak for itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from weaksup.errors import WeaksupError, quoted

ROLES = ("text", "type", "frequency")
Offsets = Literal["code-points", "utf-16"]
Empty = Literal["keep", "skip"]


@dataclass(frozen=True)
class Options:
    """Each is worked out from the file unless given.

    type: for entries that name none.
    columns: for a role, a heading or key, or a column's number from 1; empty for none.
    tags: the names of integer tags, in order.
    offsets, empty: for doccano's spans after an emoji, and its texts with no span.
    """

    format: str | None = None
    encoding: str | None = None
    type: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    header: bool | None = None
    sheet: str | None = None
    tags: Sequence[str] = ()
    offsets: Offsets | None = None
    empty: Empty | None = None

    def __post_init__(self) -> None:
        if strange := self.columns.keys() - set(ROLES):
            raise WeaksupError("A column can be the text, type or frequency, not {role}.", role=quoted(min(strange)))
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise WeaksupError("There is no text encoding {name}.", name=quoted(self.encoding)) from None
