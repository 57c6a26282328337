"""This package reads and writes files, one module per format. A bad row is reported with its file, place and cause.

These functions return whole lists. `readers.GOLD.stream` and the like yield one row at a time.
"""

from pathlib import Path
from typing import Any

from weaksup.formats.options import Options
from weaksup.formats.readers import ENTRIES, GOLD, QUERIES
from weaksup.spans import Entry, Record


def read_gold(path: str | Path, **options: Any) -> list[Record]:
    """Read labelled records. The keywords are those of `Options`."""
    return list(GOLD.stream(path, Options(**options)))


def read_queries(path: str | Path, **options: Any) -> list[Record]:
    """Read raw queries, one record per row, without merging duplicates."""
    return list(QUERIES.stream(path, Options(**options)))


def read_entries(path: str | Path, **options: Any) -> list[Entry]:
    return list(ENTRIES.stream(path, Options(**options)))
