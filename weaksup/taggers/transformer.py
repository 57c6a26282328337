"""This tagger puts a Hugging Face encoder under the shared head and CRF."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, Self

import huggingface_hub.utils
import numpy as np
import torch
import transformers
from torch import Tensor, nn
from transformers.initialization import no_init_weights

from weaksup.errors import WeaksupError
from weaksup.inference.batching import WindowBatch, Windows
from weaksup.inference.subwords import SPECIAL_TOKENS, SubwordTokenizer
from weaksup.model_files import ENCODER_FOLDER
from weaksup.taggers.crf import Softmax
from weaksup.taggers.crf_tagger import CrfTagger
from weaksup.taggers.dropout import speed_up_dropout
from weaksup.taggers.network import best_device
from weaksup.taggers.neural import NeuralTagger
from weaksup.tokenized import IntArray

PIECES_PER_BATCH = 4096
# Splitting a batch costs about as much as this many padded positions: the weights are read once more.
MAX_PADDING_PER_BATCH = 160
MLP_WIDTH = 256
FROZEN_STEP_MULTIPLIER = 3


class EncoderTagger(NeuralTagger):
    """This is the base class of the taggers whose token vectors come from a Hugging Face encoder."""

    def __init__(self, labels: Sequence[str], encoder: Any, subwords: SubwordTokenizer, **options: Any) -> None:
        width = encoder.config.hidden_size
        super().__init__(labels, MLP_WIDTH if options.get("head") == "mlp" else width, **options)
        self.hidden = nn.Linear(width, MLP_WIDTH) if options.get("head") == "mlp" else None
        if options.get("frozen"):
            encoder.requires_grad_(False)
            self.step_multiplier = FROZEN_STEP_MULTIPLIER
        if getattr(encoder, "pooler", None) is not None:
            encoder.pooler = None
        # A few hundred examples would move only the words they hold, away from all the others.
        encoder.get_input_embeddings().requires_grad_(False)
        self.encoder = encoder
        self._attention = encoder.config._attn_implementation
        speed_up_dropout(self)
        self.subwords = subwords

    @classmethod
    def create(
        cls,
        labels: Sequence[str],
        *,
        encoder: str,
        layers: int | None = None,
        at_most: int | None = None,
        **options: Any,
    ) -> Self:
        """Return an untrained tagger that keeps exactly `layers` of the encoder's layers, or `at_most` so many."""
        try:
            with _quietly():
                config = transformers.AutoConfig.from_pretrained(encoder, trust_remote_code=False)
                if config.is_encoder_decoder:
                    raise WeaksupError(
                        "{encoder} is an encoder-decoder model; choose an encoder such as BERT.", encoder=encoder
                    )
                if at_most is not None:
                    layers = min(at_most, config.num_hidden_layers)
                if layers is not None:
                    if not 1 <= layers <= config.num_hidden_layers:
                        raise WeaksupError(
                            "{encoder} has {depth} layers, so it cannot keep {layers}.",
                            encoder=encoder,
                            depth=config.num_hidden_layers,
                            layers=layers,
                        )
                    config.num_hidden_layers = layers
                # The dropout inside attention cannot be swapped for the quick one.
                config.attention_probs_dropout_prob = 0.0
                model = transformers.AutoModel.from_pretrained(
                    encoder, config=config, dtype=torch.float32, trust_remote_code=False
                )
                subwords = _subwords(encoder)
        except (OSError, ValueError, UnpicklingError) as error:
            raise WeaksupError(
                "The encoder {encoder!r} could not be loaded. Check its name and the connection to huggingface.co, "
                "or download it elsewhere and give its folder as the encoder.",
                encoder=encoder,
            ) from error
        return cls(labels, model, subwords, **options).to(best_device())

    @classmethod
    def _from_config(cls, folder: Path, labels: Sequence[str], **options: Any) -> Self:
        with _quietly(), no_init_weights():
            config = transformers.AutoConfig.from_pretrained(folder / ENCODER_FOLDER, trust_remote_code=False)
            model = transformers.AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
        return cls(labels, model, SubwordTokenizer.load(folder / ENCODER_FOLDER), **options)

    def _save_config(self, folder: Path) -> None:
        self.encoder.config.save_pretrained(folder / ENCODER_FOLDER)
        self.subwords.save(folder / ENCODER_FOLDER)

    @property
    def learning_rate(self) -> float:
        width: int = self.encoder.config.hidden_size
        return 2e-4 if width <= 512 else 6e-5 if width <= 768 else 2e-5

    @property
    def input_width(self) -> int:
        width: int = self.encoder.get_input_embeddings().embedding_dim
        return width

    def top_parameters(self) -> list[nn.Parameter]:
        return [*super().top_parameters(), *(self.hidden.parameters() if self.hidden else ())]

    def train(self, mode: bool = True) -> Self:
        # On a CPU the fused attention kernel is the quicker one forwards, and by far the slower one backwards.
        with _quietly():
            self.encoder.set_attn_implementation("eager" if mode and self.device.type == "cpu" else self._attention)
        return super().train(mode)

    def _vectors(self, words: Sequence[str], offsets: IntArray, added: Tensor | None) -> Tensor:
        """Return each token's vector, which is the mean of its pieces' vectors."""
        windows = Windows(self.subwords, getattr(self.encoder.config, "max_position_embeddings", None), words, offsets)
        batches = windows.batches(budget=PIECES_PER_BATCH, padding=MAX_PADDING_PER_BATCH)
        states = torch.cat([self._encode(batch, added) for batch in batches]).float()
        if self.hidden:
            states = nn.functional.gelu(self.hidden(self.dropout(states))).float()
        in_order = np.concatenate([batch.pieces for batch in batches]).argsort()
        return nn.functional.embedding_bag(self._tensor(in_order), states, self._tensor(windows.piece_offsets[:-1]))

    def _encode(self, batch: WindowBatch, added: Tensor | None) -> Tensor:
        """Return the hidden states of the pieces in `batch.pieces`."""
        embedded = self.encoder.get_input_embeddings()(self._tensor(batch.ids))  # (windows, length, width)
        if added is not None:
            indices = self._tensor(batch.token_indices)
            embedded = embedded + added[indices] * (indices >= 0).unsqueeze(2)
        states: Tensor = self.encoder(inputs_embeds=embedded, attention_mask=self._tensor(batch.mask)).last_hidden_state
        return states.flatten(0, 1).index_select(0, self._tensor(batch.cells))


class TransformerTagger(EncoderTagger, CrfTagger):
    name = "transformer"


class SoftmaxTagger(TransformerTagger):
    """This tagger scores each token's tag alone."""

    name = "transformer-softmax"
    crf_class = Softmax


def _subwords(encoder: str) -> SubwordTokenizer:
    # RoBERTa takes a word with no space before it for the middle of a word.
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder, add_prefix_space=True, trust_remote_code=False)
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise WeaksupError("{encoder} has no tokenizer.json; choose an encoder such as BERT.", encoder=encoder)
    return SubwordTokenizer(tokenizer.backend_tokenizer, {role: getattr(tokenizer, role) for role in SPECIAL_TOKENS})


@contextmanager
def _quietly() -> Iterator[None]:
    """Silence progress bars and the report of unused weights, which is expected of a cut or headless encoder."""
    logs = [transformers.logging, huggingface_hub.utils.logging]
    levels = [log.get_verbosity() for log in logs]
    had_bars = transformers.logging.is_progress_bar_enabled()
    for log in logs:
        log.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        for log, level in zip(logs, levels, strict=True):
            log.set_verbosity(level)
        if had_bars:
            transformers.logging.enable_progress_bar()
