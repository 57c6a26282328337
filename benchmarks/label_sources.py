"""Measure the test F1 that label sources give, with a task's recorded LLM labels in the place of a live LLM.

    python benchmarks/label_sources.py FOLDER [--encoder NAME] [--seeds 0 1 2] [--rows llm student ...]

Run it from the project's root, since it starts the tests' stand-in endpoint.
"""

import random
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from accuracy import Trial, main, weaksup
from django.test import override_settings

from weaksup import formats
from weaksup.formats.jsonl import write_records
from weaksup.spans import Record, Span
from weaksup.tokens import tokenize

CAP = 500


class SourceTrial(Trial):
    @cached_property
    def recorded(self) -> list[Record]:
        return formats.read_gold(self.folder / "llm.jsonl")

    @cached_property
    def types(self) -> list[str]:
        """Return the types, the commonest first."""
        counts = Counter(span.label for record in self.recorded for span in record.spans)
        return [label for label, _ in counts.most_common()]

    def start_over(self) -> str:
        """Return the project with no source, and with its seed model active."""
        from labeling.datasets.sources import remove_source
        from labeling.projects.models import Project
        from labeling.registry import versions

        project = Project.objects.get(name=self.seeded[0])
        for source in project.sources.all():
            remove_source(source)
        versions.activate(versions.get_version(project, 1))
        return project.name

    def taught_by(self, **sources: Iterable[Record]) -> dict[str, Any]:
        project, path = self.start_over(), self.scratch / "proposals.jsonl"
        for name, records in sources.items():
            path.write_text("".join(write_records(records)), encoding="utf-8")
            weaksup("load", project, "proposals", path, "--source", name)
        return self.finetuned("auto")

    def student(self) -> dict[str, Any]:
        """Distill the latest version."""
        from labeling.projects.models import Project
        from labeling.registry import versions

        project = Project.objects.get(name=self.seeded[0])
        versions.activate(project.versions.latest("number"))
        return self.run_and_score("distill", project.name)

    def chosen(self) -> dict[str, Any]:
        command = [sys.executable, "-m", "tests.llm_server", str(self.folder / "llm.jsonl")]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = next(iter(server.stdout or ())).strip()
                with override_settings(WEAKSUP_LLM_URL=url, WEAKSUP_LLM_MODEL="recorded", WEAKSUP_LLM_KEY=""):
                    weaksup("label", self.start_over(), "--with", "llm", "--limit", CAP)
            finally:
                server.terminate()
        return self.finetuned("auto")

    def drawn(self) -> dict[str, Any]:
        """Spend the cap as the product does, on dev and then on raw queries, but draw those at random."""
        dev = {record.text for record in formats.read_gold(self.folder / "dev.jsonl")}
        raw = [record for record in self.recorded if record.text not in dev]
        drawn = random.Random(self.seed).sample(raw, CAP - len(dev))
        return self.taught_by(llm=[*(record for record in self.recorded if record.text in dev), *drawn])

    def half_corrupt(self) -> Iterable[Record]:
        """Give half of the spans another type or another start, or drop them."""
        rng = random.Random(self.seed)

        def corrupted(span: Span, text: str) -> list[Span]:
            others = [span._replace(label=label) for label in self.types if label != span.label]
            shorter = [span._replace(start=span.start + word.start) for word in tokenize(text[span.start : span.end])]
            return rng.choice([[rng.choice(others)], [rng.choice(others)], shorter[1:2] or others[:1], []])

        for record in self.recorded:
            groups = (corrupted(span, record.text) if rng.random() < 0.5 else [span] for span in record.spans)
            yield replace(record, spans=tuple(span for group in groups for span in group))

    def one_type_wrong(self) -> Iterable[Record]:
        """Call every span of the second commonest type by the commonest."""
        wrong = {self.types[1]: self.types[0]}
        for record in self.recorded:
            spans = (span._replace(label=wrong.get(span.label, span.label)) for span in record.spans)
            yield replace(record, spans=tuple(spans))

    def without_train(self) -> dict[str, Any]:
        project = self.project("no train", train=None, proposals=self.folder / "llm.jsonl")
        self.run_and_score("train", project)
        return self.run_and_score("finetune", project)


ROWS: dict[str, Callable[[SourceTrial], dict[str, Any]]] = {
    "no-source": lambda trial: trial.taught_by(),
    "llm": lambda trial: trial.taught_by(llm=trial.recorded),
    "student": SourceTrial.student,
    "500-chosen": SourceTrial.chosen,
    "500-random": SourceTrial.drawn,
    "half-corrupt": lambda trial: trial.taught_by(bad=trial.half_corrupt()),
    "one-type-wrong": lambda trial: trial.taught_by(bad=trial.one_type_wrong()),
    "llm-and-both": lambda trial: trial.taught_by(llm=trial.recorded, a=trial.half_corrupt(), b=trial.one_type_wrong()),
    "llm-no-train": SourceTrial.without_train,
}

if __name__ == "__main__":
    main(SourceTrial, ROWS, __doc__)
