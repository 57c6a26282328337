import math

import pytest
import torch

from tests.toy import record
from weaksup.correction import candidate_ranges, correct, whole_shares_from, wholeness
from weaksup.spans import Record
from weaksup.taggers.crf_tagger import CrfTagger
from weaksup.taggers.examples import Example
from weaksup.tokens import tokenize

TEXT = "兄弟烧烤个性diy"
READING = "[兄弟|modifier][烧烤|dish][个性diy|category]"
PARTIALS = [
    "[兄弟|merchant][烧烤|dish][个性diy|category]",
    "[兄弟|modifier][烧烤|merchant][个性diy|category]",
    "[兄弟|modifier][烧烤|dish][个性diy|merchant]",
]
WHOLE = "[兄弟烧烤个性diy|merchant]"
HAS_PARTS = whole_shares_from([("merchant", False)] * 15)


class Believer(CrfTagger):
    """Gives each token of a labelling the stated score, and has no preference among transitions."""

    learning_rate = input_width = create = _from_config = _save_config = None

    def __init__(self, beliefs):
        super().__init__(["modifier", "dish", "category", "merchant"], width=9)
        self.head.weight.data, self.head.bias.data = torch.eye(9), torch.zeros(9)
        for parameter in self.crf.parameters():
            parameter.data.zero_()
        self.beliefs = beliefs

    def _vectors(self, words, offsets, added):
        scores = torch.zeros(len(words), 9)
        for marked, score in self.beliefs.items():
            for position, tag in enumerate(self.tagset.encode(tokenize(TEXT), record(marked).spans)):
                scores[position, tag] = max(scores[position, tag], score)
        return scores


def test_the_worked_example():
    [correction] = correct(Believer({READING: 5, PARTIALS[0]: 4.5}), {TEXT: ["merchant"]}, strategy="partial")
    assert correction.prediction == record(READING).spans
    assert [candidate.spans for candidate in (correction.chosen, *correction.rivals)] == [
        record(marked).spans for marked in PARTIALS
    ]
    assert [candidate.log_ratio for candidate in (correction.chosen, *correction.rivals)] == [-1, -10, -15]


@pytest.mark.parametrize(
    ("beliefs", "strategy", "expected"),
    [
        ({READING: 5, PARTIALS[0]: 4.5}, "closest", PARTIALS[0]),
        ({READING: 5, PARTIALS[0]: 4.5}, "whole", WHOLE),
        ({READING: 5, WHOLE: 1, "[兄弟|merchant][烧|merchant]烤个性diy": 2}, "partial", PARTIALS[0]),
    ],
)
def test_the_strategy_limits_the_candidates(beliefs, strategy, expected):
    [correction] = correct(Believer(beliefs), {TEXT: ["merchant"]}, strategy=strategy, whole_shares=HAS_PARTS)
    assert correction.chosen.spans == record(expected).spans


def test_closest_weighs_the_whole_correction_against_the_partial_ones():
    [correction] = correct(Believer({READING: 5, WHOLE: 4.9}), {TEXT: ["merchant"]}, whole_shares=HAS_PARTS)
    assert [rival.spans for rival in correction.rivals if len(rival.spans) == 1] == [record(WHOLE).spans]
    assert len(correction.rivals) == 3


def test_a_stretch_left_outside_is_a_term():
    reading = record(" the old [pizza|dish] barn\n")
    stretches = candidate_ranges(reading.text, reading.spans, "partial")
    assert [reading.text[start:end] for start, end in stretches] == ["the old", "pizza", "barn"]


def test_entries_are_corrected_whole_until_their_type_is_seen_to_have_parts():
    [correction] = correct(Believer({READING: 5, PARTIALS[0]: 4.5}), {TEXT: ["merchant"]})
    assert correction.chosen.spans == record(WHOLE).spans
    assert correction.rivals[0].spans == record(PARTIALS[0]).spans


def test_a_part_with_the_entrys_type_agrees_only_where_entries_have_parts():
    model, entries = Believer({PARTIALS[0]: 5}), {TEXT: ["merchant", "brand"]}
    assert correct(model, entries, whole_shares=HAS_PARTS) == correct(model, entries, strategy="partial") == []
    assert correct(model, entries)[0].chosen.spans == record(WHOLE).spans
    assert correct(Believer({WHOLE: 5}), entries) == []


def test_decisions_soon_outweigh_the_gold():
    assert whole_shares_from([("dish", True)] * 500, [("dish", False)] * 15)["dish"] < 0.5


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("a [cub cadet|brand] b", [("brand", True)]),
        ("a [cub|brand] [cadet|model] b", [("brand", False)]),
        ("a cub [cadet b|brand]", []),
        ("a [cub cadet|model] b", []),
    ],
)
def test_gold_shows_whether_an_entry_is_whole(marked, expected):
    assert list(wholeness(record(marked), 2, 11, ["brand"])) == expected


@pytest.mark.parametrize("strategy", ["closest", "partial", "whole"])
def test_an_unknown_type_gets_the_whole_correction_and_no_ratio(strategy):
    [correction] = correct(Believer({READING: 5}), {TEXT: ["brand"]}, strategy=strategy)
    assert (correction.chosen.spans, correction.chosen.log_ratio) == (record(f"[{TEXT}|brand]").spans, None)


def test_the_ratio_is_one_of_true_probabilities(tagger):
    entries = {"ramen soho": ["merchant"], "joes": ["merchant"], "火锅 near 北京": ["merchant"], " ": ["dish"]}
    corrections = correct(tagger, entries)
    assert [correction.text for correction in corrections] == ["ramen soho", "火锅 near 北京"]
    for correction in corrections:
        chosen, predicted = (
            math.exp(-tagger.loss([Example.of(Record(correction.text, spans))]).item())
            for spans in (correction.chosen.spans, correction.prediction)
        )
        assert math.exp(correction.chosen.log_ratio) == pytest.approx(chosen / predicted, rel=1e-3)
