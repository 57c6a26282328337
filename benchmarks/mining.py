"""Measure how well and how fast mining works, through the product's commands.

    python benchmarks/mining.py DATA [--rows takeaway shop restaurant ...]

DATA holds the folders that docs/benchmarks.md lists. Each result is printed as a line of JSON when it is ready.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import mining_data
import numpy as np

from weaksup import formats
from weaksup.dictionary.fusion import annotate
from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.tagging import tag_by_matching
from weaksup.formats.jsonl import write_entries
from weaksup.metrics import score
from weaksup.mining.features import compactness
from weaksup.mining.sequences import Sequences
from weaksup.spans import Entry
from weaksup.taggers import encoders
from weaksup.tokenized import Tokenized, split_at
from weaksup.tokens import fold

HIDDEN_SHARE = 0.3
ROWS = ("takeaway", "shop", "restaurant", "beijing", "home_depot", "scale", "bc5cdr")


def normalize(text: str) -> str:
    return "".join(fold(text).split())


def average_precision(ranked: Iterable[str], hidden: set[str]) -> float:
    """Return the average precision. A hidden entry that a method never offers counts against it."""
    hits = np.array([text in hidden for text in dict.fromkeys(map(normalize, ranked))])
    return round(float((hits.cumsum() / np.arange(1, len(hits) + 1))[hits].sum() / len(hidden)), 4)


def gensim_ranking(texts: Sequence[str], scoring: str, threshold: float) -> list[str]:
    """Rank phrases with gensim, in three passes so that they can have up to eight tokens."""
    from gensim.models.phrases import Phrases

    text, scores = Tokenized(list(map(fold, texts))), dict[str, float]()
    sentences = split_at(text.words, text.offsets)
    for _ in range(3):
        phrases = Phrases(sentences, min_count=2, threshold=threshold, scoring=scoring, delimiter=" ")
        scores = phrases.export_phrases() | scores
        sentences = [phrases[sentence] for sentence in sentences]
    return sorted((phrase for phrase in scores if normalize(phrase).isalnum()), key=lambda phrase: -scores[phrase])


class Trial:
    def __init__(self, data: Path, scratch: Path) -> None:
        self.data, self.scratch = data, scratch

    def weaksup(self, *arguments: object) -> str:
        command = [sys.executable, "-m", "labeling", *map(str, arguments)]
        return subprocess.check_output(command, env=os.environ | {"WEAKSUP_HOME": str(self.scratch)}, text=True)

    def load(self, project: str, entries: Iterable[Entry]) -> None:
        (path := self.scratch / "entries.jsonl").write_text("".join(write_entries(entries)), encoding="utf-8")
        self.weaksup("load", project, "dictionary", path)

    def mine(self, project: str, *options: object) -> tuple[list[dict[str, Any]], int]:
        started = time.monotonic()
        self.weaksup("mine", project, *options)
        seconds = round(time.monotonic() - started)
        return list(map(json.loads, self.weaksup("export", project, "candidates").splitlines())), seconds

    def recover_hidden(self, project: str, path: Path, entries: Sequence[Entry]) -> dict[str, Any]:
        texts = Counter(record.text for record in formats.read_queries(path))
        text = Tokenized(list(texts))
        numbers = Dictionary(entries).automaton.find(text.words, text.offsets).numbers
        occurring = sorted({normalize(entries[number].text) for number in numbers})
        hidden = set(random.Random(0).sample(occurring, round(HIDDEN_SHARE * len(occurring))))
        self.load(project, (entry for entry in entries if normalize(entry.text) not in hidden))
        mined, seconds = self.mine(project, path)
        sequences, known = Sequences(texts), set(occurring) - hidden
        rows = np.flatnonzero(sequences.could_be_names)
        phrases = np.array([sequences.usages(row)[0].phrase for row in rows.tolist()])
        rankings: dict[str, Iterable[str]] = {
            "weaksup": [candidate["text"] for candidate in mined],
            "frequency": phrases[np.argsort(-sequences.counts[rows])],
            "pmi": phrases[np.argsort(-next(compactness(sequences))[rows])],
            "gensim": gensim_ranking(list(texts), "default", 1),
            "gensim-npmi": gensim_ranking(list(texts), "npmi", 0.2),
        }
        precisions = {
            name: average_precision((phrase for phrase in ranked if normalize(phrase) not in known), hidden)
            for name, ranked in rankings.items()
        }
        return {"hidden": len(hidden), "seconds": seconds, "average_precision": precisions}

    def takeaway(self) -> dict[str, Any]:
        entries = formats.read_entries(self.data / "mining/THUOCL_food.txt", type="food")
        return self.recover_hidden("takeaway", self.data / "mining/takeaway_reviews.csv", entries)

    def shop(self) -> dict[str, Any]:
        entries = formats.read_entries(self.data / "tasks/ecommerce/dictionary.tsv")
        return self.recover_hidden("shop", self.data / "mining/ecommerce_search_log.tsv", entries)

    def restaurant(self) -> dict[str, Any]:
        """Count the top 100 candidates that are labelled somewhere in the queries, and those with the usual type."""
        folder, truth = self.data / "tasks/restaurant", defaultdict[str, Counter[str]](Counter)
        for record in formats.read_gold(folder / "answers.jsonl"):
            for start, end, label in record.spans:
                truth[fold(record.text[start:end])][label] += 1

        def first_hundred() -> dict[str, int]:
            mined, seconds = self.mine("restaurant")
            true = [item for item in mined[:100] if fold(item["text"]) in truth]
            typed = sum(truth[fold(item["text"])].most_common(1)[0][0] == item["type"] for item in true)
            return {"true": len(true), "right_type": typed, "seconds": seconds}

        for kind, name in (("dictionary", "dictionary.tsv"), ("queries", "queries.txt"), ("train", "train.jsonl")):
            self.weaksup("load", "restaurant", kind, folder / name)
        without = first_hundred()
        self.weaksup("train", "restaurant")
        return {"no_model": without, "seed_model": first_hundred()}

    def beijing(self) -> dict[str, Any]:
        log, documents = self.scratch / "simulated.csv", self.scratch / "documents.jsonl"
        used = mining_data.simulate_clicks(self.data / "mining/beijing_restaurants.json", log, documents)
        self.load("beijing", [Entry("烤鸭", "dish")])
        fields = [f"--field={name}={label}" for name, label in mining_data.BEIJING_TYPES.items()]
        mined, seconds = self.mine("beijing", log, "--documents", documents, *fields)
        used = {(normalize(text), label) for text, label in used}
        right = [(normalize(item["text"]), item["type"]) in used for item in mined]
        shares = {
            "first_1000": sum(right[:1_000]) / 1_000,
            "precision": sum(right) / len(right),
            "recall": sum(right) / len(used),
        }
        return {"candidates": len(mined), "seconds": seconds} | {name: round(part, 3) for name, part in shares.items()}

    def home_depot(self) -> dict[str, Any]:
        """Mine a log in which ratings stand in for clicks. There is no ground truth to score against."""
        self.load("depot", [Entry("hammer", "product")])
        mined, seconds = self.mine(
            "depot", self.data / "mining/home_depot_relevance.csv.zip", "--field=product_title=product"
        )
        return {"candidates": len(mined), "seconds": seconds, "first": [item["text"] for item in mined[:20]]}

    def scale(self) -> dict[str, Any]:
        """Time mining at rising sizes, since the memory figure is the peak of all commands so far."""
        texts = [record.text for record in formats.read_queries(self.data / "mining/ecommerce_search_log.tsv")]
        self.load("scale", formats.read_entries(self.data / "tasks/ecommerce/dictionary.tsv"))
        results = {}
        for size in (100_000, 1_000_000):
            (path := self.scratch / "texts.txt").write_text("\n".join(mining_data.recombine(texts, size)), "utf-8")
            _, seconds = self.mine("scale", path)
            results[str(size)] = {
                "seconds": seconds,
                "megabytes": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10,
            }
        return results

    def bc5cdr(self) -> dict[str, Any]:
        """Train through the library, as a project cannot hold untyped phrases. Dev and test are not trained on."""
        from weaksup.tagger_specs import tagger_class
        from weaksup.training.cold_start import train_on_matches
        from weaksup.training.material import Material
        from weaksup.training.trainer import Trainer

        folder = self.data / "bc5cdr"
        dev, test = (mining_data.read_ck(folder / f"truth_{split}.ck") for split in ("dev", "test"))
        held_out, texts = {record.text for record in dev + test}, [record.text for record in test]
        raw = [text for text in mining_data.read_sentences(folder / "raw_text.txt") if text not in held_out]
        entries, phrases = (
            mining_data.read_typed_lines(folder / "dict_core.txt"),
            (folder / "dict_full.txt").read_text("utf-8"),
        )
        material, trainer = Material([], entries=entries, raw=raw, phrases=phrases.splitlines()), Trainer()
        tagger = tagger_class("transformer").create(material.labels, encoder=encoders.ACCURATE["english"].name)
        train_on_matches(tagger, material, trainer)
        dictionary, engine = Dictionary(entries), trainer.fast_copy(tagger, raw)
        outputs = {"matching": tag_by_matching(dictionary, texts), "weaksup": annotate(engine, texts, dictionary)}
        return {name: round(100 * score(test, (item.spans for item in rows)).f1, 2) for name, rows in outputs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    options = parser.parse_args()
    for row in options.rows:
        with tempfile.TemporaryDirectory() as scratch:
            print(json.dumps({"row": row} | getattr(Trial(options.data, Path(scratch)), row)()), flush=True)


if __name__ == "__main__":
    main()
