"""Errors that are worded for the user."""

from weaksup.messages import Message


class WeaksupError(Exception):
    """Something the user can put right. The message says what happened and what to do."""

    def __init__(self, template: str, /, **values: object) -> None:
        self.message = template if isinstance(template, Message) else Message(template, **values)
        super().__init__(str(self.message))


class LineError(WeaksupError):
    """A fault at one line of a file, counted from 1, or at another place in it."""

    def __init__(self, place: int | Message, cause: Message) -> None:
        place = Message("line {number}", number=place) if isinstance(place, int) else place
        super().__init__(Message("{place}: {cause}", place=place, cause=cause))


def quoted(value: object, limit: int = 60) -> str:
    """A user's value, made short and safe for a one-line message."""
    shown = repr(value)
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"
