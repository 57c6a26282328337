import gzip

import pytest
import xlsxwriter

from tests.toy import record, zipped
from weaksup import formats
from weaksup.errors import WeaksupError
from weaksup.formats import input_file, readers
from weaksup.formats.report import FileReport
from weaksup.spans import Entry, Record

ENTRIES = [Entry("兄弟烧烤", "merchant", 1200), Entry("NA", "brand", 3), Entry("007", "brand", 7)]
CLEAN = "text,type,frequency\n兄弟烧烤,merchant,1200\nNA,brand,3\n007,brand,7\n"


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


def test_a_spreadsheets_cell_with_line_breaks_stays_whole_in_tsv(file):
    entries = formats.read_entries(file('text\ttype\n"two\nlines"\tdish\n"open\tdish\n12"\tsize\n'))
    assert [entry.text for entry in entries] == ["two\nlines", '"open', '12"']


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
        ("EU NNP B-NP B-ORG\nrejects VBZ B-VP O\n", "[EU|ORG] rejects"),
        ("# text = x\n1\tin\tO\tO\n2\tOslo\tB-city\tO\n", "in [Oslo|city]"),
        ("in\tO\nNew\tCITY\nYork\tCITY\n", "in [New York|CITY]"),
        ("in O\r\r\nOslo U-city\r\r\n", "in [Oslo|city]"),
        ("word tag\n# sent 1\nNew York B-city\nis O\nbig O\n", "[New York|city] is big"),
        ("7\tNN\tramen\tB-dish\n7\tRB\tnow\tO\n", "[ramen|dish] now"),
        ("B-dish\t0\t5\tramen\nO\t6\t9\tnow\n", "[ramen|dish] now"),
        ("나는 O\n서울 B-city\n", "나는 [서울|city]"),
        ("京\tS-city\n \tO\n京\tS-city\n", "[京|city] [京|city]"),
    ],
)
def test_conll_in_its_usual_shapes(file, content, expected):
    assert formats.read_gold(file(content)) == [record(expected)]


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        ("gold", '{"text": "a", "spans": []}\n\n{"text": "b",\n', "line 3: not one JSON value"),
        ("gold", '{"text": "a"}', 'line 1: "spans" is missing'),
        ("gold", '{"text": "a", "spans": [[0, 1]]}', "line 1: a span must have"),
        ("gold", '[{"text": "a", "spans": []}, {"text"', "item 2: the JSON breaks off"),
        ("gold", '{"text": "Bank of Peru", "label": [[0, 12, "a"], [8, 12, "b"]]}', "line 1: the spans .* overlap"),
        ("gold", '{"text": "a", "spans": [{"start": 0, "end": 2, "label": "x"}]}', "line 1: the span .* does not fit"),
        ("gold", '{"text": "a\\u0000", "spans": []}', "line 1: the text holds U\\+0000"),
        ("gold", '{"text": "\\ud83c", "spans": []}', "line 1: not one JSON value.*surrogate|truncated"),
        ("gold", "ramen B-dish\nnear\n", "line 2: expected a token and its tag"),
        ("gold", "ramen near soho\n", "line 1: expected a token and its tag"),
        ("gold", "in O\nOslo city-B\n", "line 2: expected a token and its tag"),
        ("gold", "\n\n", "holds no rows"),
        ("entries", "text,type\nramen,dish\ntacos\n", "line 3: 'tacos' has no type"),
        ("entries", "text,type\nsalt, pepper,dish\n", "line 2: the row has 3 cells"),
        ("entries", 'text,type\n"ramen,dish\ntacos,dish\n', "line 2: a quoted cell is not closed"),
        ("entries", "text,type,count\nramen,dish,many\n", "line 2: the frequency must be a whole number"),
        ("entries", "Shop,Sort\n" + "ramen,dish\n" * 11, "line 1: cannot tell whether"),
        ("entries", "ramen\t12\ntacos\t5\n", "line 1: the second column holds numbers"),
        ("entries", '{"text": "a", "type": "b", "price": NaN}', "line 1: not one JSON value"),
        ("entries", b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "not text or a spreadsheet"),
        ("queries", "x" * 20_001, "line 1: the text has 20,001 characters"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(file, read, content, message):
    with pytest.raises(WeaksupError, match=rf"faulty\b.*{message}"):
        getattr(formats, f"read_{read}")(file(content, "faulty"))


def test_a_file_past_the_limit_is_refused_unread(file, monkeypatch):
    monkeypatch.setattr(input_file, "MAX_FILE_BYTES", 3)
    with pytest.raises(WeaksupError, match="is larger than"):
        formats.read_queries(file("ramen"))


def test_a_member_of_a_zip_that_has_no_name_is_passed_over(file):
    packed = zipped({"a.csv": CLEAN, "zzz": ""}).replace(b"zzz", b"\0zz")
    assert formats.read_entries(file(packed)) == ENTRIES


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"licensed.csv": content, "LICENSE": "MIT"})])
def test_a_packed_file_reads_as_the_plain_one_within_a_limit(file, monkeypatch, pack):
    assert formats.read_entries(file(pack(CLEAN.encode()))) == ENTRIES
    with pytest.raises(WeaksupError, match="cannot be read"):
        formats.read_entries(file(pack(CLEAN.encode())[:-9]))
    monkeypatch.setattr(input_file, "MAX_UNPACKED_BYTES", 10)
    with pytest.raises(WeaksupError, match="unpacks to more than"):
        formats.read_entries(file(pack(CLEAN.encode())))


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
def test_the_encoding_is_found_however_late_it_shows(file, encoding):
    content = "plain\n" * 200_000 + "附近的火锅店\n兄弟烧烤\n北京烤鸭\n"
    assert formats.read_queries(file(content.encode(encoding)))[-1].text == "北京烤鸭"


def test_one_broken_byte_spoils_only_its_row(file):
    faults, content = [], "附近的火锅\n兄弟烧烤\n".encode() + "北京".encode()[:-1] + "\n烤鸭\n".encode()
    read = readers.QUERIES.stream(file(content), report=FileReport(faults.append))
    assert ([item.text for item in read], [fault.place for fault in faults]) == (
        ["附近的火锅", "兄弟烧烤", "烤鸭"],
        ["line 3"],
    )


@pytest.mark.parametrize("word", ["Crêpe", "piña", "Tromsø", "Ålesund", "Nestlé®", "Müller"])
def test_a_lone_accent_from_an_english_spreadsheet_is_read_right(file, word):
    assert formats.read_queries(file(f"tacos\nbest {word} here\n".encode("cp1252")))[1].text == f"best {word} here"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_a_json_list_is_decoded_as_any_file_is(file, encoding):
    assert formats.read_queries(file('["附近的火锅店", "兄弟烧烤"]'.encode(encoding)))[1] == Record("兄弟烧烤")


def test_a_word_that_could_be_a_heading_takes_no_rows_from_a_list(file):
    names = ["Pizza Hut", "Golden Wok", "Entry", "Subway"]
    assert [entry.text for entry in formats.read_entries(file("\n".join(names)), type="shop")] == names


def test_a_workbook_gives_its_cells_as_they_show_and_leaves_out_other_sheets(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Notes").write_row(0, 0, ["Exported", "monthly"])
        sheet = book.add_worksheet()
        for number, row in enumerate(
            [["Ours"], [], ["名称", "类型", "词频"], ["007", "brand", 7], [361, "brand", 1200.0]], 1
        ):
            sheet.write_row(number, 1, row)
    report = FileReport()
    assert list(readers.ENTRIES.stream(tmp_path / "a.xlsx", report=report)) == [
        Entry("007", "brand", 7),
        Entry("361", "brand", 1200),
    ]
    assert report.notes == [
        "The sheet 'Notes' has no such header, and was left out.",
        "Rows above the header, which were left out: 1.",
    ]


@pytest.mark.parametrize(
    ("content", "name", "frequencies"),
    [
        ("1\tramen\n2\ttacos\n", "log.tsv", [1, 1]),
        ("9\tramen\n2\ttacos\n", "log.txt", [9, 2]),
        ("      9 ramen\n      2 tacos\n", "log.txt", [9, 2]),
        ("Search term\tHits\nramen\t1.2k\ntacos\t3万\n", "log.txt", [1200, 30000]),
        ("query;count\nramen;9\ntacos;2\nTotal;11\n", "log.txt", [9, 2]),
        ("Report:,Top\nPeriod:,March\n\nquery,count\nramen,9\ntacos,2\n", "log.csv", [9, 2]),
        ("ramen,3?\ntacos,\n", "log.csv", [3, 1]),
        ('["ramen", "tacos"]', "log.json", [1, 1]),
        ('[\n{"query": "ramen", "count": "4"},\n{"query": "tacos"}]', "log.json", [4, 1]),
    ],
)
def test_query_logs_as_people_make_them(file, content, name, frequencies):
    assert formats.read_queries(file(content, name)) == [
        Record(text, (), n) for text, n in zip(("ramen", "tacos"), frequencies, strict=True)
    ]


def test_columns_can_be_chosen_by_heading_or_number(file):
    path = file("Shop,Sort,name\njoes,cafe,x\n")
    expected = [Entry("joes", "cafe", 1, {"name": "x"})]
    assert formats.read_entries(path, columns={"text": "shop", "type": "Sort"}) == expected
    assert formats.read_entries(path, columns={"text": "1", "type": "2"}, header=True) == expected


def test_spacy_patterns_are_entries_unless_they_are_rules(file):
    words = '{"label": "dish", "pattern": [{"LOWER": "hot"}, {"ORTH": "-"}, {"lower": "pot"}]}\n'
    words += '{"label": "dish", "pattern": "火锅"}\n'
    assert formats.read_entries(file(words)) == [Entry("hot-pot", "dish"), Entry("火锅", "dish")]
    with pytest.raises(WeaksupError, match=r"line 3: .* is a rule"):
        formats.read_entries(file(words + '{"label": "price", "pattern": [{"LIKE_NUM": true}]}'))


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("euc-kr", "된장찌개 부산역 불고기"),
        ("cp1251", "пельмени Новгород окрошка"),
        ("shift-jis", "うどん 大阪駅 カレー"),
    ],
)
def test_a_dictionary_in_a_national_code_page_is_read_right(file, encoding, names):
    content = "text,type\n" + "".join(f"{name},x\n" for name in names.split())
    assert [entry.text for entry in formats.read_entries(file(content.encode(encoding)))] == names.split()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("7\tat\tO\n7\tjoes\tB-shop\n8\tramen\tB-dish\n", ["at [joes|shop]", "[ramen|dish]"]),
        ("火0\tB-dish\n锅1\tI-dish\n好0\tO\n", ["[火锅|dish]好"]),
        ("กิน\tO\nผัดไทย\tB-dish\n", ["กิน[ผัดไทย|dish]"]),
        ("# text: at joes\n1\tat\tO\n2\tjoes\tB-shop\n", ["at [joes|shop]"]),
        ("#\tsome paper\t[2001-02-03]\t\n1\tat\tO\n2\tjoes\tB-shop\n", ["at [joes|shop]"]),
        ('{"text": "at joes", "entities": [{"start": 3, "end": 7, "entity": "shop"}]}', ["at [joes|shop]"]),
        (zipped({"a/seq.in": "at joes\n", "a/seq.out": "O B-shop\n", "a/label": "find\n"}), ["at [joes|shop]"]),
    ],
)
def test_labelled_texts_load_in_the_shapes_that_corpora_have(file, content, expected):
    assert formats.read_gold(file(content)) == list(map(record, expected))


def test_a_segmenters_dictionary_gives_words_and_counts(file):
    assert formats.read_entries(file("火锅 12 n\n"), type="dish") == [Entry("火锅", "dish", 12)]


def test_a_query_table_says_which_columns_were_taken(file):
    report = FileReport()
    assert list(readers.QUERIES.stream(file("search,count,results\npho,4,90\n"), report=report)) == [
        Record("pho", frequency=4)
    ]
    assert report.notes == ["The column 'search' was taken for the text, and 'count' for the frequency."]


@pytest.mark.parametrize(
    ("read", "name", "content", "message"),
    [
        (formats.read_entries, "f.txt", "pho\t90\nudon\t80\nramen\t70x\n", "holds numbers, not types"),
        (formats.read_queries, "f.yml", "examples:\n- pho\n", "convert it to one of jsonl, lines"),
        (formats.read_gold, "seq.in", "at joes\n", "belong together"),
        (formats.read_gold, "f", '{"text":"ab","spans":[{"start":0,"end":1,"label":"x","text":"ab"}]}', "says 'ab'"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(file, read, name, content, message):
    with pytest.raises(WeaksupError, match=message):
        read(file(content, name))
