"""New dictionary entries, from raw text and from click logs."""

from typing import NamedTuple

MAX_CANDIDATES = 20_000


class Usage(NamedTuple):
    """A phrase in its context: it is `text[start:end]`."""

    text: str
    start: int
    end: int

    @property
    def phrase(self) -> str:
        return self.text[self.start : self.end]


class Candidate(NamedTuple):
    """A phrase that the dictionary lacks. `score` is from 0 to 1; it ranks, and is no probability."""

    text: str
    type: str
    score: float
    frequency: int
    usages: tuple[Usage, ...] = ()
