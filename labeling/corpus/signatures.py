"""A text's signature: the slots that its runs of one to three characters hash to. It has those of any part of it.

Signatures are stored, so a change here needs a migration that deletes every `Slice`.
"""

from collections.abc import Iterator, Sequence
from typing import Any

# ASCII runs have one half to themselves: they are few and frequent, and would fill the slots of Chinese ones.
HALF_BITS = 9
TEXT_SLOTS = 2 << HALF_BITS
# Short runs take two slots each, since a search may have no others. Each with an odd multiplier.
RUNS = ((3, 0x9E3779B1), (2, 0x85EBCA77), (2, 0xC2B2AE3D), (1, 0x27D4EB2F), (1, 0x165667B1))


def _slot(codes: Sequence[Any], multiplier: int) -> Any:
    """Of one run's code points or, given arrays, of many runs'."""
    mixed = highest = 0
    for code in codes:
        mixed = (mixed + code) * multiplier & 0xFFFFFFFF
        mixed ^= mixed >> 15
        highest |= code
    return ((mixed * multiplier & 0xFFFFFFFF) >> 32 - HALF_BITS) + (highest > 127) * (1 << HALF_BITS)


def slots_of(text: str) -> list[int]:
    """The longest runs' first, since they say most."""
    codes = [ord(character) for character in text]
    runs = ((codes[at : at + size], multiplier) for size, multiplier in RUNS for at in range(len(codes) - size + 1))
    return list(dict.fromkeys(_slot(*run) for run in runs))


def sliced(texts: Sequence[str]) -> Iterator[tuple[int, bytes]]:
    """Each slot that some text has, with one bit a text, the first text's lowest."""
    import numpy as np  # most commands need none, and it is slow to import

    codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    owners = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    bits = np.zeros((TEXT_SLOTS, len(texts)), bool)
    for size, multiplier in RUNS:
        count = max(0, len(codes) - size + 1)
        # A run that crosses into the next text only makes a false candidate.
        bits[_slot([codes[at : at + count] for at in range(size)], multiplier), owners[:count]] = True
    packed = np.packbits(bits, axis=1, bitorder="little")
    return ((slot, row.tobytes()) for slot, row in enumerate(packed) if row.any())
