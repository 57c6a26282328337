from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from weaksup import formats
from weaksup.formats.report import FileReport
from weaksup.formats.writers import ENTRY_WRITERS, GOLD_WRITERS, QUERY_WRITERS
from weaksup.spans import Entry, Record, Span, checked_spans

TRICKY = ["🍜", "𠮷", "北京", " ", "  ", "\r\n", "\t", "Oslo", "O", "B-x", "e\u0301", '"', ",", "#", "\\n", "\u2028"]
CELLS = ["=1+1", "'=1", "-", "@a", 'a"b', "007", "NA", '="7"', "1e5", "_x000D_", "a;b", "a|b", "text"]
characters = st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff")
texts = st.lists(st.sampled_from(TRICKY) | characters, min_size=1, max_size=8).map("".join).filter(str.strip)
cells = st.sampled_from(CELLS) | texts.map(str.strip)


@st.composite
def records(draw):
    text = draw(texts)
    offsets = sorted(draw(st.sets(st.integers(0, len(text)), max_size=6)))
    spans = [
        Span(a, b, draw(st.sampled_from(["dish", "a b", "菜品"]))) for a, b in pairwise(offsets) if draw(st.booleans())
    ]
    spans = checked_spans(text, [span for span in spans if text[span.start : span.end].strip()])
    return Record(text, spans, draw(st.sampled_from([1, 1, 7])), draw(st.sampled_from([None, None, "dev"])))


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """Gives the file, and what the writer said that it could not hold."""
    folder = tmp_path_factory.mktemp("exports")

    def write(writer, items):
        path, report = folder / f"file{writer.suffix}", FileReport()
        path.write_bytes(
            b"".join(chunk if writer.is_binary else chunk.encode() for chunk in writer.write(items, report))
        )
        return path, " ".join(report.notes)

    return write


def mentions(record):
    return [("".join(record.text[start:end].split()), label) for start, end, label in record.spans]


@pytest.mark.parametrize("format", GOLD_WRITERS)
@settings(max_examples=60)
@given(written=st.lists(records(), min_size=1, max_size=3))
def test_gold_comes_back_the_same_or_the_export_says_what_is_lost(export, format, written):
    path, lost = export(GOLD_WRITERS[format], written)
    for before, after in zip(written, formats.read_gold(path), strict=True):
        assert mentions(after) == mentions(before)
        assert (after.text, after.spans) == (before.text, before.spans) or "spacing" in lost
        assert after.frequency == before.frequency or "frequencies" in lost
        assert after.split == before.split or "splits" in lost


def is_one_line(text):
    return "\n" not in text and "\r" not in text


@pytest.mark.parametrize("format", ENTRY_WRITERS)
@settings(max_examples=40)
@given(names=st.lists(cells, min_size=1, max_size=4), key=st.sampled_from(["note", "count", "name"]))
def test_entries_come_back_the_same(export, format, names, key):
    written = [
        Entry(name, "dish", 1, {key: name}) for name in ["ramen", *names] if format != "tsv" or is_one_line(name)
    ]
    path, lost = export(ENTRY_WRITERS[format], written)
    assert formats.read_entries(path) == ([Entry(entry.text, "dish") for entry in written] if lost else written)


@pytest.mark.parametrize("format", ["jsonl", "csv", "tsv", "xlsx"])
@settings(max_examples=40)
@given(names=st.lists(cells.filter(is_one_line), min_size=1, max_size=4))
def test_queries_come_back_the_same(export, format, names):
    written = [Record(name, (), 2) for name in names]
    assert formats.read_queries(export(QUERY_WRITERS[format], written)[0]) == written


def test_a_spreadsheet_does_not_run_users_text():
    lines = list(ENTRY_WRITERS["tsv"].write([Entry("=cmd()", "@type", 1, {"+a": " -1"})]))
    assert lines == ["text\ttype\tfrequency\t'+a\n", "'=cmd()\t'@type\t1\t' -1\n"]
