"""Time how fast the models correct, predict and train, against transformers and spaCy on the same cores.

    python benchmarks/model_speed.py FOLDER [--encoder NAME] [--home FOLDER] [--rows correction student ...]

FOLDER holds one task, as for accuracy.py. The models are made by the product's commands, and kept if a home is given.
"""

import argparse
import gc
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import django
import model_peers
import psutil
from accuracy import Trial, weaksup
from large_dictionary import enlarge

from weaksup import formats, load
from weaksup.inference.precision import load_engine
from weaksup.metrics import score
from weaksup.model import Model
from weaksup.spans import Record
from weaksup.tokenized import Tokenized

PEER_TEXTS = 1_280


def seconds(work: Callable[[], object]) -> float:
    gc.freeze()  # or whichever side is running pays for collecting the other's objects
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    yield
    os.sched_setaffinity(0, cores)


def int8_limit() -> float:
    """Return the machine's int8 operations per second, measured on one large matrix product."""
    import torch

    left, right = (torch.ones(rows, 768, dtype=torch.int8) for rows in (2048, 3072))
    return 2 * 2048 * 768 * 3072 / min(seconds(lambda: torch._int_mm(left, right.T)) for _ in range(50))


class SpeedTrial(Trial):
    def gold(self, split: str) -> list[Record]:
        return formats.read_gold(self.folder / f"{split}.jsonl")

    @cached_property
    def queries(self) -> list[str]:
        return (self.folder / "queries.txt").read_text(encoding="utf-8").splitlines()

    def version(self, recipe: str) -> Any:
        """Return the version of the `seed`, `auto` or `distill` recipe, training it first if it does not exist."""
        from labeling.registry.models import ModelVersion

        if not ModelVersion.objects.filter(recipe=recipe).exists():
            if recipe == "seed":
                result = self.seeded[1]
            else:
                project = self.version("seed" if recipe == "auto" else "auto").project.name
                if recipe == "auto":
                    weaksup("approve", project, "--min-ratio", 0)
                elif (more := self.folder / "more_queries.txt").exists():
                    weaksup("load", project, "queries", more)
                result = self.run_and_score("finetune" if recipe == "auto" else "distill", project)
            print(json.dumps({"made": recipe} | result), flush=True)
        return ModelVersion.objects.filter(recipe=recipe).last()

    def model(self, recipe: str) -> Model:
        version = self.version(recipe)
        weaksup("download", version.project.name, "--model", version.number, "-o", self.scratch / "model.zip")
        return load(self.scratch / "model.zip")

    def f1(self, model: Model) -> float:
        test = self.gold("test")
        return round(100 * score(test, model.predict([record.text for record in test])).f1, 2)

    def pipeline_rate(self, texts: list[str]) -> float:
        encoder, labels = self.version("seed").settings["encoder"], self.model("seed").engine.labels
        return model_peers.pipeline_rate(encoder, labels, random.Random(0).sample(texts, PEER_TEXTS))

    def correction(self, size: int) -> dict[str, Any]:
        """Time the whole `correct` command, with its start-up, on a copy of the project."""
        from django.db import connection

        from labeling.registry import versions

        seed, entries = self.version("seed"), enlarge(formats.read_entries(self.folder / "dictionary.tsv"), size)
        active = versions.active_version(seed.project)
        with tempfile.TemporaryDirectory() as home:
            versions.activate(seed)
            connection.cursor().execute("VACUUM INTO %s", [f"{home}/weaksup.sqlite3"])
            versions.activate(active)
            Path(home, "files").symlink_to(self.scratch / "files")
            rows = (f"{entry.text}\t{entry.type}\t{entry.frequency}\n" for entry in entries)
            Path(home, "large.tsv").write_text("".join(["text\ttype\tfrequency\n", *rows]), encoding="utf-8")
            command, environment = [sys.executable, "-m", "labeling"], os.environ | {"WEAKSUP_HOME": home}
            name = seed.project.name
            subprocess.check_output([*command, "load", name, "dictionary", f"{home}/large.tsv"], env=environment)
            started, peak_rss = time.perf_counter(), 0
            with psutil.Popen([*command, "correct", name], env=environment, stdout=subprocess.PIPE, text=True) as job:
                while job.poll() is None:
                    peak_rss = max(peak_rss, job.memory_info().rss)
                    time.sleep(0.05)
                took, output = time.perf_counter() - started, job.stdout.read()
        read, samples = (int(word.replace(",", "")) for word in output.split() if word[0].isdigit())
        texts = [entry.text for entry in entries]
        config = json.loads((versions.folder_of(seed) / "encoder/config.json").read_bytes())
        width, sample = config["hidden_size"], random.Random(0).sample(texts, 10_000)
        pieces = 2 + len(self.model("seed").engine.subwords.split(Tokenized(sample).words)[0]) / len(sample)  # type: ignore[attr-defined]
        operations = pieces * config["num_hidden_layers"] * 2 * width * (4 * width + 2 * config["intermediate_size"])
        theirs = self.pipeline_rate(texts)
        return {
            "read": read,
            "samples": samples,
            "seconds": round(took, 1),
            "megabytes": peak_rss >> 20,
            "a_second": [round(read / took), round(theirs)],
            "ratio": round(read / took / theirs, 1),
            "share_of_limit": round(operations * read / took / int8_limit(), 2),
        }

    def prediction(self) -> dict[str, Any]:
        from labeling.registry.versions import folder_of

        theirs, result = self.pipeline_rate(self.queries), {}
        for recipe in ("seed", "auto"):
            model = self.model(recipe)
            model.predict(self.queries[:64])
            ours = len(self.queries) / seconds(lambda: model.predict(self.queries))  # noqa: B023
            exact = Model(load_engine(folder_of(self.version(recipe)), exact=True), model.dictionary)
            result[recipe] = {
                "a_second": [round(ours), round(theirs)],
                "ratio": round(ours / theirs, 1),
                "f1": {model.engine.precision: self.f1(model), "float32": self.f1(exact)},
            }
        return result

    def student(self) -> dict[str, Any]:
        """Time the student, its teacher and spaCy on texts new to this process, after warming up on dev."""
        student, teacher = self.model("distill"), self.model("auto")
        nlp = model_peers.train_spacy(self.gold("train"), self.gold("dev"), self.seed)
        warm, singles, texts = [record.text for record in self.gold("dev")], self.queries[:500], self.queries[500:]
        predictors: dict[str, Callable[[list[str]], object]] = {
            "student": student.predict,
            "spacy": lambda batch: list(map(model_peers.spacy_spans, nlp.pipe(batch))),
            "teacher": teacher.predict,
        }
        single = predictors | {"spacy": lambda batch: model_peers.spacy_spans(nlp(batch[0]))}
        rates, latencies = {}, {}
        with one_core():
            for name, predict in predictors.items():
                predict(warm)
                batch = texts[:1_000] if name == "teacher" else texts
                rates[name] = round(len(batch) / seconds(lambda: predict(batch)))  # noqa: B023
                latency = statistics.median(seconds(lambda: single[name]([text])) for text in singles)  # noqa: B023
                latencies[name] = round(1_000 * latency, 3)
        spacy_f1 = round(100 * model_peers.spacy_f1(nlp, self.gold("test")), 2)
        return {
            "a_second": rates,
            "milliseconds_for_one": latencies,
            "to_spacy": round(rates["student"] / rates["spacy"], 1),
            "to_teacher": round(rates["student"] / rates["teacher"], 1),
            "one_to_spacy": round(latencies["spacy"] / latencies["student"], 1),
            "f1": {"student": self.f1(student), "spacy": spacy_f1, "teacher": self.f1(teacher)},
        }

    def training(self) -> dict[str, Any]:
        """Time runs of growing length, comparing each of Trainer's with our shortest that scores as well on dev."""
        from weaksup.tagger_specs import tagger_class
        from weaksup.taggers.examples import BatchSource
        from weaksup.training.material import BATCH_SIZE, Material, gold_steps
        from weaksup.training.trainer import Trainer

        encoder, train, dev = self.version("seed").settings["encoder"], self.gold("train"), self.gold("dev")

        def run(steps: int) -> tuple[float, float]:
            trainer = Trainer(seed=self.seed)
            tagger = tagger_class("transformer").create(Material(train).labels, encoder=encoder)
            took = seconds(lambda: trainer.run("", tagger, steps, BatchSource(train, BATCH_SIZE)))
            return round(took, 1), round(score(dev, tagger.predict([record.text for record in dev])).f1, 3)

        ours = [run(gold_steps(train) // share) for share in (8, 4, 2, 1)]
        theirs = [model_peers.trainer_run(encoder, train, dev, epochs) for epochs in (3, 12)]
        ratios = [next((round(took / our, 1) for our, our_f1 in ours if our_f1 >= f1), None) for took, f1 in theirs]
        return {"ours": ours, "trainer": [(round(took, 1), round(f1, 3)) for took, f1 in theirs], "ratios": ratios}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--encoder", help="default: the product's own choice")
    parser.add_argument("--home", type=Path, help="a data folder for this task and encoder alone")
    parser.add_argument("--sizes", type=int, nargs="+", default=[200_000], help="of the dictionary to correct")
    rows = ["correction", "prediction", "student", "training"]
    parser.add_argument("--rows", nargs="*", choices=rows, default=rows, help="with none, it only makes the models")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = (options.home or Path(scratch)).resolve()
        os.environ.update(WEAKSUP_HOME=str(home), DATABASE_URL="", DJANGO_SETTINGS_MODULE="labeling.settings")
        django.setup()
        from labeling.common.database import migrate_if_needed

        migrate_if_needed()
        trial = SpeedTrial(options.folder, options.encoder, 0, home)
        if not options.rows:
            trial.version("distill")
        for row in options.rows:
            for result in map(trial.correction, options.sizes) if row == "correction" else [getattr(trial, row)()]:
                print(
                    json.dumps({"task": options.folder.name, "encoder": options.encoder, "row": row} | result),
                    flush=True,
                )


if __name__ == "__main__":
    main()
