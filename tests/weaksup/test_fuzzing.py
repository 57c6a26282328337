"""A damaged file is read, or refused in words. It never crashes a reader."""

import os
import random
from contextlib import suppress

import pytest

from tests import toy
from weaksup.errors import WeaksupError
from weaksup.formats.clicks import read_clicks
from weaksup.formats.readers import ENTRIES, GOLD, QUERIES
from weaksup.formats.writers import writers_for
from weaksup.spans import Entry

ROUNDS = int(os.environ.get("WEAKSUP_FUZZ_ROUNDS", 150))
PIECES = [
    *b"\"',:[]{}\t\n\r-.09e \x00\xff\\",
    b"null",
    b"true",
    b"[]",
    b"{}",
    b"-1",
    b"1e999",
    b'""',
    b"\\ud800",
    b"9" * 30,
]
ROWS = {"gold": toy.gold()[:3], "queries": toy.gold()[:3], "dictionary": [Entry("火锅", "dish", 2, {"a": "b"})] * 2}
READERS = {"gold": GOLD.stream, "queries": QUERIES.stream, "dictionary": ENTRIES.stream, "clicks": read_clicks}
FILES = {
    (kind, format): b"".join(part if writer.is_binary else part.encode() for part in writer.write(rows))
    for kind, rows in ROWS.items()
    for format, writer in writers_for(kind).items()
} | {
    ("gold", "cluener"): '{"text": "火锅好", "label": {"dish": {"火锅": [[0, 1]]}}}'.encode(),
    ("gold", "brat"): toy.zipped({"a.txt": "ramen", "a.ann": "T1\tdish 0 5\tramen\n"}),
    ("clicks", "csv"): b"query,clicks,views,name\nramen,2,9,ramen|soho\n",
    ("clicks", "jsonl"): b'{"query": "ramen", "clicks": 2.5, "document": {"name": ["ramen"]}}',
}


def damaged(content, draw):
    for _ in range(draw.randint(1, 3)):
        start = draw.randrange(len(content) + 1)
        piece = draw.choice([*PIECES, b"", content[draw.randrange(len(content) + 1) :][:12]])
        content = (
            content[:start]
            + (bytes([piece]) if isinstance(piece, int) else piece)
            + content[start + draw.choice([0, 1, 1, 6]) :]
        )
    return content


@pytest.mark.parametrize(("kind", "format"), FILES)
def test_a_damaged_file_is_read_or_refused(file, kind, format):
    draw = random.Random(0)
    assert list(READERS[kind](file(FILES[kind, format])))
    for _ in range(ROUNDS):
        with suppress(WeaksupError):
            list(READERS[kind](file(damaged(FILES[kind, format], draw))))
