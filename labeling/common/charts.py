"""These functions compute coordinates for the small SVG charts, as percentages of the plot area."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

from labeling.common.database import batched

MAX_POINTS = 120


def line_chart(values: Sequence[float]) -> dict[str, Any] | None:
    """Return a line chart of a long series, averaged down to `MAX_POINTS` points, on a y axis that starts at zero."""
    if len(values) < 2:
        return None
    means = [fmean(batch) for batch in batched(values, math.ceil(len(values) / MAX_POINTS))]
    top = max(means) or 1
    line = " ".join(f"{100 * i / (len(means) - 1):.1f},{100 - 100 * mean / top:.1f}" for i, mean in enumerate(means))
    return {"line": line, "top": top, "last": means[-1], "count": len(values)}


def dot_chart(labels: Sequence[str], series: Mapping[str, Sequence[float | None]]) -> dict[str, Any] | None:
    """Return a chart of scores from 0 to 1 as joined dots, on a percentage axis that just fits them."""
    percentages = [100 * value for values in series.values() for value in values if value is not None]
    if not percentages:
        return None
    low, high = _axis_range(percentages)
    xs = [100 * (index + 0.5) / len(labels) for index in range(len(labels))]
    lines = []
    for name, values in series.items():
        points = [
            {
                "x": f"{x:.1f}",
                "y": f"{100 * (high - 100 * value) / (high - low):.1f}",
                "value": value,
                "is_highest": all(value >= (other[index] or 0) for other in series.values()),
            }
            for index, (x, value) in enumerate(zip(xs, values, strict=True))
            if value is not None
        ]
        if points:
            lines.append({"name": name, "points": points, "joins": list(pairwise(points))})
    return {
        "lines": lines,
        "ticks": _ticks(low, high),
        "labels": [{"x": f"{x:.1f}", "label": label} for x, label in zip(xs, labels, strict=True)],
    }


class Point(NamedTuple):
    label: str
    rate: float
    share: float
    interval: Sequence[float] | None = None


def scatter(points: Sequence[Point]) -> dict[str, Any] | None:
    """Return a scatter plot of shares against rates, with the rates on a logarithmic x axis."""
    if not points:
        return None
    low, high = _axis_range([100 * share for point in points for share in (point.share, *(point.interval or ()))])
    powers = [math.log10(max(point.rate, 1)) for point in points]
    first, last = math.floor(min(powers)), math.floor(max(powers)) + 1

    def to_x(power: float) -> float:
        return 4 + 90 * (power - first) / (last - first)

    def to_y(share: float) -> float:
        return 100 * (high - 100 * share) / (high - low)

    positions = [(to_x(power), to_y(point.share)) for power, point in zip(powers, points, strict=True)]
    return {
        "ticks": _ticks(low, high),
        "decades": [{"x": f"{to_x(power):.1f}", "value": 10**power} for power in range(first, last + 1)],
        "points": [
            {
                "label": point.label,
                "x": f"{x:.1f}",
                "y": f"{y:.1f}",
                "reach": [f"{to_y(share):.1f}" for share in point.interval or ()],
                "is_crowded": any(
                    0 < other_x - x < 6 + len(point.label) / 2 and abs(other_y - y) < 8
                    for other_x, other_y in positions
                ),
            }
            for point, (x, y) in zip(points, positions, strict=True)
        ],
    }


def _axis_range(points: Sequence[float]) -> tuple[int, int]:
    return max(0, 5 * math.floor(min(points) / 5 - 0.4)), min(100, 5 * math.ceil(max(points) / 5 + 0.4))


def _ticks(low: int, high: int) -> list[dict[str, Any]]:
    return [{"y": 50 * step, "label": f"{high - (high - low) * step / 2:g}"} for step in range(3)]
