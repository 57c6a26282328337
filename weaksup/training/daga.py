"""DAGA (Ding et al. 2020): a small language model learns the gold with each tag before its word, and writes more."""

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
MOST_STEPS = 1_500
MOST_SYMBOLS = 120
SAMPLES_PER_GOLD = 10
MOST_SAMPLES = 10_000

# A word, with the space before it if there is one, or a tag: its label, and whether it begins a span.
Symbol = str | tuple[str, bool]
END = ""


def linearised(record: Record) -> list[Symbol]:
    tokens, tags = tokenize(record.text, record.spans), {}
    for span in record.spans:
        first, stop = token_range(tokens, span)
        tags.update({at: (span.label, at == first) for at in range(first, stop)})
    symbols: list[Symbol] = []
    for at, token in enumerate(tokens):
        is_spaced = token.start > tokens[at - 1].end if at else token.text.isascii()
        symbols += [*([tags[at]] if at in tags else []), " " * is_spaced + token.text]
    return symbols


def parsed(symbols: Sequence[Symbol]) -> Record | None:
    """None unless every tag has its word, and goes on only from a span of its own label."""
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


def filtered(samples: Sequence[Record | None], gold: Sequence[Record], excluded_keys: Container[int]) -> list[Record]:
    """Those that are well formed, have a span, are new, and whose text was never written with other spans."""
    known = {text_key(record.text) for record in gold}
    distinct = dict.fromkeys(sample for sample in samples if sample)
    readings = Counter(text_key(sample.text) for sample in distinct)
    keyed = ((text_key(sample.text), sample) for sample in distinct if sample.spans)
    return [sample for key, sample in keyed if readings[key] == 1 and key not in known and key not in excluded_keys]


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
        states, wanted = self.lstm(self.dropout(self.embedding(rows[:, :-1].clamp(min=0))))[0], rows[:, 1:]
        return nn.functional.cross_entropy(self.head(self.dropout(states[wanted >= 0])), wanted[wanted >= 0])

    @torch.inference_mode()
    def sample(self, count: int) -> list[list[int]]:
        """Those that come to an end. Symbol 0 starts a text and ends it."""
        rows, state, done = torch.zeros(count, 1, dtype=torch.long, device=self.device), None, []
        while len(rows) and rows.size(1) <= MOST_SYMBOLS:
            output, state = self.lstm(self.embedding(rows[:, -1:]), state)
            drawn = self.head(output[:, 0]).softmax(1).multinomial(1)
            going = drawn[:, 0] != 0
            done += rows[~going, 1:].tolist()
            rows, state = torch.cat([rows, drawn], 1)[going], (state[0][:, going], state[1][:, going])
        return done


def generate(gold: Sequence[Record], excluded_keys: Container[int], trainer: "Trainer") -> list[Record]:
    lines = [line for line in map(linearised, gold) if len(line) <= MOST_SYMBOLS]
    symbols = list(dict.fromkeys([END, *(symbol for line in lines for symbol in line)]))
    number_of = {symbol: number for number, symbol in enumerate(symbols)}
    rows = [torch.tensor([0, *map(number_of.__getitem__, line), 0]) for line in lines]
    if not rows:
        return []
    torch.manual_seed(trainer.random.randrange(2**32))
    model = _LanguageModel(len(symbols)).to(best_device())
    steps = min(MOST_STEPS, PASSES * (1 + len(rows) // BATCH))
    source = BatchSource(rows, BATCH, lambda row: row, use_all=False)
    trainer.run(Message("A language model learns the gold"), model, steps, source)
    samples = model.sample(min(MOST_SAMPLES, SAMPLES_PER_GOLD * len(gold)))
    return filtered([parsed([symbols[number] for number in sample]) for sample in samples], gold, excluded_keys)
