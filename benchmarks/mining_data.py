"""The public data that mining is measured on, read into records, and what is made up from it."""

import csv
import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from weaksup.spans import Entry, Record, Span

# The fields of CrossWOZ's restaurant records that hold names.
BEIJING_TYPES = {"名称": "merchant", "推荐菜": "dish", "地铁": "station"}


def sentences(path: Path) -> list[str]:
    """AutoNER's raw text: a token a line."""
    return [" ".join(block.split()) for block in path.read_text(encoding="utf-8").split("\n\n") if block.strip()]


def tied_or_broken(path: Path) -> list[Record]:
    """AutoNER's `.ck` files: token, I where a span starts and O where it goes on, and type."""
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


def typed_lines(path: Path) -> list[Entry]:
    return [Entry(*reversed(line.split("\t"))) for line in path.read_text(encoding="utf-8").splitlines()]  # type: ignore[arg-type]


def recombined(texts: Sequence[str], size: int) -> list[str]:
    """The texts, and then the first half of one joined to the second half of another."""
    draw, found = random.Random(0), dict.fromkeys(texts[:size])
    while len(found) < size:
        one, other = draw.choice(texts), draw.choice(texts)
        found[one[: len(one) // 2 + 1] + other[len(other) // 2 :]] = None
    return list(found)


def simulated_clicks(records: Path, log: Path, documents: Path, rows: int = 50_000) -> set[tuple[str, str]]:
    """Writes a simulated log. Returns the names that its queries were made of, with their types.

    A query is one or two of a restaurant's names, sometimes with filler. One click in five goes astray.
    """
    restaurants = [fields for _, fields in json.loads(records.read_bytes())]
    with documents.open("w", encoding="utf-8") as file:
        for number, fields in enumerate(restaurants):
            print(json.dumps({"id": number} | {name: fields[name] for name in (*BEIJING_TYPES, "地址")}), file=file)
    draw, used = random.Random(0), set()

    def name_of(fields: dict, name: str) -> str:
        text = draw.choice(fields[name] or [""]) if name == "推荐菜" else (fields[name] or "")
        text = text.split("（")[0].split("(")[0].split("地铁站")[0]  # as people type them
        used.add((text, BEIJING_TYPES[name]))
        return text

    def clicks() -> Iterator[tuple[str, int, int]]:
        for _ in range(rows):
            number = min(int(draw.expovariate(1 / 300)), len(restaurants) - 1)
            names = draw.choice([["名称"], ["推荐菜"], ["地铁", "推荐菜"], ["名称", "推荐菜"], ["地铁", "名称"]])
            query = draw.choice(["", "", " ", "的", "附近"]).join(name_of(restaurants[number], name) for name in names)
            clicked = number if draw.random() < 0.8 else draw.randrange(len(restaurants))
            yield query + draw.choice(["", "", "", "外卖", "哪家好", "怎么样"]), clicked, 1

    with log.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("query", "document id", "clicks"), *clicks()])
    return used
