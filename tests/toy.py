"""A toy corpus and a tiny encoder that learns it in a second."""

import io
import itertools
import json
import random
import re
import string
import zipfile
from collections import Counter

from weaksup.formats.jsonl import write_records
from weaksup.spans import Entry, Record, Span

DISHES = ["ramen", "tacos", "pizza", "sushi", "curry", "烧烤", "火锅"]
MERCHANTS = ["joes", "lunas", "marios", "rosas", "兄弟"]
PLACES = ["soho", "harlem", "midtown", "北京"]
FRAMES = ["[{d}|dish] near [{p}|place]", "[{m}|merchant] in [{p}|place]", "best [{d}|dish] at [{m}|merchant]"]
# The gold calls these dishes and places, so a seed model misreads every one of them as a merchant's name.
MISREAD = [f"{dish} {place}" for dish in DISHES for place in PLACES]


def record(marked, frequency=1):
    """From markup such as "[ramen|dish] near [soho|place]"."""
    text, spans = "", []
    for plain, covered, label in re.findall(r"([^\[]*)(?:\[([^|]*)\|([^\]]*)\])?", marked):
        text += plain + covered
        if covered:
            spans.append(Span(len(text) - len(covered), len(text), label))
    return Record(text, tuple(spans), frequency)


def gold():
    marked = {
        frame.format(d=d, m=m, p=p) for frame in FRAMES for d, m, p in itertools.product(DISHES, MERCHANTS, PLACES)
    }
    return [record(line) for line in random.Random(0).sample(sorted(marked), len(marked))]


def jsonl(records):
    return "".join(write_records(record(item) if isinstance(item, str) else item for item in records))


def dictionary_tsv():
    rows = [(text, "merchant") for text in MISREAD + MERCHANTS] + [(text, "dish") for text in DISHES]
    return "text\ttype\n" + "".join(f"{text}\t{label}\n" for text, label in rows)


def parse_lines(output):
    return [json.loads(line) for line in output.split("\n") if line]


def build_encoder(folder):
    import torch
    import transformers

    words = {word for item in gold() for word in re.findall(r"[a-z]+|\S", item.text)}
    characters = string.ascii_lowercase + string.digits
    pieces = sorted(words | set(characters) | {f"##{character}" for character in characters})
    vocabulary = {piece: index for index, piece in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces])}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=48,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=48,
        max_position_embeddings=64,
    )
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def reviews():
    """Texts with their counts, the entries that a dictionary has, and the ones that it lacks."""
    draw = random.Random(0)
    names = ["".join(draw.choices(string.ascii_lowercase, k=3)) for _ in range(100)]
    entries = [Entry(f"{names[at]} {names[at + 50]}", ("dish", "merchant")[at % 2]) for at in range(50)]
    frames = {"dish": ["best {} near {}", "a {} near {}"], "merchant": ["at {} in {}", "we met at {} in {} today"]}
    texts = (draw.choice(frames[entry.type]).format(entry.text, draw.choice(PLACES)) for entry in entries * 8)
    return Counter(texts), entries[:38], entries[38:]


def large_dictionary(size):
    rows = (f"{DISHES[at % 7]} {at} {PLACES[at % 4]}\t{('merchant', 'dish')[at % 2]}\n" for at in range(size))
    return "text\ttype\n" + "".join(rows)
