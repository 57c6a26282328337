import json
import os
from pathlib import Path

import pytest

from tests import toy
from tests.toy import record, zipped
from weaksup import formats
from weaksup.errors import WeaksupError

OSLO = record("🍜 in [Oslo|city]")
TEXT = OSLO.text
VALUE = {"start": 5, "end": 9, "text": "Oslo", "labels": ["city"]}


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def annotation(value, **fields):
    return {"result": [{"type": "labels", "value": value}, {"type": "choices", "value": {}}], **fields}


@pytest.mark.parametrize(
    "content",
    [
        lines({"text": TEXT, "label": [[5, 9, "city"]]}),
        lines({"data": TEXT, "labels": [[6, 10, "city"]]}),
        lines({"text": TEXT, "entities": [{"id": 1, "start_offset": 6, "end_offset": 10, "label": "city"}]}),
        zipped({"all.jsonl": lines({"text": TEXT, "label": [[6, 10, "city"]]}), "__MACOSX/._all.jsonl": "\0"}),
        zipped(
            {
                "a.jsonl": lines({"text": TEXT, "label": []}),
                "b.jsonl": lines({"text": TEXT, "label": [[6, 10, "city"]]}),
            }
        ),
        json.dumps([{"data": {"query": TEXT}, "annotations": [annotation(VALUE)]}], indent=2),
        json.dumps([{"data": {"text": TEXT}, "annotations": [annotation(VALUE | {"start": 6, "end": 10})]}]),
        json.dumps(
            [
                {"data": {"text": "skipped"}, "annotations": [{"result": [], "was_cancelled": True}]},
                {"data": {"text": TEXT}, "annotations": [], "predictions": [annotation(VALUE)]},
                {"data": {"text": TEXT}, "annotations": [annotation(VALUE, ground_truth=True), {"result": []}]},
            ]
        ),
        json.dumps([{"text": TEXT, "ner": [VALUE], "annotator": 1, "annotation_id": 1}]),
        'annotation_id,annotator,label,text\n1,1,"' + json.dumps([VALUE]).replace('"', '""') + f'",{TEXT}\n',
        lines(
            {"text": "no", "spans": [], "answer": "ignore"},
            {"text": TEXT, "spans": [{"start": 5, "end": 9, "label": "city"}], "answer": "accept"},
        ),
        json.dumps([[TEXT, {"entities": [[5, 9, "city"]]}]]),
        lines([TEXT, {"entities": [[5, 9, "city"]]}]),
        lines({"text": TEXT, "ents": [{"start": 5, "end": 9, "label": "city"}]}),
        lines({"tokens": ["🍜", "in", "Oslo"], "ner_tags": ["O", "O", "B-city"]}),
        lines({"text": TEXT, "label": {"city": {"Oslo": [[5, 8]]}}}),
        zipped({"a/1.txt": TEXT, "a/1.ann": "T1\tcity 5 9\tOslo\nA1\tCapital T1\n", "a/annotation.conf": "[entities]"}),
    ],
)
def test_each_tools_file_is_recognised_and_gives_the_same_span(file, content):
    assert formats.read_gold(file(content)) == [OSLO]


def test_a_doccano_span_that_fits_in_both_ways_needs_a_word_from_the_person(file):
    path = file(lines({"text": "🔥海底捞火锅好吃", "label": [[2, 5, "shop"]]}))
    with pytest.raises(WeaksupError, match="line 1: the span is '底捞火' in code points but '海底捞'"):
        formats.read_gold(path)
    assert formats.read_gold(path, offsets="utf-16") == [record("🔥[海底捞|shop]火锅好吃")]


def test_a_doccano_export_that_is_mostly_unlabelled_is_not_taken_for_texts_with_no_entity(file):
    path = file(lines({"text": TEXT, "label": [[5, 9, "city"]]}, *({"text": f"q{n}", "label": []} for n in range(30))))
    with pytest.raises(WeaksupError, match="most texts have no span"):
        formats.read_gold(path)
    assert (formats.read_gold(path, empty="skip"), len(formats.read_gold(path, empty="keep"))) == ([OSLO], 31)


def test_label_studio_spans_of_another_control_are_not_dropped(file):
    result = {"id": "a", "type": "taxonomy", "value": {"start": 5, "end": 9, "taxonomy": [["city"]]}}
    with pytest.raises(WeaksupError, match="not 'taxonomy'"):
        formats.read_gold(file(json.dumps([{"data": {"text": TEXT}, "annotations": [{"result": [result]}]}])))


def test_a_split_is_known_by_its_usual_names(file):
    rows = ({"text": "a", "spans": [], "split": name} for name in ("validation", "Test"))
    assert [item.split for item in formats.read_gold(file(lines(*rows)))] == ["dev", "test"]


def test_integer_tags_need_their_names(file):
    path = file(lines({"tokens": ["🍜", "in", "Oslo"], "ner_tags": [0, 0, 1]}))
    with pytest.raises(WeaksupError, match="--tags"):
        formats.read_gold(path)
    assert formats.read_gold(path, tags=["O", "B-city"]) == [OSLO]


def test_brat_counts_both_characters_of_a_windows_line_end(file):
    file("Hi\r\nOslo", "a.txt")
    assert formats.read_gold(file("T1\tcity 4 8\tOslo\r\n", "a.ann")) == [record("Hi\r\n[Oslo|city]")]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([{"data": {"text": TEXT}, "annotations": [annotation(VALUE | {"start": 2, "end": 6})]}]),
        lines({"text": TEXT, "label": {"city": {"Oslo": [[5, 6]]}}}),
        zipped({"1.txt": TEXT, "1.ann": "T1\tcity 2 6\tOslo\n"}),
    ],
)
def test_offsets_that_miss_the_text_that_they_name_are_refused(file, content):
    with pytest.raises(WeaksupError, match="'Oslo'"):
        formats.read_gold(file(content))


def test_one_project_as_doccano_and_label_studio_really_export_it_reads_alike():
    folder = Path(os.environ.get("WEAKSUP_TEST_DATA", "")) / "files/peers"
    if not folder.is_dir():
        pytest.skip("WEAKSUP_TEST_DATA names no folder with files/peers/")
    readings = [formats.read_gold(path) for path in folder.iterdir() if path.suffix != ".conll"]
    assert [len(records) for records in readings] == [8] * 5
    assert all(records == readings[0] for records in readings)


def test_a_text_that_nobody_labelled_does_not_become_gold_with_no_entities(file):
    brat = file(toy.zipped({"a.txt": "in Oslo", "a.ann": "T1\tcity 3 7\tOslo\n", "b.txt": "to Rome", "b.ann": ""}))
    assert [len(formats.read_gold(brat, empty=empty)) for empty in (None, "keep")] == [1, 2]
    rows = [{"_view_id": "classification", "label": "TRAVEL"}, {"label": "TRAVEL"}, {"_view_id": "ner_manual"}]
    prodigy = "".join(
        json.dumps({"text": f"text {at}", "answer": "accept"} | row) + "\n" for at, row in enumerate(rows)
    )
    assert [record.text for record in formats.read_gold(file(prodigy))] == ["text 2"]
    spacy = pytest.importorskip("spacy")
    doc = spacy.blank("en")("Oslo to Rome")
    doc.set_ents([doc.char_span(0, 4, "city")], default="missing")
    with pytest.raises(WeaksupError, match="marked as missing"):
        formats.read_gold(file(spacy.tokens.DocBin(docs=[doc]).to_bytes()))
