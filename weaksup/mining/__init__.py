"""This package mines new dictionary entries from raw text and from click logs."""

from typing import NamedTuple

MAX_CANDIDATES = 20_000


class Usage(NamedTuple):
    """A usage is a phrase in its context. The phrase is `text[start:end]`."""

    text: str
    start: int
    end: int

    @property
    def phrase(self) -> str:
        return self.text[self.start : self.end]


class Candidate(NamedTuple):
    """A candidate is a phrase that the dictionary lacks. `score`, from 0 to 1, ranks it but is not a probability."""

    text: str
    type: str
    score: float
    frequency: int
    usages: tuple[Usage, ...] = ()
