"""Fill the database that the environment names with synthetic samples: half entries, half raw queries.

python benchmarks/review_data.py COUNT
"""

import json
import os
import random
import sys
from collections.abc import Iterator
from itertools import product
from typing import Any

TYPES = ("dish", "merchant", "place", "price", "hours", "rating", "cuisine", "amenity")
PASSWORD = "benchmark"
USERNAMES = [f"annotator{number}" for number in range(16)]
GOLD = 1_000
WORDS = ["".join(parts) for parts in product("bdfgklmnprstvz", "aeiou", "bdfgklmnprstvz", "aeiou")]


def labelled_texts(count: int, *, words: int, seed: int) -> Iterator[tuple[str, list[list[int]]]]:
    """Yield distinct texts with two spans, each [start, end, index of its type]. Word frequencies are skewed."""
    rng = random.Random(seed)
    for number in range(count):
        text = " ".join(WORDS[int(len(WORDS) * rng.random() ** 3)] for _ in range(words))
        yield f"{text} {seed}{number}", [[0, 4, rng.randrange(len(TYPES))], [5, 9, rng.randrange(len(TYPES))]]


def fill(count: int) -> None:
    from django.contrib.auth.models import User

    from labeling.common.database import batched, insert_rows, migrate_if_needed, refresh_statistics
    from labeling.corpus.models import DictionaryEntry, Query, text_fields
    from labeling.projects.members import create_project
    from labeling.projects.models import Role
    from labeling.projects.types import create_types
    from labeling.review.models import Sample

    migrate_if_needed()
    project = create_project(f"{count} samples")
    ids = [entity_type.pk for entity_type in create_types(project, TYPES)]
    for name in USERNAMES:
        user = User.objects.filter(username=name).first() or User.objects.create_user(name, password=PASSWORD)
        project.memberships.create(user=user, role=Role.MANAGER)

    def rows(size: int, words: int, seed: int) -> Iterator[dict[str, Any]]:
        for text, spans in labelled_texts(size, words=words, seed=seed):
            yield text_fields(text) | {"spans": [[start, end, ids[index]] for start, end, index in spans]}

    insert_rows(Query, list(rows(GOLD, 7, 1)), project_id=project.pk, split="train")
    for origin, words, seed in (("entry", 2, 2), ("query", 7, 3)):
        for batch in batched(rows(count // 2, words, seed), 20_000):
            with project.locked():
                samples = [_sample(row, origin) for row in batch]
                insert_rows(Sample, samples, project_id=project.pk, origin=origin)
                if origin == "entry":
                    entries = [row | {"type_id": row["spans"][0][2]} for row in batch]
                    insert_rows(DictionaryEntry, entries, project_id=project.pk)
                else:
                    insert_rows(Query, [row | {"spans": []} for row in batch], project_id=project.pk, split="raw")
    for model in (Sample, Query, DictionaryEntry):
        refresh_statistics(model)
    print(json.dumps({"project": project.pk, "users": dict(User.objects.values_list("username", "pk"))}))


def _sample(row: dict[str, Any], origin: str) -> dict[str, Any]:
    first, second = row["spans"]
    log_ratio = -random.expovariate(0.3)
    return row | {
        "prediction": [second],
        "proposal": row["spans"],
        "rivals": [[[first], log_ratio - 1], [[second], log_ratio - 2]] if origin == "entry" else [],
        "findings": [] if origin == "entry" else [["model", 0.6], ["both", 0.9]],
        "predicted_type": second[2],
        "target_type": first[2],
        "log_ratio": log_ratio,
        "rank": -random.random(),
    }


if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "labeling.settings"
    django.setup()
    fill(int(sys.argv[1]))
