"""A dictionary of any size, whose entries are about as long and as varied as a real one's."""

import random
from collections.abc import Sequence

from weaksup.spans import Entry
from weaksup.tokens import fold, tokenize


def enlarged(entries: Sequence[Entry], size: int) -> list[Entry]:
    """The entries, and then the start of one joined to the end of another, with the latter's type."""
    draw, space = random.Random(0), " " if entries[0].text.isascii() else ""
    cuts = [[token.start for token in tokenize(entry.text)] for entry in entries]
    found = {fold(entry.text): entry for entry in entries[:size]}
    while len(found) < size:
        one, other = draw.randrange(len(entries)), draw.randrange(len(entries))
        head = entries[one].text[: draw.choice(cuts[one][1:] or [len(entries[one].text)])].rstrip()
        text = head + space + entries[other].text[draw.choice(cuts[other]) :]
        found.setdefault(fold(text), Entry(text, entries[other].type, int(draw.paretovariate(1))))
    return list(found.values())
