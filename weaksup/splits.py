"""These stable hashes divide gold into splits and set part of the dictionary aside.

Keys are stored in users' databases, so `text_key` must give the same value in every release.
"""

import hashlib
from typing import Literal

from weaksup.tokens import fold

KEY_RANGE = 2**63
# Entries whose key is below this, one in twenty, never make samples.
UNSEEN_KEY_LIMIT = KEY_RANGE // 20
# With fewer labels than this, a test part would be too small to say anything, and would starve the others.
MIN_GOLD_FOR_TEST = 1_000


def text_key(text: str) -> int:
    """Return a 63-bit hash that is equal for texts that differ only in case, width or spacing."""
    return folded_key(fold(text))


def folded_key(folded: str) -> int:
    return int.from_bytes(hashlib.blake2b(folded.encode(), digest_size=8).digest()) >> 1


def split_of(key: int, *, gold_count: int) -> Literal["train", "dev", "test"]:
    """Return a key's split: train and dev 2:1 while gold is scarce, then 4:1:1 with test taken from dev's share."""
    sixth = key % 6
    if sixth < 4:
        return "train"
    return "test" if sixth == 5 and gold_count >= MIN_GOLD_FOR_TEST else "dev"
