"""Batches of similar length, so that little work goes into padding."""

from collections.abc import Iterator, Sequence

TOKENS_PER_BATCH = 2048
# Splitting a batch costs about as much as this many padded positions: the weights are read once more.
_WORTH_A_SPLIT = 160


def batches_by_length(lengths: Sequence[int], *, budget: int) -> Iterator[list[int]]:
    """Positions in `lengths`, shortest first, in groups that fill at most `budget` positions when padded.

    An item longer than the budget goes alone, and empty items are left out.
    """
    batch: list[int] = []
    filled = 0
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        length = lengths[position]
        if length == 0:
            continue
        padded = length * (len(batch) + 1)
        if batch and (padded > budget or padded - filled - length > _WORTH_A_SPLIT):
            yield batch
            batch, filled = [], 0
        batch.append(position)
        filled += length
    if batch:
        yield batch
