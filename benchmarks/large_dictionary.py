"""This module makes a dictionary of any size, whose entries are about as long and as varied as a real one's."""

import random
from collections.abc import Sequence

from weaksup.spans import Entry
from weaksup.tokens import fold, tokenize


def enlarge(entries: Sequence[Entry], size: int) -> list[Entry]:
    """Pad the entries to `size` by joining the start of one to the end of another, with the latter's type."""
    rng, space = random.Random(0), " " if entries[0].text.isascii() else ""
    cuts = [[token.start for token in tokenize(entry.text)] for entry in entries]
    by_text = {fold(entry.text): entry for entry in entries[:size]}
    while len(by_text) < size:
        left, right = rng.randrange(len(entries)), rng.randrange(len(entries))
        head = entries[left].text[: rng.choice(cuts[left][1:] or [len(entries[left].text)])].rstrip()
        text = head + space + entries[right].text[rng.choice(cuts[right]) :]
        by_text.setdefault(fold(text), Entry(text, entries[right].type, int(rng.paretovariate(1))))
    return list(by_text.values())
