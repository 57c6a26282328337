"""Errors that are worded for the user."""

from weaksup.phrases import Phrase


class WeaksupError(Exception):
    """Something the user can put right. The message says what happened and what to do."""

    def __init__(self, template: str, /, **values: object) -> None:
        self.phrase = template if isinstance(template, Phrase) else Phrase(template, **values)
        super().__init__(str(self.phrase))


class LineError(WeaksupError):
    """A fault at one line of a file, counted from 1, or at another place in it."""

    def __init__(self, place: int | Phrase, cause: Phrase) -> None:
        place = Phrase("line {number}", number=place) if isinstance(place, int) else place
        super().__init__(Phrase("{place}: {cause}", place=place, cause=cause))


def quoted(value: object, limit: int = 60) -> str:
    """A user's value, made short and safe for a one-line message."""
    shown = repr(value)
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"
