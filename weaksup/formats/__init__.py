"""Files in and out: one module a format. A fault is reported with its file, place and cause.

These functions give whole lists. `reading.GOLD.stream` and its like give a row at a time.
"""

from pathlib import Path
from typing import Any

from weaksup.formats.options import Options
from weaksup.formats.readers import ENTRIES, GOLD, QUERIES
from weaksup.spans import Entry, Record


def read_gold(path: str | Path, **options: Any) -> list[Record]:
    """Labelled records. The keywords are those of `Options`."""
    return list(GOLD.stream(path, Options(**options)))


def read_queries(path: str | Path, **options: Any) -> list[Record]:
    """Raw queries, a record a row: repeats are not yet added up."""
    return list(QUERIES.stream(path, Options(**options)))


def read_entries(path: str | Path, **options: Any) -> list[Entry]:
    return list(ENTRIES.stream(path, Options(**options)))
