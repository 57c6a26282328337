"""These errors are worded for the user."""

from weaksup.messages import Message


class WeaksupError(Exception):
    """The user can fix this error. The message says what happened and what to do."""

    # The form field that it is about, if any.
    field: str | None = None

    def __init__(self, template: str, /, **values: object) -> None:
        self.message = template if isinstance(template, Message) else Message(template, **values)
        super().__init__(str(self.message))


class LineError(WeaksupError):
    """This error is at one line of a file, counted from 1, or at another place in it."""

    def __init__(self, place: int | Message, cause: Message) -> None:
        place = Message("line {number}", number=place) if isinstance(place, int) else place
        super().__init__(Message("{place}: {cause}", place=place, cause=cause))


def quoted(value: object, limit: int = 60) -> str:
    """Return a user's value, made short and safe for a one-line message."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 1] + "…"
