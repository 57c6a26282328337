"""A Hugging Face encoder under the shared head and CRF."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

import huggingface_hub.utils
import torch
import transformers
from torch import Tensor, nn
from transformers.initialization import no_init_weights

from weaksup.errors import WeaksupError
from weaksup.inference.batching import TOKENS_PER_BATCH, batches_by_length
from weaksup.taggers.base import Tagger, best_device
from weaksup.taggers.dropout import speed_up_dropout
from weaksup.taggers.pieces import Splitter, Window
from weaksup.tokens import Token

ENCODER_FOLDER = "encoder"
MAX_WINDOW = 256


class TransformerTagger(Tagger):
    architecture = "transformer"

    def __init__(self, labels: Sequence[str], encoder: Any, tokenizer: Any) -> None:
        super().__init__(labels, encoder.config.hidden_size)
        if getattr(encoder, "pooler", None) is not None:
            encoder.pooler = None
        # A few hundred examples would move only the words they hold, away from all the others.
        encoder.get_input_embeddings().requires_grad_(False)
        self.encoder = encoder
        self._attention = encoder.config._attn_implementation
        speed_up_dropout(self)
        # RoBERTa spends two of its positions on padding.
        positions = getattr(encoder.config, "max_position_embeddings", MAX_WINDOW + 2) - 2
        self.splitter = Splitter(tokenizer, min(MAX_WINDOW, positions))

    @classmethod
    def create(cls, labels: Sequence[str], *, encoder: str, layers: int | None = None) -> Self:
        try:
            with _quietly():
                config = transformers.AutoConfig.from_pretrained(encoder, trust_remote_code=False)
                if config.is_encoder_decoder:
                    raise WeaksupError(
                        "{encoder} is an encoder-decoder model; choose an encoder such as BERT.", encoder=encoder
                    )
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
                tokenizer = _load_tokenizer(encoder)
        except (OSError, ValueError) as error:
            raise WeaksupError(
                "The encoder {encoder!r} could not be loaded. Check its name and the connection to huggingface.co, "
                "or download it elsewhere and give its folder as the encoder.",
                encoder=encoder,
            ) from error
        return cls(labels, model, tokenizer).to(best_device())

    @classmethod
    def _rebuild(cls, folder: Path, labels: Sequence[str]) -> Self:
        with _quietly(), no_init_weights():
            config = transformers.AutoConfig.from_pretrained(folder / ENCODER_FOLDER, trust_remote_code=False)
            model = transformers.AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
            tokenizer = _load_tokenizer(folder / ENCODER_FOLDER)
        return cls(labels, model, tokenizer)

    def _save_shape(self, folder: Path) -> None:
        self.encoder.config.save_pretrained(folder / ENCODER_FOLDER)
        self.splitter.tokenizer.save_pretrained(folder / ENCODER_FOLDER)

    @property
    def learning_rate(self) -> float:
        width: int = self.encoder.config.hidden_size
        return 2e-4 if width <= 512 else 6e-5 if width <= 768 else 2e-5

    @property
    def input_width(self) -> int:
        width: int = self.encoder.get_input_embeddings().embedding_dim
        return width

    def train(self, mode: bool = True) -> Self:
        # On a CPU the fused attention kernel is the quicker one forwards, and by far the slower one backwards.
        with _quietly():
            self.encoder.set_attn_implementation("eager" if mode and self.device.type == "cpu" else self._attention)
        return super().train(mode)

    def _vectors(self, rows: Sequence[Sequence[Token]], added: Tensor | None) -> Tensor:
        """A token's vector is the mean of its pieces'."""
        row_of, windows = zip(
            *((row, window) for row, tokens in enumerate(rows) for window in self.splitter.windows(tokens)), strict=True
        )
        states = []
        offsets = [0] * len(windows)  # where each window's pieces begin among all the states
        total = 0
        for group in batches_by_length([len(window.ids) for window in windows], budget=2 * TOKENS_PER_BATCH):
            encoded = self._encode([windows[index] for index in group], [row_of[index] for index in group], added)
            for index in group:
                offsets[index] = total
                total += encoded.size(1)
            states.append(encoded.flatten(0, 1))
        bags = [
            range(offset + first, offset + stop)
            for window, offset in zip(windows, offsets, strict=True)
            for first, stop in window.ranges
        ]
        vectors = nn.functional.embedding_bag(  # (all tokens, width)
            torch.tensor([piece for bag in bags for piece in bag], device=self.device),
            torch.cat(states).float(),
            torch.tensor([0, *accumulate(map(len, bags[:-1]))], device=self.device),
        )
        return nn.utils.rnn.pad_sequence(list(vectors.split([len(tokens) for tokens in rows])), batch_first=True)

    def _encode(self, windows: Sequence[Window], rows: Sequence[int], added: Tensor | None) -> Tensor:
        """Shape (windows, pieces, width). `rows` says which row of `added` each window belongs to."""
        lengths = [len(window.ids) for window in windows]

        def padded(lists: Iterable[list[int]], filler: int) -> Tensor:
            return torch.tensor([some + [filler] * (max(lengths) - len(some)) for some in lists], device=self.device)

        embedded = self.encoder.get_input_embeddings()(
            padded((window.ids for window in windows), self.splitter.padding)
        )
        if added is not None:
            owners = padded((window.owners for window in windows), -1)  # (windows, pieces)
            embedded = embedded + added[torch.tensor(rows).unsqueeze(1), owners] * (owners >= 0).unsqueeze(2)
        mask = torch.arange(max(lengths)) < torch.tensor(lengths).unsqueeze(1)
        states: Tensor = self.encoder(inputs_embeds=embedded, attention_mask=mask.to(self.device)).last_hidden_state
        return states


def _load_tokenizer(source: str | Path) -> Any:
    # RoBERTa takes a word with no space before it for the middle of a word.
    return transformers.AutoTokenizer.from_pretrained(source, add_prefix_space=True, trust_remote_code=False)


@contextmanager
def _quietly() -> Iterator[None]:
    """Without the report of unused weights, which is expected of a cut or headless encoder, and without bars."""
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
