"""Plot the results of accuracy.py for one task and encoder, as means over their seeds.

python benchmarks/learning_curve.py RESULTS.jsonl PLOT.svg
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure

CURVES = {
    "Gold alone": {200: "seed", 500: "gold-500", 1000: "gold-1000", 2000: "gold-2000"},
    "Weaksup": {0: "no-gold-seed", 200: "auto", 500: "auto-reviewed"},
}
COLOURS = ("#6d7588", "#4353d6")


def main(results: str, output: str) -> None:
    f1 = defaultdict(list)
    for result in map(json.loads, Path(results).read_text(encoding="utf-8").splitlines()):
        f1[result["row"]].append(100 * result["f1"])
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for (name, rows), colour in zip(CURVES.items(), COLOURS, strict=True):
        points = {labels: fmean(f1[row]) for labels, row in rows.items() if f1[row]}
        axes.plot(list(points), list(points.values()), marker="o", label=name, color=colour)
    axes.set(xlabel="Queries labelled or reviewed", ylabel="Test F1", xticks=[0, 200, 500, 1000, 2000])
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(output, metadata={"Date": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
