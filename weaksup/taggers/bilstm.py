"""This is the BiLSTM-CRF of Lample et al. 2016."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from weaksup.taggers.crf_tagger import CrfTagger
from weaksup.taggers.packing import Packing
from weaksup.taggers.words import WordInputs, WordTagger
from weaksup.tokenized import IntArray

HIDDEN = 128


class BilstmTagger(WordTagger, CrfTagger):
    name = "bilstm"

    def __init__(self, labels: Sequence[str], inputs: WordInputs, **options: Any) -> None:
        super().__init__(labels, inputs, 2 * HIDDEN, **options)
        self.lstm = nn.LSTM(inputs.width, HIDDEN, bidirectional=True)

    def _vectors(self, words: Sequence[str], offsets: IntArray, added: Tensor | None) -> Tensor:
        return Packing(offsets).run(self.lstm, self._embed(words, added))
