"""Measure the test F1 of each way to train, through the product's own commands and review operations.

    python benchmarks/accuracy.py FOLDER [--encoder NAME] [--seeds 0 1 2] [--rows seed auto ...]

FOLDER holds one task, laid out as docs/benchmarks.md says. Each result is printed as a line of JSON when it is ready.
"""

import argparse
import io
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import django
from django.core.management import call_command
from model_peers import spacy_f1, train_spacy

from weaksup import formats
from weaksup.formats.jsonl import write_records
from weaksup.formats.objects import span_triples
from weaksup.metrics import score
from weaksup.spans import Span

REVIEWED_QUERIES = 300


def weaksup(*arguments: object) -> str:
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output)
    return output.getvalue()


class Trial:
    """A trial is one task, encoder and random seed. Each row's method returns its scores."""

    def __init__(self, folder: Path, encoder: str | None, seed: int, scratch: Path) -> None:
        self.folder, self.encoder, self.seed, self.scratch = folder, encoder, seed, scratch

    def project(self, name: str, **files: Path | None) -> str:
        name = f"{name} {self.seed}"
        splits = {kind: self.folder / f"{kind}.jsonl" for kind in ("train", "dev", "test")}
        others = {"dictionary": self.folder / "dictionary.tsv", "queries": self.folder / "queries.txt"}
        for kind, path in (splits | others | files).items():
            if path:
                weaksup("load", name, kind, path)
        return name

    def run_and_score(self, command: str, project: str, *options: object) -> dict[str, Any]:
        started = time.monotonic()
        encoder_flags = ["--encoder", self.encoder] if command == "train" and self.encoder else []
        summary = weaksup(command, project, "--seed", self.seed, *encoder_flags, *options)
        seconds = round(time.monotonic() - started)
        number = summary.split()[1].strip("v.")
        unseen = json.loads(weaksup("evaluate", project, "--model", number, "--json"))["unseen_entries"] or {}
        about = {"unseen": unseen.get("accuracy"), "seconds": seconds, "summary": summary.strip()}
        return self.test_scores(project, "--model", number) | about

    def test_scores(self, project: str, *options: object) -> dict[str, Any]:
        """Return F1, each type's F1 and spans, and the expected calibration error of spans in ten bins."""
        test, path = formats.read_gold(self.folder / "test.jsonl"), self.scratch / "texts.txt"
        path.write_text("".join(record.text + "\n" for record in test), encoding="utf-8")
        rows = [json.loads(line)["spans"] for line in weaksup("predict", project, path, *options).split("\n")[:-1]]
        predictions = [list(map(Span._make, span_triples(row))) for row in rows]
        errors, count = [0.0] * 10, 0
        for record, row, spans in zip(test, rows, predictions, strict=True):
            for found, span in zip(row, spans, strict=True):
                if found["confidence"] is not None:
                    errors[min(9, int(10 * found["confidence"]))] += found["confidence"] - (span in record.spans)
                    count += 1
        scores = score(test, predictions)
        by_type = {label: (round(one.f1, 4), one.support) for label, one in scores.by_type.items()}
        return {"f1": scores.f1, "ece": sum(map(abs, errors)) / count if count else None, "by_type": by_type}

    def corrections(self) -> dict[str, Any]:
        """Count, by type, the samples of several words that are one whole span, and all such samples."""
        from labeling.projects.models import Project

        counts: dict[str, list[int]] = {}
        for sample in Project.objects.get(name=self.seeded[0]).samples.select_related("entry__type"):
            if sample.entry and " " in sample.text:
                whole, total = counts.get(sample.entry.type.name, (0, 0))
                counts[sample.entry.type.name] = [whole + (sample.spans[0][:2] == [0, len(sample.text)]), total + 1]
        return {"whole": counts}

    @cached_property
    def loaded(self) -> str:
        return self.project("loop")

    @cached_property
    def seeded(self) -> tuple[str, dict[str, Any]]:
        project = self.loaded
        scores = self.run_and_score("train", project)
        weaksup("correct", project)
        return project, scores

    def finetuned(self, recipe: str, *, approve: bool = True) -> dict[str, Any]:
        if approve:
            weaksup("approve", self.seeded[0], "--min-ratio", 0)
        return self.run_and_score("finetune", self.seeded[0], "--recipe", recipe)

    def reviewed(self) -> dict[str, Any]:
        """Fine-tune after a simulated reviewer has given the queue's first queries their true labels."""
        from django.contrib.auth.models import User

        from labeling.projects.access import ProjectAccess
        from labeling.projects.models import Project, Role
        from labeling.review import decisions, queue

        project = Project.objects.get(name=self.seeded[0])
        weaksup("label", project.name)
        answers = {record.text.strip(): record for record in formats.read_gold(self.folder / "answers.jsonl")}
        access = ProjectAccess(project, User.objects.get_or_create(username="simulated")[0], Role.ANNOTATOR)
        for _ in range(REVIEWED_QUERIES):
            for sample in queue.lease_samples(access, queue.ReviewQueue(origins=["query"]), want=1)[0]:
                answer = answers[sample.text]
                shift = len(answer.text) - len(answer.text.lstrip())
                spans = [span._replace(start=span.start - shift, end=span.end - shift) for span in answer.spans]
                known = [span for span in spans if span.label in access.types.ids]
                decisions.decide(access, sample.pk, decisions.DecisionInput("approve", known))
        return self.finetuned("auto")

    def gold_alone(self, count: int) -> dict[str, Any]:
        path = self.scratch / "gold.jsonl"
        path.write_text("".join(write_records(formats.read_gold(self.folder / "full.jsonl")[:count])), encoding="utf-8")
        return self.run_and_score("train", self.project(f"gold {count}", train=path, dictionary=None, queries=None))

    @cached_property
    def cold_start(self) -> tuple[str, dict[str, Any]]:
        project = self.project("no gold", train=None, dev=None)
        return project, self.run_and_score("train", project)

    def matching(self, mode: str) -> dict[str, Any]:
        project = self.loaded if mode == "plain" else self.seeded[0]
        return self.test_scores(project, "--matching", mode, "--model", 1)

    def spacy_from_blank(self) -> dict[str, Any]:
        train, dev, test = (formats.read_gold(self.folder / f"{name}.jsonl") for name in ("train", "dev", "test"))
        return {"f1": spacy_f1(train_spacy(train, dev, self.seed), test)}


# The order matters: the ablation must come before anything is approved, and the review after `auto`.
ROWS: dict[str, Callable[[Trial], dict[str, Any]]] = {
    "seed": lambda trial: trial.seeded[1],
    "corrections": Trial.corrections,
    "plain-matching": lambda trial: trial.matching("plain"),
    "repaired-matching": lambda trial: trial.matching("repaired"),
    "auto-without-corrections": lambda trial: trial.finetuned("auto", approve=False),
    "weak-only": lambda trial: trial.finetuned("weak-only"),
    "replay": lambda trial: trial.finetuned("replay"),
    "auto": lambda trial: trial.finetuned("auto"),
    "auto-reviewed": Trial.reviewed,
    "no-gold-seed": lambda trial: trial.cold_start[1],
    "no-gold-auto": lambda trial: trial.run_and_score("finetune", trial.cold_start[0]),
    "spacy": Trial.spacy_from_blank,
    "gold-500": lambda trial: trial.gold_alone(500),
    "gold-1000": lambda trial: trial.gold_alone(1000),
    "gold-2000": lambda trial: trial.gold_alone(2000),
}


def main(trial_class: type[Trial], rows: Mapping[str, Callable[[Any], dict[str, Any]]], about: str | None) -> None:
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--encoder", help="default: the product's own choice")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--rows", nargs="+", choices=rows, default=list(rows))
    options = parser.parse_args()
    if not (options.folder / "train.jsonl").exists():
        sys.exit(f"Skipped: {options.folder} holds no task. docs/benchmarks.md says where the data comes from.")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(WEAKSUP_HOME=scratch, DATABASE_URL="", DJANGO_SETTINGS_MODULE="labeling.settings")
        django.setup()
        for seed in options.seeds:
            trial = trial_class(options.folder, options.encoder, seed, Path(scratch))
            for row in filter(options.rows.__contains__, rows):
                result = {"task": options.folder.name, "encoder": options.encoder, "seed": seed, "row": row}
                print(json.dumps(result | rows[row](trial), ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main(Trial, ROWS, __doc__)
