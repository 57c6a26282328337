"""This module checks a file's rows and groups them by text, in a temporary database so that memory stays flat."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

import msgspec

from labeling.common.database import batched
from labeling.corpus.models import LoadKind
from labeling.projects.types import MAX_TYPES
from weaksup.errors import WeaksupError, quoted
from weaksup.formats.readers import ENTRIES, GOLD, PROPOSALS, QUERIES, Readers
from weaksup.spans import Entry, Record
from weaksup.splits import folded_key

PREVIEW_ROWS = 8

_encode, _decode = msgspec.json.Encoder().encode, msgspec.json.Decoder().decode


def readers_for(kind: str) -> Readers[Any]:
    readers: dict[str, Readers[Any]] = {
        LoadKind.DICTIONARY: ENTRIES,
        LoadKind.QUERIES: QUERIES,
        LoadKind.PROPOSALS: PROPOSALS,
    }
    return readers.get(kind, GOLD)


@dataclass
class ParsedFile:
    """A parsed row is [type, frequency, attributes] for an entry, and [spans, frequency, split] for a query."""

    _db: sqlite3.Connection
    rows: int = 0
    texts: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    first: list[Record | Entry] = field(default_factory=list)

    def grouped(self) -> Iterator[tuple[str, list[list[Any]]]]:
        """Yield each text, in the file's order, with all its rows."""
        query = "SELECT text, group_concat(facts) FROM rows GROUP BY text ORDER BY min(rowid)"
        if self.rows == self.texts:
            query = "SELECT text, facts FROM rows ORDER BY rowid"
        return ((text, _decode(f"[{facts}]")) for text, facts in self._db.execute(query))

    def rows_for(self, text: str) -> list[list[Any]]:
        return [_decode(facts) for [facts] in self._db.execute("SELECT facts FROM rows WHERE text = ?", [text])]

    def checksum(self) -> str:
        """Hash the texts and their frequencies, regardless of their order and how they are split over rows or files."""
        total = sum(folded_key(text) * sum(row[1] for row in rows) for text, rows in self.grouped())
        return f"{total:x}"

    def _add(self, items: list[Any]) -> None:
        if isinstance(items[0], Entry):
            self.labels.update(item.type for item in items)
            rows = [(item.text, _encode((item.type, item.frequency, item.attributes)).decode()) for item in items]
        else:
            self.labels.update(span[2] for item in items for span in item.spans)
            rows = [(item.text, _encode((item.spans, item.frequency, item.split)).decode()) for item in items]
        if len(self.labels) > MAX_TYPES:
            raise WeaksupError(
                "The file has over {limit} types, such as {name}, which is more than a project can have.",
                limit=MAX_TYPES,
                name=quoted(min(self.labels)),
            )
        self._db.executemany("INSERT INTO rows VALUES (?, ?)", rows)
        self.rows += len(rows)
        self.first = self.first or items[:PREVIEW_ROWS]


@contextmanager
def parse_file(items: Iterable[Record | Entry], on_progress: Callable[[int], None]) -> Iterator[ParsedFile]:
    with closing(sqlite3.connect("")) as db:  # an empty name makes a temporary file that SQLite deletes
        db.executescript("PRAGMA journal_mode=OFF; PRAGMA cache_size=-16000; CREATE TABLE rows (text, facts)")
        contents = ParsedFile(db)
        for batch in batched(items):
            contents._add(batch)
            on_progress(contents.rows)
        db.execute("CREATE INDEX by_text ON rows (text)")
        [contents.texts] = db.execute("SELECT count(DISTINCT text) FROM rows").fetchone()
        yield contents
