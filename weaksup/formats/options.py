"""These options let the user describe a file where detection is not enough."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from weaksup.errors import WeaksupError, quoted
from weaksup.params import Params, param

ROLES = ("text", "type", "frequency")
Offsets = Literal["code-points", "utf-16"]


@dataclass(frozen=True)
class Options(Params):
    """Each option is detected from the file unless it is given."""

    format: str | None = param(None, "The file's format", metavar="F")
    encoding: str | None = param(None, "The file's text encoding", metavar="NAME", maximum=30)
    type: str | None = param(None, "The type of dictionary rows that name none", metavar="T")
    columns: Mapping[str, str] = param(
        {},
        "The column of the text, type or frequency",
        "Give its heading, its key or its number from 1, or nothing for no column.",
        singular="column",
        metavar="ROLE=NAME",
    )
    header: bool | None = param(None, "Whether a table's first row is a header")
    sheet: str | None = param(None, "The sheet of a spreadsheet", metavar="NAME")
    tags: Sequence[str] = param(
        (),
        "The names of integer tags, in order and separated by commas",
        separator=",",
        metavar="O,B-X,…",
        maximum=50_000,
    )
    offsets: Offsets | None = param(None, "How to count a doccano span that fits its text in both ways")
    empty: Literal["keep", "skip"] | None = param(None, "What to do with doccano's or brat's texts that have no span")

    def __post_init__(self) -> None:
        super().__post_init__()
        if unknown := self.columns.keys() - set(ROLES):
            raise WeaksupError("A column can be the text, type or frequency, not {role}.", role=quoted(min(unknown)))
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise WeaksupError("There is no text encoding {name}.", name=quoted(self.encoding)) from None
