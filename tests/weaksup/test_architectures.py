"""The contract that every architecture keeps, and what is particular to some."""

import numpy as np
import pytest
import spacy
import torch
import transformers
from spacy.cli.init_config import init_config

from tests import toy
from weaksup.correction import correct
from weaksup.dictionary.fusion import annotate
from weaksup.errors import WeaksupError
from weaksup.inference.path_scorer import PathScorer
from weaksup.inference.precision import load_engine
from weaksup.metrics import score
from weaksup.spans import Entry
from weaksup.tagger_specs import TAGGERS
from weaksup.taggers import lattice, load_tagger
from weaksup.taggers.design import Design
from weaksup.taggers.packing import Packing
from weaksup.tokenized import Tokenized, to_offsets
from weaksup.training import auto, daga, distillation
from weaksup.training.material import Material
from weaksup.training.recipes import train_seed
from weaksup.training.trainer import Trainer

TRAIN, TEST = toy.gold()[:60], toy.gold()[60:]
TEXTS = [record.text for record in TEST]
ENTRIES = [Entry(text, "merchant") for text in toy.MERCHANTS] + [Entry(text, "dish") for text in toy.DISHES]
MATERIAL = Material(TRAIN, entries=ENTRIES, clicked={"北京": {"area": 1.0}})
DESIGNS = [
    *({"tagger": name} for name in TAGGERS),
    {"head": "mlp", "frozen": True, "scheme": "bioes"},
    {"tagger": "bilstm", "vectors": "learned", "characters": False},
]


def trained(encoder, **choices):
    trainer = Trainer()
    tagger = Design(encoder, **choices).create(MATERIAL.labels, MATERIAL, trainer)
    tagger.step_multiplier = 1
    train_seed(tagger, MATERIAL, trainer)
    return tagger


@pytest.mark.parametrize("choices", DESIGNS, ids=str)
def test_it_trains_is_saved_reads_corrects_teaches_and_is_fine_tuned(choices, encoder, tmp_path, monkeypatch):
    tagger, spec = trained(encoder, **choices), Design(encoder, **choices).spec
    tagger.save(tmp_path)
    engine, odd = load_engine(tmp_path), ["", " \n", "joes", "best 火锅 at 兄弟 " * 30, "\u200b", "x" * 5000]
    predictions = engine.predict(odd + TEXTS)
    assert predictions == [tagger.predict([text])[0] for text in odd + TEXTS]
    assert score(TEST, predictions[len(odd) :]).f1 > 0.85
    assert isinstance(tagger, torch.nn.Module) == (tagger.name != "spacy")

    sureness = {finding.confidence is None for found in annotate(engine, TEXTS) for finding in found.findings}
    assert sureness == {not isinstance(engine, PathScorer)} == {bool(spec.why_no_paths)}
    if isinstance(engine, PathScorer):
        assert correct(engine, {"ramen near soho": ["merchant"]})[0].chosen.log_ratio < 0
    else:
        with pytest.raises(WeaksupError, match="cannot score"):
            correct(engine, {})

    monkeypatch.setattr(distillation, "MIN_STEPS", 60)
    monkeypatch.setattr(distillation, "MAX_SYNTHETIC_PER_QUERY", 1)
    student = Design(encoder, "idcnn").create(engine.labels, MATERIAL, Trainer())
    distillation.distill(engine, student, MATERIAL, Trainer())
    assert score(TEST, student.predict(TEXTS)).f1 > 0.8

    monkeypatch.setattr(auto, "DICTIONARY_STEPS", 5)
    tuned = load_tagger(tmp_path)
    tuned.rename(["food", "merchant", "place"])
    tuned.grow(["brand"])
    gold = [toy.record(f"[{dish}|food] by [joes|brand]") for dish in toy.DISHES]
    auto.auto(tuned, Material(gold, entries=ENTRIES[:3]), Trainer())
    assert tuned.predict(["ramen near soho"])[0][0] == (0, 5, "food")


def test_an_option_of_another_tagger_is_refused():
    with pytest.raises(WeaksupError, match="bilstm has no option frozen"):
        Design("any", "bilstm", frozen=True)


def test_a_frozen_encoder_stays_as_it_was(encoder):
    before, after = (
        tagger.encoder.state_dict()
        for tagger in (Design(encoder).create([], MATERIAL, None), trained(encoder, frozen=True))
    )
    torch.testing.assert_close(before, after)


@pytest.mark.parametrize("family", ["Roberta", "XLMRoberta"])
def test_robertas_read_the_same_on_torch_and_compiled(family, encoder, tmp_path):
    config = getattr(transformers, f"{family}Config")(
        **transformers.BertConfig.from_pretrained(encoder).to_diff_dict() | {"pad_token_id": 0}
    )
    config.model_type = type(config).model_type
    getattr(transformers, f"{family}Model")(config).save_pretrained(tmp_path / "encoder")
    transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained(tmp_path / "encoder")
    tagger, text = Design(str(tmp_path / "encoder"), head="mlp").create(["dish"], MATERIAL, None), Tokenized(TEXTS)
    tagger.save(tmp_path / "model")
    scores = [
        engine.token_scores(text.words, text.offsets, None) for engine in (tagger, load_engine(tmp_path / "model"))
    ]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


def test_word_vectors_come_from_a_file_and_stay_with_the_model(encoder, file, tmp_path):
    path = file("2 3\nRamen 0 3 4\nsoho 1 0 0\n")
    Design(encoder, "bilstm", vectors=path, characters=False).create(["dish"], MATERIAL, None).save(tmp_path / "model")
    vectors = load_tagger(tmp_path / "model").inputs(["ramen", "unknown"]) / 3**0.5
    torch.testing.assert_close(vectors, torch.tensor([[0, 0.6, 0.8], [0, 0, 0]]))
    with pytest.raises(WeaksupError, match="line 2: expected a word and its numbers"):
        Design(encoder, "bilstm", vectors=file("a 1 2\nb 1 x\n")).create(["dish"], MATERIAL, None)


def test_the_batched_lattice_follows_the_papers_equations():
    torch.manual_seed(0)
    direction, tokens, words, hidden = lattice._Direction(4), torch.randn(7, 4), torch.randn(3, 4), lattice.HIDDEN
    stretches, packing = np.array([[2, 5], [0, 1], [4, 5]]), Packing(to_offsets([2, 5]))
    batched = direction(tokens, packing.forward, stretches[:, 1], packing.sizes, words, np.diff(stretches)[:, 0] + 1)
    states = []
    for at, token in enumerate(tokens):
        before, cell = (torch.zeros(hidden),) * 2 if at in (0, 2) else states[-1]
        gates = direction.token_gates(token)
        admit, show, new = (gates[:-hidden] + direction.token_memory(before)).chunk(3)
        offers = [(admit.sigmoid(), new.tanh())]
        for (first, last), word in zip(stretches, words, strict=True):
            if last == at:
                take, keep, fresh = (direction.word_gates(word) + direction.word_memory(states[first][0])).chunk(3)
                own = keep.sigmoid() * states[first][1] + take.sigmoid() * fresh.tanh()
                offers.append(((gates[-hidden:] + direction.link(own)).sigmoid(), own))
        weights, cells = map(torch.stack, zip(*offers, strict=True))
        cell = (
            (weights.softmax(0) * cells).sum(0) if len(offers) > 1 else (1 - weights[0]) * cell + weights[0] * cells[0]
        )
        states.append((show.sigmoid() * cell.tanh(), cell))
    torch.testing.assert_close(batched, torch.stack([state[0] for state in states]))


def test_a_spacy_pipeline_keeps_its_other_components_and_opens_in_spacy(encoder, tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("textcat_multilabel").add_label("hungry")
    nlp.initialize()
    nlp.to_disk(tmp_path / "given")
    trained(encoder, tagger="spacy", pipeline=str(tmp_path / "given")).save(tmp_path / "model")
    document = spacy.load(tmp_path / "model")("ramen near soho")
    assert [(entity.text, entity.label_) for entity in document.ents] == [("ramen", "dish"), ("soho", "place")]
    assert document.cats == nlp("ramen near soho").cats


def test_a_spacy_pipeline_whose_ner_shares_its_tok2vec_still_tags_as_before(encoder, tmp_path):
    config = init_config(pipeline=["tagger", "ner"], optimize="efficiency", silent=True)
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    nlp.get_pipe("ner").add_label("PERSON")
    for tag in "ABC":
        nlp.get_pipe("tagger").add_label(tag)
    nlp.initialize()
    assert set(nlp.get_pipe("tok2vec").listening_components) == {"tagger", "ner"}
    nlp.to_disk(tmp_path / "given")
    trained(encoder, tagger="spacy", pipeline=str(tmp_path / "given")).save(tmp_path / "model")
    before, after = (some("ramen near soho") for some in (nlp, spacy.load(tmp_path / "model")))
    assert [(entity.text, entity.label_) for entity in after.ents] == [("ramen", "dish"), ("soho", "place")]
    assert np.array_equal(after.tensor, before.tensor)
    assert [token.tag_ for token in after] == [token.tag_ for token in before]
    assert load_engine(tmp_path / "model").predict(["ramen near soho"])[0][0] == (0, 5, "dish")


def test_spacy_cuts_mixed_text_where_spans_end(encoder, tmp_path):
    gold = [toy.record("[北京|place][火锅|dish] from [joes|merchant][24|place] in the park by the river")]
    tagger = Design(encoder, "spacy").create(MATERIAL.labels, Material(gold), Trainer())
    tagger.save(tmp_path)
    assert [token.text for token in spacy.load(tmp_path)(gold[0].text)][:7] == [*"北京火锅", "from", "joes", "24"]


def test_a_line_of_tags_and_words_gives_its_record_back_and_a_malformed_one_nothing():
    records = [*TRAIN, toy.record("[joe's 2|merchant][火锅|dish]!")]
    assert [daga.parse(daga.linearise(record)) for record in records] == records
    begin, inside = ("dish", True), ("dish", False)
    malformed = [
        [inside, "a"],
        [begin],
        [begin, begin, "a"],
        [begin, "a", " b", inside, " c"],
        [("place", True), "a", inside, " b"],
    ]
    assert {daga.parse(line) for line in malformed} == {None}


def test_generated_queries_are_new_consistent_and_never_a_dev_query():
    marked = ["[a|dish]", "[a|dish]", "[b|dish]", "[B|place]", "[gold|dish]", "[dev|dish]", "bare"]
    samples = [*map(toy.record, marked), None]
    assert daga.filter_samples(samples, [toy.record("GOLD")], {daga.text_key("dev")}) == [toy.record("[a|dish]")]
    generated = daga.generate(TRAIN[:30], set(), Trainer())
    assert len(set(generated) & set(toy.gold()[30:])) > 10
