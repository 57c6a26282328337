"""Errors that are worded for the user."""


class WeaksupError(Exception):
    """Something the user can put right. The message says what happened and what to do."""


class LineError(WeaksupError):
    """A fault at one line of a file, counted from 1."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


def quoted(value: object, limit: int = 60) -> str:
    """A user's value, made short and safe for a one-line message."""
    shown = repr(value)
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"
