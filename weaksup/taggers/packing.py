"""This module packs concatenated texts for recurrent networks: a step at a time, longest text first, no padding."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from weaksup.tokenized import IntArray, to_offsets


class Packing:
    """Step t holds a token of each of the first `sizes[t]` texts. `forward` and `backward` give that order."""

    def __init__(self, offsets: IntArray) -> None:
        lengths = np.diff(offsets)
        order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
        self.firsts, self.stops = offsets[order], offsets[order + 1]
        self.sizes = np.bincount(lengths)[::-1].cumsum()[-2::-1].copy()
        steps = np.arange(len(self.sizes)).repeat(self.sizes)
        ranks = np.arange(len(steps)) - to_offsets(self.sizes)[steps]
        self.forward, self.backward = self.firsts[ranks] + steps, self.stops[ranks] - 1 - steps

    def run(self, lstm: nn.LSTM, inputs: Tensor, *, backward: bool = False) -> Tensor:
        """Return the LSTM's output at each token; shape (tokens, width)."""
        order = self.backward if backward else self.forward
        outputs: Tensor = lstm(PackedSequence(inputs[order], torch.from_numpy(self.sizes)))[0].data
        return outputs[order.argsort()]
