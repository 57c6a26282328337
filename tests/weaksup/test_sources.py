import json
from dataclasses import replace

import pytest

from tests import toy
from weaksup.dictionary.fusion import Finding, Prediction
from weaksup.errors import WeaksupError
from weaksup.formats import label_studio
from weaksup.formats.readers import GOLD, PROPOSALS, QUERIES
from weaksup.formats.report import FileReport
from weaksup.formats.writers import GOLD_WRITERS
from weaksup.sources import SourceTrust, conflict_share
from weaksup.spans import Entry, Span
from weaksup.tagger_specs import tagger_class
from weaksup.training import auto
from weaksup.training.material import Material
from weaksup.training.recipes import train_seed
from weaksup.training.trainer import Trainer
from weaksup.training.weak_labels import outdo_matches, voted_labels

DEV, RAW = toy.gold()[:40], toy.gold()[40:]
LABELS = ("dish", "merchant", "place")


def good(record):
    return record.spans


def half_wrong(record):
    return (
        tuple(span._replace(label="place" if span.label != "place" else "dish") for span in record.spans[:1])
        + record.spans[1:]
    )


def one_type_wrong(record):
    return tuple(span._replace(label="dish") if span.label == "merchant" else span for span in record.spans)


def only_places(record):
    return tuple(span for span in record.spans if span.label == "place")


def no_places(record):
    return tuple(span for span in record.spans if span.label != "place")


def proposals(records, *sources):
    return {record.text: {source.__name__: source(record) for source in sources} for record in records}


def predictions(model):
    return {one.text: Prediction(tuple(Finding(span, "model", 0.9) for span in model(one)), 0.9) for one in toy.gold()}


@pytest.mark.parametrize(
    "sources", [(good, half_wrong), (half_wrong, one_type_wrong, good), (only_places, no_places, half_wrong)]
)
def test_the_vote_follows_each_source_where_it_has_earned_it(sources):
    trust = SourceTrust(zip(DEV, proposals(DEV, *sources).values(), strict=True))
    assert [trust.vote(one) for one in proposals(RAW, *sources).values()] == [record.spans for record in RAW]


def test_two_equal_sources_outvote_a_third():
    one, other = (Span(0, 4, "dish"),), (Span(0, 9, "merchant"),)
    assert SourceTrust([]).vote({"a": other, "b": one, "c": one}) == one


def test_good_sources_disagree_more_than_a_good_and_a_poor_one():
    trust = SourceTrust((one, {"a": one.spans, "b": one.spans, "poor": half_wrong(one)}) for one in DEV)
    right, wrong = RAW[0].spans, half_wrong(RAW[0])
    assert trust.disagreement({"a": right, "b": wrong}) > 0.9 > trust.disagreement({"a": right, "poor": wrong})
    assert trust.disagreement({"a": right, "b": right}) == 0


def test_a_conflict_is_a_different_span_in_the_same_place():
    dish, place = Span(0, 4, "dish"), Span(5, 9, "place")
    texts = [{"a": (dish, place), "b": (dish,), "c": (Span(5, 7, "place"),)}]
    assert conflict_share("a", texts, others="abc") == 0.5
    assert conflict_share("a", texts, others="ab") == 0
    assert conflict_share("d", texts, others="abc") is None


@pytest.mark.parametrize("judged", [DEV, []])
@pytest.mark.parametrize("source", [half_wrong, one_type_wrong])
def test_a_corrupt_source_teaches_nothing_wrong_whether_or_not_it_labelled_dev(source, judged):
    material = Material([], proposals=proposals(RAW, source), gold_proposals=proposals(judged, source))
    assert set(voted_labels(material, DEV, predictions(good), LABELS)) <= set(RAW)


def test_a_good_source_overrules_a_poor_model():
    material = Material([], proposals=proposals(RAW, good), gold_proposals=proposals(DEV, good))
    assert voted_labels(material, DEV, predictions(half_wrong), LABELS) == RAW


def test_hard_reviewed_queries_do_not_count_against_a_source_that_dev_has_judged():
    hard = [replace(record, text=record.text + " ?") for record in toy.gold()]
    judged = proposals(DEV, good) | {record.text: {"good": half_wrong(record)} for record in hard}
    material = Material(hard, proposals=proposals(RAW, good), gold_proposals=judged)
    assert voted_labels(material, DEV, predictions(no_places), LABELS) == RAW


@pytest.mark.parametrize("dev", [DEV, []])
@pytest.mark.parametrize(("source", "copies", "expected"), [(good, 3, True), (good, 1, False), (only_places, 3, False)])
def test_with_no_gold_a_small_or_narrow_source_does_not_displace_the_dictionary(source, copies, expected, dev):
    entries = [Entry(name, "dish") for name in toy.DISHES] + [Entry(name, "merchant") for name in toy.MERCHANTS]
    material = Material([], entries=entries, raw=["ramen"], gold_proposals=proposals(dev, source))
    voted = [replace(record, spans=source(record)) for record in RAW] * copies
    assert outdo_matches(voted, material, dev) == expected


def test_a_seed_model_with_no_gold_learns_from_the_sources(encoder):
    material, trainer = Material([], proposals=proposals(toy.gold()[20:], good)), Trainer(dev=toy.gold()[:20])
    tagger = tagger_class("transformer").create(material.labels, encoder=encoder)
    train_seed(tagger, material, trainer)
    auto.auto(tagger, material, trainer)
    assert trainer.stages[-1].name == "Learning from the label sources"
    assert trainer.stages[-1].dev_f1 > 0.8


@pytest.mark.parametrize(
    "spans",
    [
        {"spans": [{"text": "Hot  Pot", "label": "dish"}, {"text": "pot", "label": "place"}]},
        {"entities": [{"value": "pot", "entity": "place", "start": None}, {"value": "hot pot", "entity": "dish"}]},
        {"entities": [["hot pot", "dish"], ["pot", "place"]]},
        {"label": {"dish": ["hot pot"], "place": "pot", "merchant": None}},
    ],
)
def test_spans_given_as_text_are_found_as_whole_words(spans, file):
    expected = toy.record("🍜 spot [hot pot|dish] in [pot|place], [hot pot|dish]")
    empty = {"text": "none", next(iter(spans)): []}
    path = file(json.dumps(empty) + "\n" + json.dumps({"text": expected.text, **spans}))
    assert list(PROPOSALS.stream(path)) == [toy.record("none"), expected]


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([{"start": 16, "end": 22, "text": "turkey", "label": "place"}], "turkey wraps in [turkey|place]"),
        ([{"start": 16, "end": 22, "word": "Turkey", "entity_group": "place"}], "turkey wraps in [turkey|place]"),
        ([{"start": 16, "end": 22, "value": "TR", "entity": "place"}], "turkey wraps in [turkey|place]"),
        ([{"start": 6, "end": 9, "text": "wraps", "type": "dish"}], "turkey [wraps|dish] in turkey"),
        ([{"entity": "wraps", "type": "dish"}], "turkey [wraps|dish] in turkey"),
    ],
)
def test_offsets_stand_unless_the_spans_own_text_contradicts_them(spans, expected, file):
    rows = [{"text": "turkey wraps in turkey", "spans": None, "entities": spans}, {"text": "pho", "entities": None}]
    assert list(PROPOSALS.stream(file(json.dumps(rows)))) == [toy.record(expected)]


def test_a_span_that_is_not_in_its_text_is_reported_with_its_line(file):
    path = file('{"text": "spot", "spans": [{"text": "pot", "label": "dish"}]}')
    with pytest.raises(WeaksupError, match="line 1: the span 'pot' is not in the text"):
        list(PROPOSALS.stream(path))


@pytest.mark.parametrize("format", GOLD_WRITERS)
def test_proposals_come_in_every_format_of_gold(format, file):
    chunks = list(GOLD_WRITERS[format].write(toy.gold()))
    path = file(chunks[0][:0].join(chunks))
    assert list(PROPOSALS.stream(path)) == list(GOLD.stream(path))


def test_cluener_is_not_taken_for_spans_as_text(file):
    path = file('{"text": "去北京", "label": {"place": {"北京": [[1, 2]]}}}')
    assert list(PROPOSALS.stream(path)) == [toy.record("去[北京|place]")]


def test_predictions_and_unanswered_examples_are_proposals_and_never_gold(file):
    record = toy.gold()[0]
    prodigy = json.loads(toy.jsonl([record])) | {"_input_hash": 1}
    for content in ("".join(label_studio.write([record], version="my-model")), json.dumps(prodigy)):
        assert list(PROPOSALS.stream(file(content))) == [record]
        with pytest.raises(WeaksupError, match="no rows"):
            list(GOLD.stream(file(content)))


def test_spans_in_raw_queries_are_not_dropped_in_silence(file):
    report = FileReport()
    list(QUERIES.stream(file(toy.jsonl([*toy.gold()[:2], "plain"])), report=report))
    assert report.notes == ["Rows with spans, which raw queries do not keep: 2. Load them as proposals too."]
