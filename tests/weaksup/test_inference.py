import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from tests import toy
from weaksup import engine
from weaksup.dictionary.fusion import annotate
from weaksup.dictionary.matching import Dictionary
from weaksup.inference import graph
from weaksup.inference.precision import expected_f1_loss, hasten, load_engine
from weaksup.spans import Entry
from weaksup.tagger_specs import tagger_class
from weaksup.tokenized import Tokenized
from weaksup.tokens import tokenize

QUERIES = [f"{record.text}{tail}" for record in toy.gold() for tail in ("", " now")]
ODD = ["", "joes", " \n", "best 火锅 at 兄弟 " * 30, "\u200b\u00ad", "x" * 5000, "👨‍👩‍👧 e\u0301 soho", ""]
DICTIONARY = Dictionary([Entry("ramen", "dish"), Entry("at 兄弟", "place"), Entry("兄弟", "merchant")])


@pytest.fixture
def folder(seed_folder, tmp_path):
    return shutil.copytree(seed_folder, tmp_path / "model")


def emissions(model, texts):
    return np.concatenate([reading.emissions for reading in model.tag_batches(texts, DICTIONARY)])


@given(st.lists(st.text() | st.text("a1_甲 \r\n\u0301\u200d\ufe0f👍🏽🇳🇴가ᄀᆨक्षำ\u0600\ud800")))
def test_texts_tokenized_at_once_have_the_same_tokens(texts):
    text = Tokenized(texts)
    assert [text.tokens(row) for row in range(len(texts))] == list(map(tokenize, texts))


@pytest.mark.parametrize(
    ("architecture", "family", "is_compiled"),
    [
        ("transformer", "bert", True),
        ("transformer", "roberta", True),
        ("transformer", "xlm-roberta", True),
        ("transformer", "mpnet", True),
        ("transformer", "electra", False),
        ("idcnn", "bert", True),
    ],
)
def test_an_engine_scores_as_torch_does(architecture, family, is_compiled, encoder, tmp_path):
    source = shutil.copytree(encoder, tmp_path / "encoder")
    shape = {
        key: value for key, value in json.loads((source / "config.json").read_text()).items() if key != "model_type"
    }
    transformers.AutoModel.from_config(transformers.AutoConfig.for_model(family, **shape)).save_pretrained(source)
    tagger = tagger_class(architecture).create(["dish", "merchant", "place"], encoder=str(source))
    tagger.enable_hints()
    for weights in tagger.parameters():
        weights.data += 0.1 * torch.randn_like(weights)
    tagger.save(tmp_path / "model")
    opened = load_engine(tmp_path / "model")
    assert isinstance(opened, torch.nn.Module) != is_compiled
    for model in (tagger, opened):
        model.rename(["dish", "place", "place"])
    texts = [*ODD, *QUERIES]
    np.testing.assert_allclose(emissions(opened, texts), emissions(tagger, texts), atol=2e-4)


def test_int8_is_used_once_it_has_passed_the_check(folder):
    assert load_engine(folder).precision == hasten(folder, QUERIES[:20]).precision == "float32"
    assert hasten(folder, QUERIES).precision == load_engine(folder).precision == "int8"
    quick, exact = load_engine(folder), load_engine(folder, exact=True)
    assert 0 < np.abs(emissions(quick, QUERIES) - emissions(exact, QUERIES)).max() < 0.5
    assert quick.predict(QUERIES) == exact.predict(QUERIES)


def test_int8_that_reads_differently_is_not_used(folder, monkeypatch):
    linear = graph.Graph.linear

    def broken(self, name, values, weight, bias, **options):
        return linear(self, name, values, weight if self._ranges is None else -99 * weight, bias, **options)

    monkeypatch.setattr(graph.Graph, "linear", broken)
    assert hasten(folder, QUERIES).precision == load_engine(folder).precision == "float32"


def test_the_expected_loss_is_that_of_the_spans_given_up(tagger):
    tagger.calibration = None
    [exact] = tagger.tag_batches(QUERIES[:10])
    [other] = tagger.tag_batches(QUERIES[:10])
    assert expected_f1_loss([exact], [other]) == 0
    other.predictions = [()] * 10
    chances = [found.confidence for prediction in annotate(tagger, QUERIES[:10]) for found in prediction.findings]
    assert expected_f1_loss([exact], [other]) == pytest.approx(np.mean(chances))


def test_a_text_reads_the_same_in_int8_whatever_its_batch_block_or_thread(folder, monkeypatch):
    quick, texts = hasten(folder, QUERIES), [*ODD, *QUERIES]
    alone = [annotate(quick, [text], DICTIONARY)[0] for text in texts]
    monkeypatch.setattr(engine, "CHARACTERS_PER_BATCH", 500)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    together = annotate(quick, texts, DICTIONARY)
    assert [some.spans for some in together] == [some.spans for some in alone]
    assert [some.confidence for some in together] == pytest.approx([some.confidence for some in alone], abs=1e-4)


@pytest.mark.skipif(torch.cuda.is_available(), reason="on a GPU, torch does the reading")
def test_a_saved_model_predicts_without_torch(seed_folder):
    program = "import sys, weaksup; print(weaksup.load(sys.argv[1]).predict(['joes in soho']), 'torch' in sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", program, seed_folder], capture_output=True, text=True, check=True
    ).stdout
    assert printed == "[(Span(start=0, end=4, label='merchant'), Span(start=8, end=12, label='place'))] False\n"
