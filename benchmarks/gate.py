"""Measure how often the promotion gate picks the better of two versions, against a rule that looks at dev F1 alone.

python benchmarks/gate.py TASKS VERSIONS [--held-out answers.jsonl] [--queries 1000] [--draws 100]

VERSIONS has a folder for each task, with downloaded versions or saved taggers that learned from the same gold. TASKS
has a folder of the same name, with dev.jsonl, dictionary.tsv and the held-out file. Every ordered pair of a task's
versions is judged on dev, and again on draws from dev and the held-out queries together; the queries that the rule did
not see say which version is better. Predictions are kept in VERSIONS/TASK/.cache, so each version runs once.
"""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from statistics import fmean

import weaksup
from weaksup import formats, gate
from weaksup.dictionary.matching import Dictionary
from weaksup.metrics import entry_accuracy, score
from weaksup.spans import Entry, Record, Span
from weaksup.splits import UNSEEN_KEY_LIMIT, text_key

DEV_QUERIES = 100
UNSEEN_ENTRIES = 1_000
# A version really loses on a type if it is this far behind on so many held-out spans.
REAL_LOSS, REAL_LOSS_SPANS = 0.05, 50


@dataclass(frozen=True)
class Version:
    is_auto: bool
    unseen_accuracy: float
    unseen_entries: int
    predictions: list[list[Span]]


@dataclass(frozen=True)
class Trial:
    """A trial holds what each rule did with a pair, and the new version's true gain overall and on its worst type."""

    is_same_kind: bool
    promoted: dict[str, bool]
    gain: float
    worst_type_gain: float


def predict(path: Path, pool: Sequence[Record], entries: Sequence[Entry]) -> Version:
    cache = path.parent / ".cache" / f"{path.name}-{text_key(ascii([record.text for record in pool]))}.json"
    if not cache.exists():
        model = weaksup.load(path)
        is_auto = model.engine.fusion_margin is not None
        if is_auto and model.dictionary is None:
            model.dictionary = Dictionary(entries)
        types = defaultdict(set)
        for entry in entries:
            if text_key(entry.text) < UNSEEN_KEY_LIMIT:
                types[entry.text].add(entry.type)
        unseen = sorted(types, key=text_key)[:UNSEEN_ENTRIES]
        accuracy = entry_accuracy([types[text] for text in unseen], model.engine.predict(unseen))
        cache.parent.mkdir(exist_ok=True)
        cache.write_text(json.dumps([is_auto, accuracy, len(unseen), model.predict([record.text for record in pool])]))
    is_auto, accuracy, count, predictions = json.loads(cache.read_text())
    return Version(is_auto, accuracy, count, [[Span(*span) for span in spans] for spans in predictions])


def trials(versions: Sequence[Version], pool: Sequence[Record], dev: Sequence[int]) -> Iterator[Trial]:
    """Judge every ordered pair on the pool's queries at the indices `dev`, and score it on the rest."""
    rest = sorted(set(range(len(pool))) - set(dev))
    truths = [score([pool[i] for i in rest], [version.predictions[i] for i in rest]) for version in versions]
    for (active, before), (new, after) in permutations(zip(versions, truths, strict=True), 2):
        comparison = gate.compare(
            [pool[i] for i in dev],
            [active.predictions[i] for i in dev],
            [new.predictions[i] for i in dev],
            unseen=gate.accuracy_change(active.unseen_accuracy, new.unseen_accuracy, count=new.unseen_entries or 1),
            favourite=gate.favourite_of(active=gate.Training(active.is_auto, 0), new=gate.Training(new.is_auto, 0)),
        )
        gain = comparison.f1.gain
        promoted = {
            "old rule": gain > 0 or (gain >= -0.01 and new.unseen_accuracy > active.unseen_accuracy),
            "gate, overall F1 only": comparison.is_better,
            "gate": comparison.passes,
        }
        type_gains = [
            after.by_type[label].f1 - scores.f1
            for label, scores in before.by_type.items()
            if scores.support >= REAL_LOSS_SPANS
        ]
        yield Trial(new.is_auto == active.is_auto, promoted, after.f1 - before.f1, min(type_gains, default=0))


def report(name: str, results: Sequence[Trial]) -> None:
    losing = [trial for trial in results if trial.worst_type_gain <= -REAL_LOSS]
    sound = [trial for trial in results if trial.gain > 0 and trial.worst_type_gain > -REAL_LOSS]
    for rule in results[0].promoted:
        is_right = [trial.promoted[rule] == (trial.gain > 0) for trial in results]
        given_up = fmean(0 if right else abs(trial.gain) for trial, right in zip(results, is_right, strict=True))
        through = f"{fmean(trial.promoted[rule] for trial in losing):.1%}" if losing else "-"
        held = f"{fmean(not trial.promoted[rule] for trial in sound):.1%}" if sound else "-"
        figures = f"{fmean(is_right):.1%} | {100 * given_up:.2f} | {through} | {held}"
        print(f"| {name} | {len(results):,} | {rule} | {figures} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("versions", type=Path)
    parser.add_argument("--held-out", default="answers.jsonl", help="each task's file of further labelled queries")
    parser.add_argument("--queries", nargs="+", default=["1000"], help="how many of them to use: N, or TASK=N")
    parser.add_argument("--draws", type=int, default=100)
    options = parser.parse_args()
    limits = {task: int(count) for task, _, count in (item.rpartition("=") for item in options.queries)}
    results: dict[tuple[str, str], list[Trial]] = defaultdict(list)
    for folder in sorted(path for path in options.versions.iterdir() if path.is_dir()):
        task, rng = options.tasks / folder.name, random.Random(0)
        dev, entries = formats.read_gold(task / "dev.jsonl"), formats.read_entries(task / "dictionary.tsv")
        pool = dev + formats.read_gold(task / options.held_out)[: limits.get(folder.name, limits.get(""))]
        versions = [predict(path, pool, entries) for path in sorted(folder.glob("[!.]*"))]
        draws = [rng.sample(range(len(pool)), DEV_QUERIES) for _ in range(options.draws)]
        for name, devs in (("dev", [range(len(dev))]), ("drawn", draws)):
            found = [trial for indices in devs for trial in trials(versions, pool, indices)]
            results[name, folder.name] += found
            results[name, "(all)"] += found
            for trial in found:
                results[name, "(same kind)" if trial.is_same_kind else "(fine-tune and seed)"].append(trial)
    print("| Judged on | Pairs | Rule | Picks the better | F1 given up | Type losers let through | Sound ones held |")
    print("|---" * 7 + "|")
    for (name, task_name), found in sorted(results.items()):
        if found:
            report(f"{name}, {task_name}", found)


if __name__ == "__main__":
    main()
