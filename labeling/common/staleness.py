"""A form names the state of the rows that it shows, so that a stale page cannot overwrite newer work.

A model that forms edit lists those columns as `seen_fields`.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

from django.http import HttpRequest

from weaksup.errors import WeaksupError
from weaksup.messages import Message

STALE = Message(
    "Not saved: someone has changed or deleted this since the page was opened. Reload it to see how it is now."
)


def state_of(rows: Iterable[Any]) -> str:
    values = [[getattr(row, name) for name in row.seen_fields] for row in rows]
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]


def require_unchanged(request: HttpRequest, rows: Iterable[Any]) -> None:
    """Raise unless the rows are as the form saw them. Read them, call this and write under one lock."""
    if request.POST.get("seen", now := state_of(rows)) != now:
        raise WeaksupError(STALE)
