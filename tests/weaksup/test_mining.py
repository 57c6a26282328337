import itertools
import json
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests import toy
from weaksup.errors import WeaksupError
from weaksup.formats.clicks import Click, read_clicks, read_documents
from weaksup.mining import features
from weaksup.mining.clicks import best_segments, click_phrases, likely_types
from weaksup.mining.sequences import MAX_LENGTH, NONE, Sequences
from weaksup.mining.structured import structured_query
from weaksup.mining.text import mine
from weaksup.spans import Entry
from weaksup.tokens import fold
from weaksup.training import cold_start


def counted(texts):
    found = Sequences(Counter(texts))
    return {fold(found.usages(number)[0].phrase): found.counts[number] for number in range(len(found))}


@given(st.lists(st.lists(st.sampled_from(["a", "b", "C", "c", ","]), max_size=12).map(" ".join), unique=True))
def test_sequences_are_counted_as_by_enumeration(texts):
    def sequences(text):
        for words in (part.split() for part in text.lower().split(",")):
            for first, stop in itertools.combinations(range(len(words) + 1), 2):
                if stop - first <= MAX_LENGTH:
                    yield " ".join(words[first:stop])

    counts = Counter(one for text in texts for one in sequences(text))
    spread = Counter(one for text in texts for one in set(sequences(text)))
    assert counted(texts) == {one: count for one, count in counts.items() if spread[one] > 1}


def test_a_phrase_may_hold_a_joining_mark_but_no_stop_and_no_space_between_chinese_words():
    found = Sequences(Counter(["at Joe's! 火锅 烧烤", "AT JOE'S! 火锅 烧烤吧"]))
    names = {fold(found.usages(number)[0].phrase) for number in np.flatnonzero(found.could_be_names)}
    assert names == {"at", "joe", "at joe", "joe's", "at joe's", "火锅", "烧烤"}
    assert (found.ids_of(["ｊｏｅ's", "joe's pizza", "火锅烧烤", ""]) != NONE).tolist() == [
        True,
        False,
        False,
        False,
    ]


@given(st.lists(st.text("ab 火锅,'", max_size=60), max_size=8))
def test_every_usage_shows_its_phrase_inside_a_piece_of_a_text(texts):
    found = Sequences(Counter(texts))
    for number in range(len(found)):
        for usage in found.usages(number):
            assert found.ids_of([usage.phrase]) == [number]
            assert any(usage.text in text for text in texts)


def test_compactness_agrees_with_scipy():
    found = Sequences(Counter(["x y a", "x y b", "x y c", "x a", "b y", "c y", "a b c"]))
    [pair], total = found.ids_of(["x y"]), len(found.words.ids)
    pmi, _, chi_square, ratio = (column[pair] for column in features.compactness(found))
    table = [[3, 1], [2, total - 6]]
    assert pmi == pytest.approx(np.log(3 * total / (4 * 5)))
    assert np.expm1(chi_square) == pytest.approx(stats.chi2_contingency(table, False).statistic)
    assert np.sinh(ratio) == pytest.approx(stats.chi2_contingency(table, False, "log-likelihood").statistic)


def test_a_known_names_features_do_not_give_it_away():
    texts, entries, _ = toy.reviews()
    found, names = Sequences(texts), [entry.text for entry in entries]
    numbers = found.ids_of(names)
    rows = [
        features.feature_matrix(found, names[skipped:], np.isin(np.arange(len(found)), numbers[skipped:]))[numbers[0]]
        for skipped in (0, 1)
    ]
    assert rows[0] == pytest.approx(rows[1], abs=0.05)


@pytest.mark.parametrize("with_model", [False, True])
def test_hidden_names_come_first_with_their_types(encoder, tagger, monkeypatch, with_model):
    monkeypatch.setattr(cold_start, "STEPS", 60)
    texts, entries, hidden = toy.reviews()
    barred, *sought = hidden
    found = mine(texts, entries, encoder=encoder, barred=[barred.text.upper()], model=tagger if with_model else None)
    best = {(candidate.text, candidate.type) for candidate in found[: len(sought) + 3]}
    assert len(best & {(entry.text, entry.type) for entry in sought}) >= 0.8 * len(sought)
    assert {candidate.text for candidate in found}.isdisjoint(entry.text for entry in [barred, *entries])
    assert [candidate.score for candidate in found] == sorted((one.score for one in found), reverse=True)


def test_with_a_dictionary_that_never_occurs_statistics_alone_rank(encoder):
    draw, entries = random.Random(0), [Entry("nowhere", "dish")]
    pieces = [*"abcdefgh", *"abcdefgh", "pad thai", "dim sum"]
    texts = Counter(" ".join(draw.choices(pieces, k=4)) for _ in range(300))
    assert {one.text for one in mine(texts, entries, encoder=encoder, limit=2)} == {"pad thai", "dim sum"}
    assert mine({"all different": 1, "!": 2}, entries, encoder=encoder) == mine({}, entries, encoder=encoder) == []


stretches = st.tuples(st.integers(0, 6), st.integers(1, 4)).map(lambda pair: (pair[0], sum(pair)))


@given(st.dictionaries(stretches, st.floats(0.01, 10), max_size=12), st.integers(1, 4))
def test_the_integer_program_is_solved_as_by_enumeration(values, most):
    def is_feasible(chosen):
        return len(chosen) <= most and all(one[1] <= other[0] for one, other in itertools.pairwise(chosen))

    every = (chosen for size in range(most + 1) for chosen in itertools.combinations(sorted(values), size))
    found = best_segments(values, most)
    assert is_feasible(found)
    assert sum(map(values.get, found)) == pytest.approx(
        max(sum(map(values.get, one)) for one in filter(is_feasible, every))
    )


DUCK = {"name": ("全聚德烤鸭店",), "dishes": ("烤鸭", "鸭汤"), "area": ("前门",)}
GRILL = {"name": ("前门烧烤",), "dishes": ("羊肉串",), "area": ("五道口",)}


def test_a_query_is_cut_into_what_its_clicks_explain_and_typed_by_field():
    log = [
        Click("前门的烤鸭", DUCK, 9),
        Click("前门的烤鸭", GRILL, 1),
        Click("前门烧烤", GRILL, 5),
        Click("鸭汤", DUCK, 0),
    ]
    phrases = {phrase.text: phrase for phrase in click_phrases(log)}
    assert phrases.keys() == {"前门", "烤鸭", "前门烧烤"}
    assert phrases["前门"].fields == pytest.approx({"area": 0.9, "name": 0.1})
    assert (phrases["前门"].clicks, phrases["烤鸭"].clicks) == pytest.approx((10, 9))
    types = {"name": "merchant", "dishes": "dish"}
    assert [phrases[text].as_candidate(types).type for text in ("烤鸭", "前门烧烤")] == ["dish", "merchant"]
    assert phrases["烤鸭"].as_candidate({"area": "place"}) is None
    assert likely_types([phrases["烤鸭"]] * 3, {"烤鸭": ["dish"]}) == {"dishes": "dish"}


def test_a_document_is_weighted_by_its_click_rate_where_impressions_are_given():
    [phrase] = click_phrases([Click("前门", DUCK, 10, 1_000), Click("前门", GRILL, 9, 100)])
    assert phrase.fields == pytest.approx({"area": 0.1, "name": 0.9})
    [phrase] = click_phrases([Click("前门", DUCK, 9, 1_000), Click("前门", GRILL, 1)])
    assert phrase.fields == pytest.approx({"area": 0.9, "name": 0.1})


@pytest.mark.parametrize(
    "content",
    [
        "query,clicks,name,dishes,price\nsoho ramen,1200,Joe's,ramen|tacos,12\n",
        "Export\n\nSearch_Term\tClick Count\tname\tdishes\r\nsoho ramen\t1,200\tJoe's\tramen | tacos\r\n".encode(
            "utf-16"
        ),
        json.dumps(
            {
                "query": "soho ramen",
                "clicks": 1200,
                "document": {"id": 7, "name": "Joe's", "dishes": ["ramen", "tacos"]},
            }
        ),
    ],
)
def test_a_click_log_reads_the_same_however_it_is_saved(file, content):
    assert list(read_clicks(file(content))) == [
        Click("soho ramen", {"name": ("Joe's",), "dishes": ("ramen", "tacos")}, 1200)
    ]


def test_documents_may_have_a_file_of_their_own(file):
    documents = read_documents(file('{"id": 7, "name": "Joe\'s"}', "documents"))
    assert list(read_clicks(file("query,doc_id,relevance\njoes,7,2.33\n"), documents)) == [
        Click("joes", {"name": ("Joe's",)}, 2.33)
    ]
    with pytest.raises(WeaksupError, match="line 2: no column is the query"):
        list(read_clicks(file("what,clicks\njoes,1\n")))


def test_a_span_searches_its_types_fields_and_the_rest_anywhere():
    record = toy.record("cheap [ramen|dish] near [soho|place] now")
    assert structured_query(record.text, record.spans, {"menu": "dish", "tags": "dish", "name": "merchant"}) == {
        "clauses": [{"text": "ramen", "label": "dish", "fields": ["menu", "tags"]}],
        "rest": "cheap near soho now",
    }


@pytest.mark.parametrize(
    ("heading", "cells", "clicks"),
    [
        ("relevance", "0.125 2.333 2,5", [0.125, 2.333, 2.5]),
        ("num_clicks", "1.200 - N/A 2k", [1200, 0, 0, 2000]),
        ("clicked", "yes No", [1, 0]),
    ],
)
def test_clicks_are_read_as_their_column_means_them(file, heading, cells, clicks):
    rows = "".join(f"a\t{cell}\tb\n" for cell in cells.split())
    assert [click.clicks for click in read_clicks(file(f"query\t{heading}\tname\n{rows}"))] == clicks


def test_nested_fields_and_a_documents_several_rows_are_all_kept(file):
    documents = read_documents(file("item,tag\n7,red\n7,suede\n1,blue\n", "documents"))
    row = {"id": 1, "query": "a", "item": 7, "clicks": 0.00001, "brand": {"name": "b"}, "kind": {"name": "c"}}
    fields = {"brand.name": ("b",), "kind.name": ("c",), "tag": ("red", "suede")}
    assert list(read_clicks(file(json.dumps(row)), documents)) == [Click("a", fields, 0.00001)]
