import random

import pytest
from nervaluate import Evaluator

from tests.toy import record
from weaksup import analysis
from weaksup.metrics import entry_accuracy, score
from weaksup.spans import Record, Span


def test_scores_by_span_by_type_and_by_query():
    gold = [record("[ramen|dish] near [soho|place]", 9), record("[hot pot|dish]"), record("hello", 2)]
    predicted = [gold[0].spans, record("hot [pot|dish]").spans, record("[hello|merchant]").spans]
    scores = score(gold, predicted)
    assert (scores.precision, scores.recall, scores.f1) == pytest.approx((2 / 4, 2 / 3, 4 / 7))
    assert {label: some.f1 for label, some in scores.by_type.items()} == {"dish": 0.5, "merchant": 0, "place": 1}
    assert (scores.query_accuracy, scores.weighted_query_accuracy) == pytest.approx((1 / 3, 9 / 12))


def test_scores_match_nervaluates_strict_ones():
    draw = random.Random(0)

    def spans():
        return tuple(Span(at, at + draw.randint(2, 3), draw.choice("ab")) for at in (0, 5, 10) if draw.random() < 0.8)

    gold, predicted = [Record("x" * 15, spans()) for _ in range(200)], [spans() for _ in range(200)]
    as_objects = [[[span._asdict() for span in row] for row in rows] for rows in ([r.spans for r in gold], predicted)]
    strict = Evaluator(*as_objects, tags=["a", "b"], loader="dict").evaluate()["overall"]["strict"]
    scores = score(gold, predicted)
    assert (scores.precision, scores.recall, scores.f1) == pytest.approx((strict.precision, strict.recall, strict.f1))


def test_an_entry_is_typed_right_if_some_span_has_one_of_its_types():
    predicted = [record("[pizza|dish] [barn|merchant]").spans, record("[soho|place]").spans, ()]
    assert entry_accuracy([{"merchant"}, {"dish", "merchant"}, {"dish"}], predicted) == pytest.approx(1 / 3)


def test_confusions_tell_types_edges_misses_and_inventions_apart():
    gold = [record("[hot pot|dish] at [joes|merchant] in [soho|place] now")]
    predicted = [record("hot [pot|dish] at [joes|place] in soho [now|dish]").spans]
    assert analysis.confusions(gold, predicted) == {
        ("dish", "dish"): 1,
        ("merchant", "place"): 1,
        ("place", None): 1,
        (None, "dish"): 1,
    }
    assert analysis.score_where(gold, [gold[0].spans[1:]], {"joes", "soho"}.__contains__).f1 == 1


def test_the_bootstrap_interval_excludes_zero_only_for_a_clear_difference():
    gold = [record(f"[dish {number}|dish]") for number in range(100)]

    def right_on(numbers):
        return [item.spans if number in numbers else (Span(0, 1, "dish"),) for number, item in enumerate(gold)]

    clear = analysis.f1_difference_interval(gold, right_on(range(50)), right_on(range(70)))
    unclear = analysis.f1_difference_interval(gold, right_on(range(50)), right_on(range(10, 62)))
    assert clear == pytest.approx((0.12, 0.28), abs=0.015)  # 0.2 ± 1.96 √(0.2 · 0.8 / 100)
    assert unclear[0] < 0 < unclear[1]
