"""Loads, edits, merges, decisions and undos in a random order. `make test-all` runs this on PostgreSQL too."""

import random
from collections import Counter
from contextlib import suppress

import pytest
from django.contrib.auth.models import User

from labeling.corpus import counts, editing, selectors
from labeling.corpus.models import GOLD_SPLITS, Split
from labeling.corpus.staging import undoable
from labeling.datasets import entries, exporting
from labeling.datasets.loads import undo_load
from labeling.datasets.types import delete_type, merge_types
from labeling.projects.access import ProjectAccess
from labeling.projects.models import Role
from labeling.projects.types import ProjectTypes, create_types
from labeling.review import bulk, decisions, gold, samples
from labeling.review.groups import SampleGroup
from labeling.review.models import CURRENT
from labeling.training import counts as training_counts
from labeling.training import data
from tests import toy
from tests.labeling.review_client import add_sample
from weaksup.errors import WeaksupError
from weaksup.formats.report import FileReport
from weaksup.spans import Span

NAMES = ["pho", "ramen", "soho", "joes", "udon"]
QUERIES = [f"{name} {when}" for name in NAMES for when in ("now", "today")]
TYPES = ["dish", "Dish", "place", "merchant"]


class Team:
    """Each public method is a step. `kept` has what people last made of an entry or a gold text: None if removed."""

    def __init__(self, project, load, seed):
        self.project, self._load, self.rng, self.kept = project, load, random.Random(seed), {}
        self.user, self.decided = User.objects.create_user("reviewer"), {}
        create_types(project, TYPES)

    @property
    def _access(self):
        return ProjectAccess(self.project, self.user, Role.MANAGER)

    def _any(self, rows):
        if not (rows := list(rows)):
            raise WeaksupError("There is none.")
        return self.rng.choice(rows)

    def _contents(self):
        types = ProjectTypes(self.project)
        rows = selectors.queries(self.project, *Split.values)
        return (
            sorted(selectors.entries(self.project).values_list("text", "type", "frequency")),
            sorted((row.text, row.split, row.frequency, types.canonical(row.spans)) for row in rows),
        )

    def _states(self):
        return sorted(self.project.samples.filter(state__in=CURRENT).values_list("pk", "state", "spans"))

    def _maybe_undo(self, before, read, undo):
        if self.rng.random() < 0.3:
            undo()
            assert read() == before

    def _load_file(self, kind, content, *options):
        before, last = self._contents(), self.project.loads.first()
        self._load(kind, content, *options)
        if (new := self.project.loads.first()) != last:
            self._maybe_undo(before, self._contents, lambda: undo_load(new))

    def load_entries(self):
        rows = (f"{self._any(NAMES)},{self._any(TYPES)},{self.rng.randint(2, 9)}\n" for _ in range(6))
        self._load_file("dictionary", "text,type,frequency\n" + "".join(rows), *self._any([[], ["--replace"]]))

    def load_gold(self):
        texts = self.rng.sample(QUERIES, 2)
        content = toy.jsonl(f"[{text}|{self._any(TYPES)}]" for text in texts)
        self._load_file(self._any(["gold", *GOLD_SPLITS]), content)

    def load_log(self):
        self._load_file(
            "queries", "".join(f"{text}\t{self.rng.randint(1, 9)}\n" for text in self.rng.sample(QUERIES, 6))
        )

    def undo_a_load(self):
        undo_load(self._any(undoable(self.project)))

    def edit_entry(self):
        entry, entity_type = self._any(selectors.entries(self.project)), self._any(self.project.live_types)
        if self.rng.random() < 0.5:
            entries.delete_entry(entry)
            self.kept[entry.text, entry.type_id] = None
        else:
            entries.save_entry(self.project, entry, text=entry.text, type=entity_type, frequency=77)
            self.kept |= {(entry.text, entry.type_id): None} | {(entry.text, entity_type.pk): 77}

    def edit_gold(self):
        row, split = self._any(selectors.queries(self.project, *Split.values)), self._any(GOLD_SPLITS)
        if row.split != Split.RAW and self.rng.random() < 0.4:
            editing.delete_row(row)
            self.kept[row.text] = None
        else:
            editing.label_query(row, spans=[], split=split)
            self.kept[row.text] = split

    def merge(self):
        absorbed, survivor = self._any(self.project.live_types), self._any(self.project.live_types)
        total = sum(selectors.entries(self.project).values_list("frequency", flat=True))
        merge_types(absorbed, survivor)
        assert sum(selectors.entries(self.project).values_list("frequency", flat=True)) == total
        self.kept = {key: value for key, value in self.kept.items() if key[1] not in (absorbed.pk, survivor.pk)}

    def delete_a_type(self):
        delete_type(self._any(self.project.live_types))

    def propose(self):
        taken = self.project.samples.filter(state__in=CURRENT).values("key")
        label = self._any(self.project.live_types).name
        for row in selectors.unlabelled_queries(self.project).exclude(key__in=taken)[:3]:
            add_sample(self.project, toy.record(f"[{row.text}|{label}]"), origin="query")

    def draw_blind(self):
        gold.draw_blind(self.project)

    def decide(self):
        sample, access = self._any(self.project.samples.filter(state__in=CURRENT).order_by("pk")), self._access
        spans = [Span(0, 3, self._any(self.project.live_types).name)]
        made = decisions.DecisionInput(self._any(["approve", "reject", "flag"]), spans, sample.current_decision_id)
        before = self._contents()
        decisions.decide(access, sample.pk, made)
        self.kept.pop(sample.text, None)
        if sample.current_decision_id is None:
            self._maybe_undo(before, self._contents, lambda: decisions.undo(access, sample.pk, made.token))
        self.decided[sample.pk] = self.project.samples.get(pk=sample.pk).current_decision_id

    def approve_in_bulk(self):
        before = self._states()
        if (approval := bulk.approve_group(self.project, SampleGroup(origin="query"), user=self.user)).pk:
            self._maybe_undo(before, self._states, lambda: bulk.undo(approval))

    def _check(self):
        project, (entry_rows, query_rows) = self.project, self._contents()
        assert max(Counter(row[:2] for row in entry_rows).values(), default=1) == 1
        assert max(Counter((row[0], row[1] == "raw") for row in query_rows).values(), default=1) == 1
        assert counts.entries(project) == len(entry_rows)
        assert +Counter(counts.splits(project)) == Counter(row[1] for row in query_rows)
        assert +Counter(samples.state_counts(project)) == Counter(
            samples.current(project).values_list("state", flat=True)
        )
        assert sum(training_counts.approved(project)) == data.approved_samples(project).count()
        now = {row[:2]: row[2] for row in entry_rows} | {row[0]: row[1] for row in query_rows if row[1] != "raw"}
        assert {key: now.get(key) for key in self.kept} == self.kept
        assert dict(project.samples.filter(pk__in=self.decided).values_list("pk", "current_decision")) == self.decided
        for kind in ("samples", "gold"):
            list(exporting.export_chunks(project, kind, "jsonl", FileReport()))


@pytest.mark.parametrize("seed", range(4))
def test_no_row_is_doubled_counts_are_true_peoples_work_stands_and_an_undo_restores(project, load, seed):
    team = Team(project, load, seed)
    steps = [name for name in vars(Team) if not name.startswith("_")]
    for name in team.rng.choices(steps, [1 if name in ("merge", "delete_a_type") else 3 for name in steps], k=70):
        print(name)
        with suppress(WeaksupError):
            getattr(team, name)()
        team._check()
