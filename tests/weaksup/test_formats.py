from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.toy import record
from weaksup import formats
from weaksup.errors import WeaksupError
from weaksup.formats import conll, jsonl, table
from weaksup.spans import Entry, Record, Span, checked_spans

ENTRIES = [Entry("兄弟烧烤", "merchant", 1200), Entry("NA", "brand", 3), Entry("007", "brand", 7)]
CLEAN = "text,type,frequency\n兄弟烧烤,merchant,1200\nNA,brand,3\n007,brand,7\n"

texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1).filter(str.strip)


@st.composite
def records(draw):
    text = draw(texts)
    edges = sorted(draw(st.sets(st.integers(0, len(text)), max_size=6)))
    spans = [Span(a, b, draw(st.sampled_from(["dish", "a b"]))) for a, b in pairwise(edges)]
    return Record(text, checked_spans(text, [span for span in spans if text[span.start : span.end].strip()]))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("gb18030"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("text,type,frequency", "Name,Label,Count"),
        CLEAN.replace("1200", '"1,200"'),
        CLEAN.replace("1200", "1.2E+03"),
        CLEAN.replace("1200", "１２００"),
        CLEAN.replace("\nNA", "\n,,\n\nNA"),
        CLEAN.replace("\nNA", "\ntext,type,frequency\nNA"),
        CLEAN.partition("\n")[2],
        "Our dictionary,,\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_a_dictionary_as_people_save_it_reads_as_the_clean_one(file, content):
    assert formats.read_entries(file(content, "entries.csv")) == ENTRIES


def test_further_columns_become_attributes(file):
    assert formats.read_entries(file("city,type,text\nOslo,dish,ramen\n")) == [
        Entry("ramen", "dish", 1, {"city": "Oslo"})
    ]


def test_bare_quotes_in_tsv_are_text(file):
    entries = formats.read_entries(file('text\ttype\n12" pizza\tdish\n"joe\tmerchant\n"a ""b"""\tdish\n'))
    assert [entry.text for entry in entries] == ['12" pizza', '"joe', 'a "b"']


def test_a_plain_list_takes_one_type_and_keeps_its_commas(file):
    entries = formats.read_entries(file("salt, pepper\t4\nramen\t2\n", "list.txt"), type="dish")
    assert entries == [Entry("salt, pepper", "dish", 4), Entry("ramen", "dish", 2)]


def test_raw_queries_keep_commas_and_take_a_count(file):
    assert formats.read_queries(file("tacos, cheap\n\nramen\t12\n", "log.txt")) == [
        Record("tacos, cheap"),
        Record("ramen", frequency=12),
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("hot B-dish\npot I-dish\nnow O", "[hot pot|dish] now"),
        ("hot I-dish\npot I-dish\nnow O\n\n\n\n", "[hot pot|dish] now"),
        ("B-dish\thot\nL-dish\tpot\nU-dish\tramen\n", "[hot pot|dish] [ramen|dish]"),
        ("-DOCSTART- -X- O\n# -X- _ O\nramen -X- _ B-dish\n", "# [ramen|dish]"),
        ("去 O\n北 B-city\n京 E-city\n  O\nk B-shop\nt M-shop\nv E-shop\n", "去[北京|city] [ktv|shop]"),
        ("京\tS-city\n \tO\n京\tS-city\n", "[京|city] [京|city]"),
    ],
)
def test_conll_in_its_usual_shapes(file, content, expected):
    assert formats.read_gold(file(content)) == [record(expected)]


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        ("gold", '{"text": "a", "spans": []}\n\n{"text": "b",\n', "line 3: not one JSON object"),
        ("gold", '{"text": "a", "label": [[0, 1, "x"]]}', 'line 1: "spans" is missing'),
        ("gold", '{"text": "a", "spans": [[0, 1, "x"]]}', "line 1: a span must look like"),
        ("gold", '{"text": "a", "spans": [{"start": 0, "end": 2, "label": "x"}]}', "line 1: the span .* does not fit"),
        ("gold", '{"text": "a\\u0000", "spans": []}', "line 1: the text holds U\\+0000"),
        ("gold", '{"text": "\\ud83c", "spans": []}', "line 1: the text holds U\\+D83C"),
        ("gold", "ramen B-dish\nnear\n", "line 2: expected a token and its tag"),
        ("gold", "ramen near soho\n", "line 1: 'soho' is not a tag"),
        ("gold", "\n\n", "holds no rows"),
        ("entries", "text,type\nramen,dish\ntacos\n", "line 3: 'tacos' has no type"),
        ("entries", "text,type\nsalt, pepper,dish\n", "line 2: the row has 3 cells"),
        ("entries", 'text,type\n"ramen,dish\ntacos,dish\n', "line 2: a quoted cell is not closed"),
        ("entries", "text,type,count\nramen,dish,many\n", "line 2: the frequency must be a whole number"),
        ("entries", "Shop,Sort\n" + "ramen,dish\n" * 11, "line 1: cannot tell whether"),
        ("entries", "ramen\t12\ntacos\t5\n", "line 1: the second column holds numbers"),
        ("entries", '{"text": "a", "type": "b", "price": NaN}', "line 1: an attribute holds NaN"),
        ("entries", b"PK\x03\x04" + bytes(range(256)) * 4, "not a text file"),
        ("queries", "x" * 20_001, "line 1: the text has 20,001 characters"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(file, read, content, message):
    with pytest.raises(WeaksupError, match=rf"faulty\b.*{message}"):
        getattr(formats, f"read_{read}")(file(content, "faulty"))


def test_a_file_past_the_limit_is_refused_unread(file, monkeypatch):
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 3)
    with pytest.raises(WeaksupError, match="is larger than"):
        formats.read_queries(file("ramen"))


@given(st.lists(records(), min_size=1, max_size=3))
def test_jsonl_gives_back_the_same_records(written):
    assert list(jsonl.read_gold("".join(jsonl.write_records(written)))) == written


@given(records())
def test_conll_keeps_every_span(written):
    def mentions(item):
        return [("".join(item.text[start:end].split()), label) for start, end, label in item.spans]

    [read] = conll.read("".join(conll.write([written])))
    assert mentions(read) == mentions(written)


@given(st.lists(texts.map(str.strip) | st.sampled_from(["=1+1", "'=1", "-", "@a", 'a"b']), min_size=1, max_size=4))
def test_csv_gives_back_the_same_entries(names):
    written = [Entry(name, "dish", 2, {"note": name}) for name in names]
    content = "".join(table.write_entries(written, delimiter=",")).removeprefix("\ufeff")
    assert list(table.read_entries(content)) == written


def test_a_spreadsheet_does_not_run_users_text():
    lines = list(table.write_entries([Entry("=cmd()", "@type")], delimiter="\t"))
    assert lines[1] == "'=cmd()\t'@type\t1\n"
