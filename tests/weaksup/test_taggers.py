import shutil
import subprocess
import sys

import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from weaksup.errors import WeaksupError
from weaksup.inference.batching import Windows
from weaksup.inference.subwords import SubwordTokenizer
from weaksup.spans import Span
from weaksup.tagger_specs import tagger_class
from weaksup.taggers import load_tagger
from weaksup.taggers.dropout import ByteDropout
from weaksup.taggers.examples import Example
from weaksup.tokenized import Tokenized, to_offsets
from weaksup.tokens import tokenize

Transformer = tagger_class("transformer")


def test_a_text_reads_the_same_alone_and_in_a_batch(tagger):
    texts = ["joes", "best 火锅 at 兄弟 " * 30, "ramen near soho", "\u200b\u00ad", "x" * 5000]
    assert tagger.predict(texts) == [tagger.predict([text])[0] for text in texts]


def test_an_entity_far_beyond_the_encoders_positions_is_found(tagger):
    text = "joes in harlem " * 220 + "rosas in soho"
    assert Span(len(text) - 4, len(text), "place") in tagger.predict([text])[0]


@pytest.mark.parametrize("padding", [0, 160])
def test_windows_speak_for_each_piece_once_and_fit(tagger, padding):
    text = Tokenized(["joes", "", " ".join(["ramen", "abcdefghij", "烧", "q" * 50] * 40), "a b"])
    batches = Windows(tagger.subwords, 64, text.words, text.offsets).batches(budget=200, padding=padding)
    spoken = sorted(pair for batch in batches for pair in zip(batch.pieces, batch.ids.take(batch.cells), strict=True))
    assert spoken == list(enumerate(piece for word in text.words for piece in tagger.subwords.pieces(word)))
    assert max(batch.ids.shape[1] for batch in batches) == 62
    assert all(batch.mask.all() for batch in batches) == (padding == 0)


def test_a_sentencepiece_word_mark_does_not_stand_for_its_word():
    core = Tokenizer(models.Unigram([(piece, -1.0) for piece in ("<unk>", "<s>", "</s>", "▁", "▁a", "烧")], unk_id=0))
    core.pre_tokenizer = pre_tokenizers.Metaspace()
    core.decoder = decoders.Metaspace()
    core.post_processor = processors.TemplateProcessing(single="<s> $A </s>", special_tokens=[("<s>", 1), ("</s>", 2)])
    [batch] = Windows(SubwordTokenizer(core, {"unk_token": "<unk>"}), 64, ["烧", "A"], to_offsets([2])).batches(
        budget=64
    )
    assert batch.ids.tolist() == [[1, 5, 4, 2]]


def test_growing_the_tag_set_keeps_what_was_learned(tagger):
    rows = [Example(tokenize("ramen near soho"), ())]
    before, transitions = tagger.emissions(rows), tagger.crf.weights.transitions.clone()
    tagger.grow(["dish", "brand"])
    assert tagger.labels == ("dish", "merchant", "place", "brand")
    torch.testing.assert_close(tagger.emissions(rows)[..., :7], before)
    torch.testing.assert_close(tagger.crf.weights.transitions[:7, :7], transitions)


def test_an_encoder_can_be_cut_to_its_first_layers(encoder, tmp_path):
    Transformer.create(["dish"], encoder=encoder, layers=1).save(tmp_path)
    [kept] = load_tagger(tmp_path).encoder.encoder.layer
    first = Transformer.create(["dish"], encoder=encoder).encoder.encoder.layer[0]
    torch.testing.assert_close(kept.state_dict(), first.state_dict())
    with pytest.raises(WeaksupError, match="has 2 layers"):
        Transformer.create(["dish"], encoder=encoder, layers=3)


def test_an_encoder_that_cannot_be_had_says_what_to_do(tmp_path):
    with pytest.raises(WeaksupError, match="Check its name"):
        Transformer.create(["dish"], encoder=str(tmp_path))


class Touching:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_neither_an_encoders_pickle_nor_its_own_code_is_run(encoder, tmp_path):
    folder, sign = shutil.copytree(encoder, tmp_path / "encoder"), tmp_path / "ran"
    (folder / "model.safetensors").unlink()
    torch.save({"weight": Touching(sign)}, folder / "pytorch_model.bin")
    with pytest.raises(WeaksupError, match="could not be loaded"):
        Transformer.create(["dish"], encoder=str(folder))
    (folder / "own.py").write_text(f"open({str(sign)!r}, 'w')")
    (folder / "config.json").write_text('{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}')
    with pytest.raises(WeaksupError, match="could not be loaded"):
        Transformer.create(["dish"], encoder=str(folder))
    assert not sign.exists()


def test_byte_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = ByteDropout(0.25)(torch.ones(301, 333))
    assert (dropped == 0).float().mean().item() == pytest.approx(0.25, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)


def test_the_app_starts_without_torch():
    program = (
        "import django, sys; django.setup(); import labeling.urls, labeling.jobs.worker; print('torch' in sys.modules)"
    )
    command = ["env", "DJANGO_SETTINGS_MODULE=tests.settings", sys.executable, "-c", program]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "False\n"
