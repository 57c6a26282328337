"""Searching by signatures finds what reading every row would. Segments are tiny here, so that most rows are signed."""

import math
import random

import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from labeling import paging
from labeling.corpus import finding, reading, search, signatures
from labeling.corpus.models import DictionaryEntry, Slice
from labeling.corpus.views import lists
from labeling.pipeline import dictionary, loading
from labeling.pipeline.types import merge_types
from labeling.projects.types import Types
from labeling.review import census
from labeling.review.census import Census
from labeling.review.finding import SAMPLES
from labeling.review.groups import Group
from tests import toy
from tests.labeling.desk import add_sample, decide
from weaksup.tokens import fold

WORDS = ["noodle", "bar", "Café", "烧烤", "兄弟", "100%", "a_b", "back\\slash", "🍜", "o'clock"]
SOUGHT = ["烧烤", "烤 兄", "弟", "CAFÉ", "%", "_", "\\", "'", "🍜", "a", "119", "zebra", "back\\slash noodle o'clock"]
TYPES = ["dish", "merchant", "place"]
_draw = random.Random(0)
TEXTS = [f"{' '.join(_draw.sample(WORDS, 3))} {number}" for number in range(120)]


@pytest.fixture(autouse=True)
def _small(monkeypatch):
    monkeypatch.setattr(search, "SEGMENT", 8)
    monkeypatch.setattr(search, "IDS_A_QUERY", 3)
    monkeypatch.setattr(paging, "PAGE_ROWS", 20)
    monkeypatch.setattr(census, "FEW", 0)
    # PostgreSQL's ids go on from test to test, and the empty segments before them need no signing.
    monkeypatch.setattr(search.Index, "_sign", _unless_empty(search.Index._sign))


def _unless_empty(sign):
    def quick(index, first):
        is_empty = not index.model.objects.filter(pk__lt=first + 8).exists()
        return {search.VACANT: b"\xff"} if is_empty else sign(index, first)

    return quick


@pytest.fixture
def entries(project, load):
    load("dictionary", "".join(f"{text}\t{TYPES[number // 55]}\n" for number, text in enumerate(TEXTS)))
    assert Slice.objects.exclude(slot=search.VACANT).exists()
    return reading.entries(project)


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


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=9), min_size=1, max_size=9), st.data())
def test_a_text_has_the_slots_of_each_of_its_parts(texts, data):
    at = data.draw(st.integers(0, len(texts) - 1))
    own = {slot for slot, bits in signatures.sliced(texts) if int.from_bytes(bits, "little") >> at & 1}
    assert set(signatures.slots_of(texts[at][data.draw(st.slices(9)).start :][:5])) <= own


def test_signatures_stay_as_databases_have_stored_them():
    assert signatures.slots_of("a烤b") == [531, 815, 841, 691, 894, 387, 674, 358, 430, 755, 243]


def test_entries_and_raw_queries_are_found_page_by_page(entries, project, load, listed):
    load("queries", "\n".join(TEXTS))
    for sought in SOUGHT:
        assert listed("dictionary", q=sought) == listed("queries", q=sought, split="raw") == having(sought), sought
    place = Types(project).ids["place"]
    assert listed("dictionary", type=place) == TEXTS[110:]
    assert listed("dictionary", type=place, q="烧烤") == having("烧烤", TEXTS[110:])


def test_gold_is_listed_in_order_whatever_its_split(project, load, listed):
    load("gold", toy.jsonl([toy.record(text) for text in TEXTS]))
    assert (listed("queries"), listed("queries", q="烧烤")) == (TEXTS, having("烧烤"))


def test_a_search_without_a_match_reads_only_the_rows_that_are_not_signed(entries, project):
    parts = finding.entries(Types(project), "zebra", None)._parts(None, backwards=False)
    assert sum(entries.filter(part).count() for part in parts) <= 2 * search.SEGMENT


def test_a_search_follows_edits_merges_and_undone_loads(entries, project, load, listed):
    types = {row.name: row for row in project.live_types}
    dictionary.save_entry(project, entries[20], text="zebra", type=types["place"], frequency=1)
    assert listed("dictionary", q="zebra", type=types["place"].pk) == ["zebra"]
    merge_types(types["merchant"], types["place"])
    assert listed("dictionary", type=types["place"].pk) == ["zebra", *TEXTS[55:]]
    load("dictionary", "".join(f"zebra {number}\tdish\n" for number in range(30)))
    assert len(listed("dictionary", q="zebra")) == 31
    loading.undo_load(project.loads.first())
    assert listed("dictionary", q="zebra") == ["zebra"]


def test_a_row_that_is_committed_after_its_segment_was_signed_is_found(entries, listed):
    late = entries[20]
    DictionaryEntry.objects.filter(pk=late.pk).delete()
    Slice.objects.all().delete()
    finding.ENTRIES.catch_up()
    late.save()
    assert listed("dictionary", q=late.text) == having(late.text)


def test_a_search_of_the_dictionary_says_when_it_stopped_counting(entries, project, member, monkeypatch):
    url = reverse("dictionary", args=[project.pk])
    assert f"Entry ({len(having('烧烤'))})" in member().get(url, {"q": "烧烤"}).text
    monkeypatch.setattr(lists, "COUNTED", 25)
    assert "Entry (25+)" in member().get(url, {"q": "烧烤"}).text
    assert "Entry (120)" in member().get(url).text


@pytest.fixture
def ids(seeded):
    """Of the types, in a project with signed samples."""
    ids = Types(seeded).ids
    for number, text in enumerate(TEXTS):
        name, origin = TYPES[number // 55], "query" if number % 7 == 0 else "entry"
        ratio = None if number % 11 == 0 else math.log(1 - 0.93**number)
        record = toy.record(f"[{text}|{name}]")
        add_sample(seeded, record, origin=origin, log_ratio=ratio, said=ids[TYPES[number % 2]], wanted=ids[name])
    SAMPLES.catch_up()
    return ids


def test_a_groups_size_is_that_of_its_samples(ids, project, member):
    relabelled = project.samples.get(text=TEXTS[20])
    decide(member(), relabelled, spans=[(0, len(TEXTS[20]), "place")])
    assert Census(Group("approved", type=ids["place"]), Types(project)).size == 1
    merge_types(*(project.types.get(name=name) for name in ("merchant", "place")))
    types = Types(project)
    for group in [
        *(Group(text=sought) for sought in SOUGHT),
        *(Group(min_ratio=ratio) for ratio in (1e-9, 0.25, 0.5, 0.99, 0.9998, 1)),
        *(Group(type=type_id, origin=origin) for type_id in types.ids.values() for origin in ("entry", "query")),
        Group(said=ids["dish"], wanted=ids["dish"], text="a", min_ratio=0.7),
        Group(said=ids["place"], wanted=ids["place"], text="a"),
    ]:
        assert Census(group, types).size == group.samples(types).count(), group


def test_the_grid_offers_bulk_approval_only_of_a_group_that_it_has_counted(ids, project, member, monkeypatch):
    monkeypatch.setattr(census, "COUNTED", 10)
    url, size = reverse("samples", args=[project.pk]), Group(text="烧烤").samples(Types(project)).count()
    partly, fully = (member().get(url, {"text": "烧烤"} | more).text for more in ({}, {"in_full": 1}))
    assert ("All 10+ in this group" in partly, reverse("bulk", args=[project.pk]) in partly) == (True, False)
    assert (f"Approve {size} in bulk" in fully, "Count them all" in fully) == (True, False)
