"""This is the transition-based chunker of Lample et al. 2016, batched so that all texts act at each step.

OUT moves a word from the buffer to the output, SHIFT moves it onto the stack, and REDUCE makes a span of the stack.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from weaksup.engine import MatchRows, TaggedBatch
from weaksup.taggers.examples import Example
from weaksup.taggers.packing import Packing
from weaksup.taggers.words import WordInputs, WordTagger
from weaksup.tags import FORBIDDEN, OUTSIDE
from weaksup.tokenized import IntArray, Tokenized, to_offsets

HIDDEN = 100
ACTION_WIDTH = 16
# Actions are numbered as tags, so that the head grows as any other: OUT is outside, and a label's REDUCE is its begin
# tag. SHIFT is the first inside tag.
SHIFT = 2
ACTION_ROWS = 101

State = tuple[Tensor, Tensor]


class StackLstmTagger(WordTagger):
    name = "stack-lstm"

    def __init__(self, labels: Sequence[str], inputs: WordInputs, **options: Any) -> None:
        super().__init__(labels, inputs, HIDDEN, **options)
        self.narrow = nn.Linear(inputs.width, HIDDEN)
        self.buffer = nn.LSTM(HIDDEN, HIDDEN)
        self.stack, self.output = nn.LSTMCell(HIDDEN, HIDDEN), nn.LSTMCell(HIDDEN, HIDDEN)
        self.actions, self.history = nn.Embedding(ACTION_ROWS, ACTION_WIDTH), nn.LSTMCell(ACTION_WIDTH, ACTION_WIDTH)
        self.compose = nn.Linear(HIDDEN + ACTION_WIDTH, HIDDEN)
        self.merge = nn.Linear(3 * HIDDEN + ACTION_WIDTH, HIDDEN)

    def _vectors(self, words: Sequence[str], offsets: IntArray, added: Tensor | None) -> Tensor:
        narrowed: Tensor = self.narrow(self._embed(words, added))
        return narrowed

    def loss(self, examples: Sequence[Example]) -> Tensor:
        words = [token.text for item in examples for token in item.tokens]
        tags = np.concatenate([self.tagset.encode(item.tokens, item.spans) for item in examples])
        steps = self._steps(words, to_offsets([len(item.tokens) for item in examples]), tags)
        scores, actions = zip(*((scores, actions) for scores, actions, _, _ in steps), strict=True)
        targets = self._tensor(np.concatenate(actions))
        return nn.functional.cross_entropy(torch.cat(scores), targets, reduction="sum") / len(examples)

    @torch.inference_mode()
    def _tag(self, text: Tokenized, matches: MatchRows) -> TaggedBatch:
        tags = np.zeros(len(text.words), np.int64)
        for _, actions, cursors, depths in self.eval()._steps(text.words, text.offsets, None) if text.words else ():
            reduces = actions % 2 == 1
            for begin, stop, length in zip(actions[reduces], cursors[reduces], depths[reduces], strict=True):
                tags[stop - length : stop] = begin + (np.arange(length) > 0)
        return TaggedBatch(self.labels, text, matches, self.tagset.decode(tags, text))

    def _steps(
        self, words: Sequence[str], offsets: IntArray, tags: IntArray | None
    ) -> Iterator[tuple[Tensor, IntArray, IntArray, IntArray]]:
        """Yield at each step, per unfinished text: the action scores, the action taken, the next token, and how many
        tokens the stack holds. Given `tags`, it takes the actions that lead to them."""
        packing, vectors = Packing(offsets), self._vectors(words, offsets, None)
        ahead = nn.functional.pad(packing.run(self.buffer, vectors, backward=True), (0, 0, 0, 1))
        cursors, stops, depths = packing.firsts, packing.stops, np.zeros_like(packing.firsts)
        stack, output, history = (
            (vectors.new_zeros(len(cursors), width),) * 2 for width in (HIDDEN, HIDDEN, ACTION_WIDTH)
        )
        while len(cursors):
            has_word = cursors < stops
            current = np.where(has_word, cursors, -1)
            state = self.merge(self.dropout(torch.cat([ahead[current], stack[0], output[0], history[0]], 1))).relu()
            penalties = np.full((len(cursors), len(self.tagset)), FORBIDDEN, np.float32)
            penalties[has_word & (depths == 0), OUTSIDE] = penalties[has_word, SHIFT] = penalties[depths > 0, 1::2] = 0
            scores = self.head(state) + self._tensor(penalties)
            actions = scores.argmax(1).numpy(force=True) if tags is None else _oracle(tags, cursors, has_word, depths)
            yield scores, actions, cursors, depths

            word, taken = vectors[current], self.actions(self._tensor(actions % ACTION_ROWS))
            shifts, reduces = (self._tensor(mask)[:, None] for mask in (actions == SHIFT, actions % 2 == 1))
            emitted = torch.where(reduces, self.compose(torch.cat([stack[0], taken], 1)).tanh(), word)
            written, pushed = self.output(emitted, output), self.stack(word, stack)
            cursors, depths = cursors + (actions % 2 == 0), (depths + 1) * (actions == SHIFT)
            active = np.flatnonzero((cursors < stops) | (depths > 0))
            cursors, stops, depths = cursors[active], stops[active], depths[active]
            output = _rows([torch.where(shifts, *pair) for pair in zip(output, written, strict=True)], active)
            stack = _rows([part * shifts for part in pushed], active)
            history = _rows(self.history(taken, history), active)


def _rows(state: Sequence[Tensor], rows: IntArray) -> State:
    return state[0][rows], state[1][rows]


def _oracle(tags: IntArray, cursors: IntArray, has_word: np.ndarray, depths: IntArray) -> IntArray:
    ahead = np.where(has_word, tags.take(cursors, mode="clip"), OUTSIDE)
    span_is_over = (depths > 0) & ((ahead == OUTSIDE) | (ahead % 2 == 1))
    return np.where(span_is_over, tags.take(cursors - depths, mode="clip"), np.where(ahead == OUTSIDE, OUTSIDE, SHIFT))
