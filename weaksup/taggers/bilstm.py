"""The BiLSTM-CRF of Lample et al. 2016."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from weaksup.taggers.packing import Packing
from weaksup.taggers.words import WordInputs, WordTagger
from weaksup.tokenized import Integers

HIDDEN = 128


class BilstmTagger(WordTagger):
    architecture = "bilstm"

    def __init__(self, labels: Sequence[str], inputs: WordInputs, **options: Any) -> None:
        super().__init__(labels, inputs, 2 * HIDDEN, **options)
        self.lstm = nn.LSTM(inputs.width, HIDDEN, bidirectional=True)

    def _vectors(self, words: Sequence[str], edges: Integers, added: Tensor | None) -> Tensor:
        return Packing(edges).run(self.lstm, self._read(words, added))
