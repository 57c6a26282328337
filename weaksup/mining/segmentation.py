"""This module cuts a query into the phrases that best explain its clicks."""

from collections import defaultdict
from collections.abc import Mapping

Segment = tuple[int, int]


def best_segments(values: Mapping[Segment, float], limit: int) -> list[Segment]:
    """Solve the integer program: maximise the sum of value[s] x[s], with each x[s] 0 or 1, no token in two chosen
    segments (first, stop), and at most `limit` chosen.

    Segments lie on a line, so dynamic programming is exact, and far quicker than a general solver.
    """
    ending_at: dict[int, list[int]] = defaultdict(list)
    for first, stop in values:
        ending_at[stop].append(first)
    # best[stop][count]: the greatest sum of at most `count` segments within the first `stop` tokens, and which.
    best: list[list[tuple[float, tuple[Segment, ...]]]] = [[(0.0, ())] * (limit + 1)]
    for stop in range(1, max(ending_at, default=0) + 1):
        row = list(best[-1])
        for first in ending_at.get(stop, ()):
            value = values[first, stop]
            for count, (total, chosen) in enumerate(best[first][:-1], 1):
                if total + value > row[count][0]:
                    row[count] = total + value, (*chosen, (first, stop))
        best.append(row)
    return list(best[-1][-1][1])
