import math
import random

import pytest
from django.urls import reverse

from labeling.common import paging
from labeling.corpus import selectors, views
from labeling.datasets.entries import save_entry
from labeling.datasets.loads import undo_load
from labeling.datasets.types import merge_types
from labeling.projects.types import ProjectTypes
from labeling.review import facets
from labeling.review.facets import FacetCounts
from labeling.review.groups import SampleGroup
from tests import toy
from tests.labeling.review_client import add_sample, decide
from weaksup.tokens import fold

WORDS = ["noodle", "bar", "Café", "烧烤", "兄弟", "100%", "a_b", "back\\slash", "🍜", "o'clock"]
SOUGHT = ["烧烤", "烤 兄", "弟", "CAFÉ", "%", "_", "\\", "'", "🍜", "a", "119", "zebra", "back\\slash noodle o'clock"]
TYPES = ["dish", "merchant", "place"]
_draw = random.Random(0)
TEXTS = [f"{' '.join(_draw.sample(WORDS, 3))} {number}" for number in range(120)]


@pytest.fixture(autouse=True)
def _small(monkeypatch):
    monkeypatch.setattr(paging, "PAGE_ROWS", 20)


@pytest.fixture
def entries(project, load):
    load("dictionary", "".join(f"{text}\t{TYPES[number // 55]}\n" for number, text in enumerate(TEXTS)))
    return selectors.entries(project)


@pytest.fixture
def listed(project, member):
    """The texts on all of a list's pages, which must be the same on the way back."""
    client = member()

    def walk(name, **filters):
        def page(**where):
            return client.get(reverse(name, args=[project.pk]), filters | where).context["page"]

        pages = [page()]
        while pages[-1].next:
            pages.append(page(after=pages[-1].next))
        assert [page(before=later.previous).rows for later in pages[1:]] == [earlier.rows for earlier in pages[:-1]]
        return [row.text for some in pages for row in some.rows]

    return walk


def having(sought, texts=TEXTS):
    return [text for text in texts if fold(sought) in fold(text)]


def test_entries_and_raw_queries_are_found_page_by_page(entries, project, load, listed):
    load("queries", "\n".join(TEXTS))
    for sought in SOUGHT:
        assert listed("dictionary", q=sought) == listed("queries", q=sought, split="raw") == having(sought), sought
    place = ProjectTypes(project).ids["place"]
    assert listed("dictionary", type=place) == TEXTS[110:]
    assert listed("dictionary", type=place, q="烧烤") == having("烧烤", TEXTS[110:])


def test_gold_is_listed_in_order_whatever_its_split(project, load, listed):
    load("gold", toy.jsonl([toy.record(text) for text in TEXTS]))
    assert (listed("queries"), listed("queries", q="烧烤")) == (TEXTS, having("烧烤"))


def test_a_search_follows_edits_merges_and_undone_loads(entries, project, load, listed):
    types = {row.name: row for row in project.live_types}
    save_entry(project, entries[20], text="zebra", type=types["place"], frequency=1)
    assert listed("dictionary", q="zebra", type=types["place"].pk) == ["zebra"]
    merge_types(types["merchant"], types["place"])
    assert listed("dictionary", type=types["place"].pk) == ["zebra", *TEXTS[55:]]
    load("dictionary", "".join(f"zebra {number}\tdish\n" for number in range(30)))
    assert len(listed("dictionary", q="zebra")) == 31
    undo_load(project.loads.first())
    assert listed("dictionary", q="zebra") == ["zebra"]


def test_a_search_of_the_dictionary_says_when_it_stopped_counting(entries, project, member, monkeypatch):
    url = reverse("dictionary", args=[project.pk])
    assert f"Entry ({len(having('烧烤'))})" in member().get(url, {"q": "烧烤"}).text
    monkeypatch.setattr(views, "COUNT_LIMIT", 25)
    assert "Entry (25+)" in member().get(url, {"q": "烧烤"}).text
    assert "Entry (120)" in member().get(url).text


@pytest.fixture
def ids(seeded):
    """Of the types, in a project with samples."""
    ids = ProjectTypes(seeded).ids
    for number, text in enumerate(TEXTS):
        name, origin = TYPES[number // 55], "query" if number % 7 == 0 else "entry"
        ratio = None if number % 11 == 0 else math.log(1 - 0.93**number)
        record = toy.record(f"[{text}|{name}]")
        add_sample(
            seeded, record, origin=origin, log_ratio=ratio, predicted_type=ids[TYPES[number % 2]], target_type=ids[name]
        )
    return ids


def test_a_groups_size_is_that_of_its_samples(ids, project, member):
    relabelled = project.samples.get(text=TEXTS[20])
    decide(member(), relabelled, spans=[(0, len(TEXTS[20]), "place")])
    assert FacetCounts(SampleGroup("approved", type=ids["place"]), ProjectTypes(project)).size == 1
    merge_types(*(project.types.get(name=name) for name in ("merchant", "place")))
    types = ProjectTypes(project)
    for group in [
        *(SampleGroup(text=sought) for sought in SOUGHT),
        *(SampleGroup(min_ratio=ratio) for ratio in (1e-9, 0.25, 0.5, 0.99, 0.9998, 1)),
        *(SampleGroup(type=type_id, origin=origin) for type_id in types.ids.values() for origin in ("entry", "query")),
        SampleGroup(predicted_type=ids["dish"], target_type=ids["dish"], text="a", min_ratio=0.7),
        SampleGroup(predicted_type=ids["place"], target_type=ids["place"], text="a"),
    ]:
        assert FacetCounts(group, types).size == group.samples(types).count(), group


def test_the_samples_page_offers_bulk_approval_only_of_a_group_that_it_has_counted(ids, project, member, monkeypatch):
    monkeypatch.setattr(facets, "COUNT_LIMIT", 10)
    url, size = reverse("samples", args=[project.pk]), SampleGroup(text="烧烤").samples(ProjectTypes(project)).count()
    partly, fully = (member().get(url, {"text": "烧烤"} | more).text for more in ({}, {"in_full": 1}))
    assert ("All 10+ in this group" in partly, reverse("bulk", args=[project.pk]) in partly) == (True, False)
    assert (f"Approve {size} in bulk" in fully, "Count them all" in fully) == (True, False)
