import random

import pytest

from weaksup import gate
from weaksup.analysis import f1_difference_interval
from weaksup.gate import Change, Comparison, Training
from weaksup.spans import Record, Span

AUTO, SEED = Training(is_auto=True, gold=200, samples=500), Training(is_auto=False, gold=200)


def queries(label, *, both=0, fixed=0, broken=0, neither=0, invented=0, newly_invented=0):
    """Returns a (gold, old prediction, new prediction) row for each query, which has one span or none."""
    span = (Span(0, 1, label),)
    counts = {
        (span, span, span): both,
        (span, (), span): fixed,
        (span, span, ()): broken,
        (span, (), ()): neither,
        ((), span, span): invented,
        ((), (), span): newly_invented,
    }
    return [(Record("x", gold), old, new) for (gold, old, new), count in counts.items() for _ in range(count)]


def compare(rows, **options):
    return gate.compare(*zip(*rows, strict=True), **options)


GAINS = queries("product", both=50, fixed=30, neither=20)


@pytest.mark.parametrize(
    "brands",
    [
        queries("brand", both=13, fixed=1, broken=3, neither=3, invented=2, newly_invented=3),
        queries("brand", both=15, neither=5, invented=14, newly_invented=19),
        queries("brand", broken=10),
        queries("brand", both=85, broken=15),
    ],
    ids=["13 points on 20 spans", "precision from 52 to 31", "all of a rare type", "8 points on 100 spans"],
)
def test_a_version_that_wins_overall_but_clearly_loses_on_a_type_does_not_pass(brands):
    comparison = compare(brands + GAINS * 3, favourite="new")
    assert (comparison.f1.gain > 0, comparison.passes, list(comparison.type_losses)) == (True, False, ["brand"])


@pytest.mark.parametrize("brands", [queries("brand", broken=4), queries("brand", both=12, fixed=3, broken=5)])
def test_a_loss_on_a_few_spans_or_within_chance_holds_nothing_back(brands):
    assert compare(brands + GAINS).passes


def test_seventeen_types_are_seldom_held_back_by_chance():
    rng = random.Random(0)

    def equal_versions(label):
        outcomes = rng.choices(["both", "fixed", "broken", "neither"], [70, 7, 7, 16], k=25)
        return [row for outcome in outcomes for row in queries(label, **{outcome: 1})]

    trials = [compare([row for label in "abcdefghijklmnopq" for row in equal_versions(label)]) for _ in range(40)]
    assert sum(bool(trial.type_losses) for trial in trials) < 20


@pytest.mark.parametrize(("after", "count", "passes"), [(0.57, 140, False), (0.65, 140, True), (0.57, 15, True)])
def test_a_clear_loss_on_unseen_entries_does_not_pass(after, count, passes):
    assert compare(GAINS, unseen=gate.accuracy_change(0.70, after, count=count)).passes is passes


@pytest.mark.parametrize(
    ("favourite", "gain", "is_better"),
    [
        ("new", -0.03, True),
        ("new", -0.06, False),
        ("active", 0.03, False),
        ("active", 0.06, True),
        (None, 0.001, True),
        (None, 0, False),
    ],
)
def test_the_favourite_wins_unless_dev_says_clearly_otherwise(favourite, gain, is_better):
    assert Comparison(Change(0.7, 0.7 + gain, 0.025, 200), favourite, {}, None).is_better is is_better


@pytest.mark.parametrize(
    ("active", "new", "favourite"),
    [
        (SEED, AUTO, "new"),
        (AUTO, Training(True, 200, 600), "new"),
        (AUTO, AUTO, None),
        (AUTO, SEED, "active"),
        (AUTO, Training(False, 400), None),
        (SEED, SEED, None),
    ],
)
def test_an_auto_fine_tune_is_the_favourite_over_what_learned_from_less(active, new, favourite):
    assert gate.favourite_of(active=active, new=new) == favourite


def test_the_standard_error_agrees_with_the_bootstrap():
    columns = list(zip(*queries("brand", both=100, fixed=20, broken=10, neither=30, newly_invented=15), strict=True))
    low, high = f1_difference_interval(*columns)
    assert gate.f1_change(*columns).error == pytest.approx((high - low) / 2 / 1.96, rel=0.1)
