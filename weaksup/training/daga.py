"""In DAGA (Ding et al. 2020), a small language model learns the gold, each tag before its word, and writes more."""

from collections import Counter
from collections.abc import Container, Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from weaksup.messages import Message
from weaksup.spans import Record, Span
from weaksup.splits import text_key
from weaksup.taggers.examples import BatchSource
from weaksup.taggers.network import Network, best_device
from weaksup.tokens import token_range, tokenize

if TYPE_CHECKING:
    from weaksup.training.trainer import Trainer

WIDTH = 200
BATCH = 32
PASSES = 40
MAX_STEPS = 1_500
MAX_SYMBOLS = 120
SAMPLES_PER_GOLD = 10
MAX_SAMPLES = 10_000

# A word, with the space before it if there is one, or a tag: its label, and whether it begins a span.
Symbol = str | tuple[str, bool]
END = ""


def linearise(record: Record) -> list[Symbol]:
    tokens, tags = tokenize(record.text, record.spans), {}
    for span in record.spans:
        first, stop = token_range(tokens, span)
        tags.update({index: (span.label, index == first) for index in range(first, stop)})
    symbols: list[Symbol] = []
    for index, token in enumerate(tokens):
        is_spaced = token.start > tokens[index - 1].end if index else token.text.isascii()
        symbols += [*([tags[index]] if index in tags else []), " " * is_spaced + token.text]
    return symbols


def parse(symbols: Sequence[Symbol]) -> Record | None:
    """Parse the symbols, or return None if a tag lacks its word or continues no span of its own label."""
    text, spans, tag = "", list[Span](), None
    for symbol in symbols:
        if isinstance(symbol, tuple):
            if tag or not (symbol[1] or (spans and spans[-1][1:] == (len(text), symbol[0]))):
                return None
            tag = symbol
            continue
        text = (text + symbol).lstrip()
        if tag:
            spans.append(Span(len(text) - len(symbol.lstrip()) if tag[1] else spans.pop().start, len(text), tag[0]))
        tag = None
    return None if tag else Record(text, tuple(spans))


def filter_samples(
    samples: Sequence[Record | None], gold: Sequence[Record], excluded_keys: Container[int]
) -> list[Record]:
    """Return the samples that are well formed, have a span, are new, and whose text never came with other spans."""
    known = {text_key(record.text) for record in gold}
    distinct = dict.fromkeys(sample for sample in samples if sample)
    variants = Counter(text_key(sample.text) for sample in distinct)
    keyed = ((text_key(sample.text), sample) for sample in distinct if sample.spans)
    return [sample for key, sample in keyed if variants[key] == 1 and key not in known and key not in excluded_keys]


class _LanguageModel(Network):
    learning_rate = 1e-2
    supports_half_precision = False
    keeps_checkpoints = False  # so that a later attempt writes the same queries

    def __init__(self, symbols: int) -> None:
        super().__init__()
        self.embedding, self.dropout = nn.Embedding(symbols, WIDTH), nn.Dropout(0.3)
        self.lstm, self.head = nn.LSTM(WIDTH, WIDTH, batch_first=True), nn.Linear(WIDTH, symbols)

    def loss(self, examples: Sequence[Tensor]) -> Tensor:
        rows = nn.utils.rnn.pad_sequence(list(examples), batch_first=True, padding_value=-1).to(self.device)
        states, targets = self.lstm(self.dropout(self.embedding(rows[:, :-1].clamp(min=0))))[0], rows[:, 1:]
        return nn.functional.cross_entropy(self.head(self.dropout(states[targets >= 0])), targets[targets >= 0])

    @torch.inference_mode()
    def sample(self, count: int) -> list[list[int]]:
        """Sample `count` sequences, and return those that end in time. Symbol 0 starts a text and ends it."""
        rows, state, done = torch.zeros(count, 1, dtype=torch.long, device=self.device), None, []
        while len(rows) and rows.size(1) <= MAX_SYMBOLS:
            output, state = self.lstm(self.embedding(rows[:, -1:]), state)
            sampled = self.head(output[:, 0]).softmax(1).multinomial(1)
            active = sampled[:, 0] != 0
            done += rows[~active, 1:].tolist()
            rows, state = torch.cat([rows, sampled], 1)[active], (state[0][:, active], state[1][:, active])
        return done


def generate(gold: Sequence[Record], excluded_keys: Container[int], trainer: "Trainer") -> list[Record]:
    lines = [line for line in map(linearise, gold) if len(line) <= MAX_SYMBOLS]
    symbols = list(dict.fromkeys([END, *(symbol for line in lines for symbol in line)]))
    index_of = {symbol: index for index, symbol in enumerate(symbols)}
    rows = [torch.tensor([0, *map(index_of.__getitem__, line), 0]) for line in lines]
    if not rows:
        return []
    torch.manual_seed(trainer.random.randrange(2**32))
    model = _LanguageModel(len(symbols)).to(best_device())
    steps = min(MAX_STEPS, PASSES * (1 + len(rows) // BATCH))
    source = BatchSource(rows, BATCH, lambda row: row, use_all=False)
    trainer.run(Message("A language model learns the gold"), model, steps, source)
    samples = model.sample(min(MAX_SAMPLES, SAMPLES_PER_GOLD * len(gold)))
    return filter_samples([parse([symbols[index] for index in sample]) for sample in samples], gold, excluded_keys)
