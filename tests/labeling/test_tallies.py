"""The tallies, and the figures made from them, agree with a count of the rows after every kind of write."""

import math
import threading
from collections import Counter

import pytest
from django.db import connection, transaction
from django.urls import reverse

from labeling.common.tallies import totals
from labeling.corpus import counts, selectors
from labeling.corpus.models import Split
from labeling.dashboard import status
from labeling.datasets import entries
from labeling.datasets.loads import undo_load
from labeling.datasets.types import merge_types
from labeling.projects.members import create_project
from labeling.projects.models import Role
from labeling.projects.types import ProjectTypes
from labeling.proposals.tasks import correct, label
from labeling.review import audits, bulk, samples
from labeling.review.facets import BAR_EDGES, FacetCounts
from labeling.review.groups import SampleGroup
from labeling.review.models import Sample
from labeling.training import data
from labeling.training.counts import approved as approved_counts
from tests import toy
from tests.labeling.review_client import add_sample, decide


def check(project):
    columns, version = ("state", "origin", "predicted_type", "target_type"), project.versions.last()
    assert totals(samples.tallies(project), *columns) == Counter(project.samples.values_list(*columns))
    assert counts.splits(project) == {split: selectors.queries(project, split).count() for split in Split}
    entries = selectors.entries(project)
    for type_id in (None, *ProjectTypes(project).ids.values()):
        assert counts.entries(project, type_id) == (entries.filter(type=type_id) if type_id else entries).count()
    unread = selectors.entries_not_held_out(project).filter(corrected_with="").count()
    assert correct.uncorrected_count(version) == correct.estimate(version, correct.CorrectParams()).entries == unread
    approved = data.approved_samples(project)
    assert approved_counts(project) == (approved.filter(bulk=None).count(), approved.exclude(bulk=None).count())


def test_counts_follow_every_write(seeded, load, weaksup, member):
    project, manager, types = seeded, member(), {row.name: row for row in seeded.live_types}
    first, second = selectors.entries(project)[:2]
    for write in (
        lambda: weaksup("correct", "shop"),
        lambda: load("queries", "cheap noodles\nlate bar\nnear the zoo\n"),
        lambda: load("queries", "late bar\nopen now\n"),
        lambda: weaksup("label", "shop"),
        lambda: decide(manager, project.samples.get(text="late bar")),
        lambda: decide(manager, project.samples.earliest("pk")),
        lambda: bulk.approve_group(project, SampleGroup()),
        lambda: bulk.approve_group(project, SampleGroup(origin="query")),
        lambda: load("dev", toy.jsonl([toy.record(sample.text) for sample in project.samples.order_by("pk")[:2]])),
        lambda: bulk.undo(project.bulk_approvals.last()),
        lambda: load("dictionary", f"{first.text}\t{first.type}\t77\nbrand new\tdish\t1\n"),
        lambda: undo_load(project.loads.first()),
        lambda: entries.save_entry(project, first, text="renamed", type=types["place"], frequency=1),
        lambda: entries.delete_entry(second),
        lambda: merge_types(types["merchant"], types["dish"]),
        lambda: load("dictionary", "only this\tdish\n", "--replace"),
    ):
        write()
        check(project)


def test_rows_of_a_load_under_way_and_of_other_projects_are_not_counted(loaded):
    before = counts.entries(loaded)
    loaded.loads.filter(kind="dictionary").update(state="staging")
    assert (before > 0, counts.entries(loaded), counts.splits(create_project("other"))["train"]) == (True, 0, 0)


@pytest.mark.parametrize("origin", ["entry", "query"])
def test_the_tallies_put_a_ratio_in_the_bar_whose_filter_takes_it(seeded, origin):
    ratios = [None, 1, *(low * factor for low in BAR_EDGES[origin][1:] for factor in (0.999, 1, 1.001))]
    for number, ratio in enumerate(ratios):
        add_sample(seeded, toy.record(f"x{number}"), origin=origin, log_ratio=ratio and math.log(ratio))
    types = ProjectTypes(seeded)
    tallied, found = (FacetCounts(SampleGroup(origin=origin, text=text), types).bars for text in ("", "x"))
    assert tallied == found
    for bar in tallied:
        group = SampleGroup(origin=origin, min_ratio=bar.low)
        assert bar.from_here == FacetCounts(group, types).size == group.samples(types).count()


def test_the_overview_of_a_long_log_probes_for_unlabelled_queries(seeded, load, weaksup, monkeypatch):
    def standing():
        now = status.project_status(seeded)
        return now.has_unlabelled_queries, now.possible["label"]

    load("queries", "".join(f"query {number}\n" for number in range(20)))
    weaksup("label", "shop")
    assert standing() == (False, False)
    monkeypatch.setattr(counts, "SAMPLE_SIZE", 3)
    assert standing() == (None, True)
    load("queries", "one more\n")
    assert (standing(), label.queries_to_label(seeded.versions.get()).count()) == ((True, True), 1)


def test_a_large_audit_gives_the_most_that_it_would_approve(corrected, member, monkeypatch):
    monkeypatch.setattr(audits, "MAX_EXACT_COUNT", 0)
    reviewer, others = member(Role.REVIEWER), corrected.samples.count() - 1
    reviewer.post(reverse("start-audit", args=[corrected.pk]), {"size": 1})
    audit = corrected.audits.get()
    url = reverse("audit", args=[corrected.pk, audit.pk])
    for pk in (*audit.drawn, audit.undrawn[0]):
        decide(reviewer, Sample.objects.get(pk=pk))
    assert f"Approve the others, {others - 1} at most" in reviewer.get(url).text
    add_sample(corrected, toy.record("[late|dish]"))
    assert f"{others - 1} approved in bulk" in reviewer.post(url, follow=True).text


@pytest.mark.django_db(transaction=True)
def test_writers_do_not_wait_for_each_others_counts(project):
    if connection.vendor == "sqlite":
        pytest.skip("SQLite has one writer at a time")
    first, second = (add_sample(project, toy.record(text)) for text in "ab")

    def reject(sample):
        Sample.objects.filter(pk=sample.pk).update(state="rejected")

    other = threading.Thread(target=lambda: (reject(second), connection.close()))
    with transaction.atomic():
        reject(first)
        other.start()
        other.join(20)
        assert not other.is_alive()
    assert totals(samples.tallies(project), "state") == {"rejected": 2}
