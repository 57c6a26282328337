import random

import numpy as np
import pytest

from tests.toy import record
from weaksup.dictionary.fusion import annotate
from weaksup.dictionary.matching import Dictionary
from weaksup.inference.path_scorer import PathScorer
from weaksup.inference.precision import load_engine
from weaksup.spans import Entry
from weaksup.tokens import tokenize
from weaksup.training.calibrating import DictionaryTrust, calibrate

BRANDS = [f"{first}{second}" for first in ("dew", "ryo", "mak", "bos") for second in ("alt", "bitu", "itash", "chery")]
ENTRIES = [*(Entry(name, "brand") for name in BRANDS), Entry("with", "product"), Entry("drill", "product")]


class Guesser(PathScorer):
    """Sure that a text's first word is a brand and that its last is a product."""

    labels, hint_bonus = ("brand", "product"), None

    @property
    def transitions(self):
        return self.tagset.penalties()

    def token_scores(self, words, offsets, features):
        scores = np.zeros((len(words), 5), np.float32)
        scores[:, 0], scores[offsets[:-1], 1], scores[offsets[1:] - 1, 3] = 4, 9, 9
        return scores


def queries(count, seed):
    """Six in ten begin with a brand, and the others with a typo."""
    rng = random.Random(seed)
    starts = (f"[{rng.choice(BRANDS)}|brand]" if at % 10 < 6 else f"yelloe{'x' * (at % 7)}" for at in range(count))
    return [record(f"{start} with [{rng.choice(['drill', 'saw', 'sconce'])}|product]") for start in starts]


@pytest.fixture
def weighing():
    engine = Guesser()
    calibrate(engine, queries(100, 1), DictionaryTrust(Dictionary(ENTRIES), queries(200, 0)))
    return engine


def test_confidence_is_how_often_such_spans_and_texts_are_right():
    engine, gold = Guesser(), queries(200, 2)
    texts = [item.text for item in gold]
    before = annotate(engine, texts)
    calibrate(engine, queries(100, 1))
    after = annotate(engine, texts)
    assert [item.spans for item in after] == [item.spans for item in before]
    assert min(finding.confidence for item in before for finding in item.findings) > 0.97
    assert np.mean([finding.confidence for item in after for finding in item.findings]) == pytest.approx(0.8, abs=0.05)
    assert np.mean([item.confidence for item in after]) == pytest.approx(0.6, abs=0.05)


@pytest.mark.parametrize(
    "marked",
    [
        "[dewalt|brand] with [drill|product]",
        "[dwalt|brand] with [drill|product]",
        "mansonry with [drill|product]",
        "[dewalt|brand] with [ladder|product]",
    ],
)
def test_a_complete_list_rules_out_strangers_and_a_noisy_or_open_one_does_not(weighing, marked):
    assert annotate(weighing, [record(marked).text], Dictionary(ENTRIES))[0].spans == record(marked).spans


def test_an_entry_of_a_type_that_the_model_never_saw_still_stands(weighing):
    expected = record("[dewalt|brand] [teal|colour] [drill|product]")
    [prediction] = annotate(weighing, [expected.text], Dictionary([*ENTRIES, Entry("teal", "colour")]))
    assert prediction.spans == expected.spans
    assert [(found.source, found.confidence is None) for found in prediction.findings] == [
        ("both", False),
        ("dictionary", True),
        ("both", False),
    ]


def test_a_saved_model_keeps_its_calibration(tagger, tmp_path):
    calibrate(tagger, [record("[ramen|place] near [soho|place]")] * 20)
    tagger.save(tmp_path)
    ours, saved = (annotate(engine, ["ramen near soho"])[0] for engine in (tagger, load_engine(tmp_path)))
    assert saved.confidence == pytest.approx(ours.confidence, abs=1e-3)
    assert saved.confidence < 0.5


@pytest.mark.parametrize(
    ("text", "is_near"),
    [
        ("Rust-Oleum", [False]),
        ("rustoleum", [True]),
        ("rust oleum", [True]),
        ("rust olem", [True]),
        ("black and decker", [True]),
        ("black & decker", [True]),
        ("杭州", [True]),
        ("杭州市", [False]),
        ("rust", []),
        ("lg", [False]),
        ("lb", []),
    ],
)
def test_a_near_match_forgives_a_typo_punctuation_and_a_generic_ending(text, is_near):
    cities = [Entry(f"{name}市", "city") for name in ("杭州", "宁波", "温州", "嘉兴", "湖州")]
    dictionary = Dictionary([*cities, *(Entry(name, "brand") for name in ("Rust-Oleum", "BLACK+DECKER", "LG"))])
    tokens = tokenize(text)
    assert [match.is_near for match in dictionary.matches(tokens, near=True) if match.length == len(tokens)] == is_near
    assert not any(match.is_near for match in dictionary.matches(tokens))
