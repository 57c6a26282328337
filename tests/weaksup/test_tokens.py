import pytest
from hypothesis import given
from hypothesis import strategies as st

from weaksup.errors import WeaksupError
from weaksup.spans import Span, checked_spans
from weaksup.splits import split_of, text_key
from weaksup.tags import TagSet
from weaksup.tokens import fold, script_of, tokenize


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("兄弟烧烤个性diy", ["兄", "弟", "烧", "烤", "个", "性", "diy"]),
        ("joe's 24h café", ["joe", "'", "s", "24", "h", "café"]),
        ("𠮷野家 Tokyo", ["𠮷", "野", "家", "Tokyo"]),
        ("cafe\u0301 👨‍👩‍👧!", ["cafe\u0301", "👨‍👩‍👧", "!"]),
        (" \t\r\n\u3000", []),
    ],
)
def test_tokens_are_cjk_characters_runs_and_graphemes(text, expected):
    assert [token.text for token in tokenize(text)] == expected


@given(st.text())
def test_tokens_cover_all_that_is_not_white_space_in_order(text):
    tokens = tokenize(text)
    assert all(text[token.start : token.end] == token.text for token in tokens)
    assert "".join("".join(token.text for token in tokens).split()) == "".join(text.split())


def test_a_span_that_cuts_a_token_survives_as_tags():
    spans = (Span(0, 3, "brand"), Span(3, 8, "product"))
    tokens, tagset = tokenize("abcphone 5", spans), TagSet(("brand", "product"))
    assert [token.text for token in tokens] == ["abc", "phone", "5"]
    assert tagset.encode(tokens, spans) == [1, 3, 0]


def test_folding_ignores_case_width_and_spacing():
    assert fold(" ＫＴＶ  Straße ") == "ktv strasse"


def test_keys_never_change_between_releases():
    assert text_key("Ramen  near ＳＯＨＯ") == 773702799861462845


def test_few_labels_split_two_to_one_and_many_also_get_a_test_part():
    keys = [text_key(f"query {number}") for number in range(3000)]
    few, many = ([split_of(key, gold_count=count) for key in keys] for count in (300, 3000))
    assert "test" not in few
    assert few.count("train") / 3000 == pytest.approx(2 / 3, abs=0.03)
    assert many.count("test") / 3000 == pytest.approx(1 / 6, abs=0.03)
    assert [split == "train" for split in few] == [split == "train" for split in many]


@pytest.mark.parametrize(
    ("text", "script"),
    [
        ("tacos near me", "english"),
        ("万能dvd遥控器替代清华同方", "chinese"),
        ("пицца рядом", "multilingual"),
        ("best hot pot near me 火锅", "multilingual"),
    ],
)
def test_the_script_decides_the_encoder(text, script):
    assert script_of([text]) == script


def test_white_space_at_the_edges_of_a_span_is_trimmed():
    assert checked_spans("in Oslo now", [Span(2, 8, "place")]) == (Span(3, 7, "place"),)


@pytest.mark.parametrize(
    ("spans", "cause"),
    [
        ([Span(0, 12, "org"), Span(8, 12, "place")], "overlap"),
        ([Span(8, 13, "place")], "does not fit"),
        ([Span(4, 5, "place")], "only white space"),
        ([Span(True, 5, "place")], "whole numbers"),
        ([Span(0, 4, " ")], "must be a name"),
    ],
)
def test_impossible_spans_are_refused(spans, cause):
    with pytest.raises(WeaksupError, match=cause):
        checked_spans("Bank of Peru", spans)
