"""This module reads the public data that mining is measured on, and makes synthetic data from it."""

import csv
import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from weaksup.spans import Entry, Record, Span

# The fields of CrossWOZ's restaurant records that hold names.
BEIJING_TYPES = {"名称": "merchant", "推荐菜": "dish", "地铁": "station"}


def read_sentences(path: Path) -> list[str]:
    """Read AutoNER's raw text, which has one token per line."""
    return [" ".join(block.split()) for block in path.read_text(encoding="utf-8").split("\n\n") if block.strip()]


def read_ck(path: Path) -> list[Record]:
    """Read an AutoNER `.ck` file. A line has a token, I where a span starts or O where it continues, and a type."""
    records = []
    for block in filter(str.strip, path.read_text(encoding="utf-8").split("\n\n")):
        text, spans = "", list[Span]()
        for word, tie, label in (line.split() for line in block.strip().split("\n")[1:-1]):
            text += " " * bool(text) + word
            if label != "None":
                start = spans.pop().start if tie == "O" and spans else len(text) - len(word)
                spans.append(Span(start, len(text), label))
        records.append(Record(text, tuple(spans)))
    return records


def read_typed_lines(path: Path) -> list[Entry]:
    return [Entry(*reversed(line.split("\t"))) for line in path.read_text(encoding="utf-8").splitlines()]  # type: ignore[arg-type]


def recombine(texts: Sequence[str], size: int) -> list[str]:
    """Pad the texts to `size` by joining the first half of one to the second half of another."""
    rng, unique = random.Random(0), dict.fromkeys(texts[:size])
    while len(unique) < size:
        left, right = rng.choice(texts), rng.choice(texts)
        unique[left[: len(left) // 2 + 1] + right[len(right) // 2 :]] = None
    return list(unique)


def simulate_clicks(records: Path, log: Path, documents: Path, rows: int = 50_000) -> set[tuple[str, str]]:
    """Write a simulated log, and return the names that its queries were made of, with their types.

    A query is one or two of a restaurant's names, sometimes with filler. One click in five goes to a random restaurant.
    """
    restaurants = [fields for _, fields in json.loads(records.read_bytes())]
    with documents.open("w", encoding="utf-8") as file:
        for number, fields in enumerate(restaurants):
            print(json.dumps({"id": number} | {name: fields[name] for name in (*BEIJING_TYPES, "地址")}), file=file)
    rng, used = random.Random(0), set()

    def name_of(fields: dict, name: str) -> str:
        text = rng.choice(fields[name] or [""]) if name == "推荐菜" else (fields[name] or "")
        text = text.split("（")[0].split("(")[0].split("地铁站")[0]  # as people type them
        used.add((text, BEIJING_TYPES[name]))
        return text

    def clicks() -> Iterator[tuple[str, int, int]]:
        for _ in range(rows):
            number = min(int(rng.expovariate(1 / 300)), len(restaurants) - 1)
            names = rng.choice([["名称"], ["推荐菜"], ["地铁", "推荐菜"], ["名称", "推荐菜"], ["地铁", "名称"]])
            query = rng.choice(["", "", " ", "的", "附近"]).join(name_of(restaurants[number], name) for name in names)
            clicked = number if rng.random() < 0.8 else rng.randrange(len(restaurants))
            yield query + rng.choice(["", "", "", "外卖", "哪家好", "怎么样"]), clicked, 1

    with log.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("query", "document id", "clicks"), *clicks()])
    return used
