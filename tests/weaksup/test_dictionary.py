from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.toy import record
from weaksup.dictionary.fusion import annotate
from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.paths import repaired_path
from weaksup.dictionary.rules import Rule, rule_spans
from weaksup.dictionary.tagging import tag_by_matching, tag_by_repaired_matching
from weaksup.errors import WeaksupError
from weaksup.spans import Entry
from weaksup.tokenized import Tokenized
from weaksup.tokens import fold, tokenize


def dictionary(*rows, rules=()):
    return Dictionary([Entry(*row) for row in rows], rules)


def plainly(entries, marked):
    return tag_by_matching(entries, [record(marked).text])[0].spans == record(marked).spans


def test_matches_ignore_case_width_and_spacing_but_not_token_boundaries():
    entries = dictionary(("ktv", "shop"), ("Hot  Pot", "dish"), ("ram", "dish"), ("straße", "place"), ("7", "shop"))
    assert plainly(entries, "去[ＫＴＶ|shop] [hot pot|dish] ramen 77 [STRASSE|place]")


@given(st.lists(st.text("甲乙丙", min_size=1, max_size=3)), st.text("甲乙丙", max_size=8))
def test_all_matches_are_found(names, text):
    found = dictionary(*((name, "x") for name in names)).matches(tokenize(text))
    expected = [(a, b) for a in range(len(text)) for b in range(a + 1, len(text) + 1) if text[a:b] in names]
    assert [(match.first, match.stop) for match in found] == expected


WORDY = st.text("aAß1１甲乙 \n\x1e\x1fe\u0301é👍🏽", max_size=6)


@given(st.lists(WORDY), st.lists(WORDY))
def test_many_texts_at_once_match_as_folded_tokens_do(names, texts):
    def words(text):
        return [fold(token.text) for token in tokenize(text)]

    listed = list(map(words, names))
    found = dictionary(*((name, "x") for name in names)).matches_in(Tokenized(texts))
    for some, matches in zip(map(words, texts), found, strict=True):
        ranges = combinations(range(len(some) + 1), 2)
        assert [match[:2] for match in matches] == [(a, b) for a, b in ranges if some[a:b] in listed]


def test_maximum_matching_takes_the_direction_with_fewer_pieces_then_the_more_frequent():
    assert plainly(dictionary(("北京", "x"), ("京都市", "y")), "北[京都市|y]")
    assert plainly(dictionary(("北京", "x", 9), ("京都", "y", 2)), "[北京|x]都")
    assert plainly(dictionary(("北京", "x", 2), ("京都", "y", 9)), "北[京都|y]")
    assert plainly(dictionary(("apple", "fruit", 2), ("Apple", "brand", 9)), "[apple|brand]")


@pytest.mark.parametrize(
    ("terms", "expected"),
    [([(0, 6)], []), ([(0, 2), (2, 4)], ["海坨", "山谷"]), ([(0, 4)], ["海坨山谷"]), ([], ["海坨山谷"])],
)
def test_the_repaired_path_follows_the_segmenters_granularity_and_keeps_unknown_names_whole(terms, expected):
    text = "海坨山谷酒店"
    matches = dictionary(("海坨", "x"), ("山谷", "x"), ("海坨山谷", "x"), ("店", "x")).matches(tokenize(text))
    assert [text[match.first : match.stop] for match in repaired_path(matches, terms, tokenize(text))] == expected


def test_a_rule_labels_its_first_group_and_the_earlier_rule_wins():
    rules = [Rule(r"until( \d+ ?pm)", "hours"), Rule(r"\d+", "number"), Rule("x*", "empty")]
    expected = record("🍜 for [2|number] until [9 PM|hours]")
    assert tuple(rule_spans(rules, expected.text)) == expected.spans


def test_a_pattern_cannot_hang_and_a_faulty_one_says_why():
    assert rule_spans([Rule("(a+)+$", "x")], "a" * 10_000 + "b") == []
    with pytest.raises(WeaksupError, match="not valid"):
        Rule("(?<=a)b", "x")


def test_repaired_matching_ends_with_the_rules(tagger):
    entries = dictionary(("ramen", "dish"), ("soho", "place"), ("near", "dish"), rules=[Rule("soho", "area")])
    [prediction] = tag_by_repaired_matching(entries, ["ramen near soho"], tagger)
    assert prediction.spans == record("[ramen|dish] near [soho|area]").spans


def test_a_word_that_the_model_left_outside_can_still_come_from_the_dictionary(tagger):
    [prediction] = annotate(tagger, ["ramen near soho"], dictionary(("near", "relation")))
    assert [span.label for span in prediction.spans] == ["dish", "relation", "place"]


def test_each_span_says_where_it_came_from_and_how_sure_it_is(tagger):
    entries = dictionary(("ramen", "dish"), rules=[Rule("best", "rating")])
    [prediction] = annotate(tagger, ["best ramen at joes"], entries)
    assert [finding.source for finding in prediction.findings] == ["rule", "both", "model"]
    assert all(prediction.confidence - 1e-4 <= finding.confidence <= 1 for finding in prediction.findings)


def test_the_dictionary_stands_within_the_margin_and_the_crf_picks_among_its_types(tagger):
    text, entries = "ramen near soho", dictionary(("ramen", "merchant"), ("ramen", "place"))
    [reading] = tagger.tag_batches([text])
    ratios = {
        label: reading.log_ratios([(0, record(f"[ramen|{label}]").spans[0])])[0] for label in ("merchant", "place")
    }
    best = max(ratios, key=ratios.get)
    within, beyond = (annotate(tagger, [text], entries, margin=margin - ratios[best])[0] for margin in (0.1, -0.1))
    assert (within.spans[0].label, within.findings[0].source) == (best, "dictionary")
    assert (beyond.spans[0].label, beyond.findings[0].source) == ("dish", "model")
    assert annotate(tagger, [text], entries, margin=99)[0].spans[0].label == best


def test_a_type_that_the_model_lacks_is_taken_from_the_dictionary(tagger):
    [prediction] = annotate(tagger, ["ramen near soho"], dictionary(("soho", "district")))
    assert prediction.findings[1] == (record("ramen near [soho|district]").spans[0], "dictionary", None)
