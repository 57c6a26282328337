"""Fill the database that the environment names with a synthetic project in mid-review, and a small one like it.

    python benchmarks/page_data.py COUNT

It has COUNT entries, as many samples and half as many raw queries; two texts in five are Chinese.
"""

import json
import os
import random
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

from review_data import PASSWORD, TYPES, USERNAMES, WORDS

CHARACTERS = [chr(0x4E00 + 7 * number) for number in range(2_900)]
RARE_WORD, RARE_CHINESE, RARE_TYPE = "quixotic", "麒麟", "landmark"
RARE_TEXTS = 20
GOLD = {"train": 1_000, "dev": 250, "test": 250}
DECISIONS = 10_000
SMALL = 3_000

Row = dict[str, Any]


def texts(count: int, *, words: int, seed: int) -> Iterator[tuple[str, bool]]:
    """Yield distinct texts, each with whether it is one of the few that have the rare words and type."""
    rng = random.Random(seed)
    for number in range(count):
        vocabulary, size, separator = (CHARACTERS, 2 * words, "") if rng.random() < 0.4 else (WORDS, words, " ")
        text = separator.join(vocabulary[int(len(vocabulary) * rng.random() ** 3)] for _ in range(size))
        is_rare = (number + 1) % max(1, count // RARE_TEXTS) == 0
        yield f"{text} {RARE_WORD + RARE_CHINESE if is_rare else ''}{seed}{number}", is_rare


def fill(count: int) -> dict[str, Any]:
    from django.contrib.auth.models import User

    from labeling.api.tokens import issue
    from labeling.common.database import batched, insert_rows, refresh_statistics
    from labeling.corpus.models import DictionaryEntry, Query, text_fields
    from labeling.mining import candidates
    from labeling.mining.models import CandidateOrigin
    from labeling.projects.access import ProjectAccess
    from labeling.projects.members import create_project
    from labeling.projects.models import Role
    from labeling.projects.types import create_types
    from labeling.registry.versions import activate
    from labeling.review import audits
    from labeling.review.groups import SampleGroup
    from labeling.review.models import Decision, Sample
    from weaksup import mining

    rng, project = random.Random(0), create_project(f"{count} entries")
    ids = [entity_type.pk for entity_type in create_types(project, TYPES)]
    [rare_type] = create_types(project, [RARE_TYPE])
    users = [
        User.objects.filter(username=name).first() or User.objects.create_user(name, password=PASSWORD)
        for name in USERNAMES[:4]
    ]
    for user in users:
        project.memberships.create(user=user, role=Role.MANAGER)
    version = project.versions.create(
        number=1,
        recipe="seed",
        settings={"tagger": "transformer", "encoder": "none", "layers": None},
        random_seed=0,
        type_ids=ids,
        trained_on={"gold": GOLD["train"]},
        seconds_per_character=1e-4,
        promoted=True,
        evaluated=False,
    )
    activate(version)
    bulk = project.bulk_approvals.create(user=users[0])

    def rows(size: int, words: int, seed: int) -> Iterator[Row]:
        for text, is_rare in texts(size, words=words, seed=seed):
            first, second = (ids[int(len(ids) * rng.random() ** 2)] for _ in range(2))
            spans = [[0, 4, first], [5, 6, rare_type.pk if is_rare else second]]
            yield text_fields(text) | {"spans": spans, "frequency": int(rng.paretovariate(1))}

    def store(model: Any, items: Iterator[Row], **shared: Any) -> None:
        for batch in batched(items, 20_000):
            with project.locked():
                insert_rows(model, batch, project_id=project.pk, **shared)

    def load(kind: str) -> int:
        return project.loads.create(kind=kind, file_name=kind, state="visible").pk

    def sample(row: Row, origin: str) -> Row:
        (first, second), log_ratio = row["spans"], -rng.expovariate(0.3 if origin == "entry" else 2)
        [state] = rng.choices(["pending", "approved", "superseded"], [80, 15, 5])
        return row | {
            "state": state,
            "bulk_id": bulk.pk if state == "approved" else None,
            "prediction": [second],
            "proposal": row["spans"],
            "rivals": [[[first], log_ratio - 1], [[second], log_ratio - 2]] if origin == "entry" else [],
            "findings": [] if origin == "entry" else [["model", 0.6], ["both", 0.9]],
            "predicted_type": rng.choice([0, *ids]) if origin == "entry" else 0,
            "target_type": first[2],
            "log_ratio": log_ratio,
            "rank": -rng.random(),
        }

    for seed, (split, size) in enumerate(GOLD.items(), 4):
        store(Query, rows(size, 7, seed), split=split, load_id=load(split))
    store(Query, (row | {"spans": []} for row in rows(count // 2, 7, 3)), split="raw", load_id=load("queries"))
    read = count * 3 // 4
    entries = (
        row | {"type_id": row["spans"][1][2], "corrected_with": "1 closest" if number < read else ""}
        for number, row in enumerate(rows(count, 3, 2))
    )
    store(DictionaryEntry, entries, load_id=load("dictionary"))
    for origin, items in (
        ("entry", islice(rows(count, 3, 2), read)),
        ("query", islice(rows(count // 2, 7, 3), count - read)),
    ):
        store(Sample, (sample(row, origin) for row in items), origin=origin, version_id=version.pk)

    pending = project.samples.filter(state="pending", origin="entry").order_by("rank")
    with project.locked():
        for pk, spans in list(pending.values_list("pk", "spans")[: min(DECISIONS, count // 10)]):
            [(action, state)] = rng.choices(
                [("approve", "approved"), ("reject", "rejected"), ("flag", "flagged")], [90, 9, 1]
            )
            fields = {"sample_id": pk, "user": rng.choice(users), "token": "made", "basis": "pending", "seconds": 3}
            decision = project.decisions.create(action=action, state=state, spans=spans, **fields)
            Sample.objects.filter(pk=pk).update(state=state, current_decision=decision)
    mined = texts(min(mining.MAX_CANDIDATES, count // 10), words=2, seed=7)
    with project.locked():
        proposed = [mining.Candidate(text, str(rng.choice(ids)), rng.random(), 2) for text, _ in mined]
        candidates.store(project, proposed, CandidateOrigin.TEXT, "")
    for model in (Sample, Query, DictionaryEntry, Decision):
        refresh_statistics(model)
    return {
        "project": project.pk,
        "user": users[0].pk,
        "token": issue(users[0], "benchmark"),
        "type": ids[0],
        "other_type": ids[1],
        "rare_type": rare_type.pk,
        "audit": audits.start(ProjectAccess(project, users[0], Role.MANAGER), SampleGroup(), size=50).pk,
        "sample": project.samples.latest("pk").pk,
        "entry": DictionaryEntry.objects.latest("pk").pk,
        "query": Query.objects.latest("pk").pk,
        "job": project.jobs.create(kind="load", queue="files", title="Load", state="done").pk,
    }


if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "labeling.settings"
    django.setup()
    from labeling.common.database import migrate_if_needed

    migrate_if_needed()
    print(json.dumps({"small": fill(SMALL), "large": fill(int(sys.argv[1]))}))
