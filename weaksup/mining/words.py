"""This module holds many texts as one array of word ids, with a break wherever a phrase cannot continue."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from weaksup.tokenized import Tokenized, memoize
from weaksup.tokens import CJK_CHARACTER, fold

Ids = NDArray[np.int32]

BREAK = 0
# This punctuation can occur inside a name, but not at either end. It has the ids after BREAK.
JOINERS = "'’-&./+·"
TEXTS_PER_BLOCK = 20_000


class Vocabulary:
    def __init__(self) -> None:
        self._ids = {word: word_id for word_id, word in enumerate(["", *JOINERS])}
        self.id_of = memoize(self._id_of)

    def __len__(self) -> int:
        return len(self._ids)

    def _id_of(self, word: str) -> int:
        word = fold(word)
        if word not in self._ids and not any(map(str.isalnum, word)):
            return BREAK
        return self._ids.setdefault(word, len(self._ids))


_is_unspaced = memoize(lambda word: bool(CJK_CHARACTER.match(word)))


class Words:
    """Text i is `ids[offsets[i] : offsets[i + 1]]`. A break comes first, and ends each text.

    `starts` and `ends` are each word's character offsets in its own text.
    """

    def __init__(self, texts: Sequence[str], vocabulary: Vocabulary) -> None:
        self.texts = texts
        columns, offsets = [np.zeros((3, 1), np.int32)], [np.ones(1, np.int64)]
        for first in range(0, len(texts), TEXTS_PER_BLOCK):
            block, stops = _encode(Tokenized(texts[first : first + TEXTS_PER_BLOCK]), vocabulary)
            columns.append(block)
            offsets.append(offsets[-1][-1] + stops)
        self.ids, self.starts, self.ends = np.concatenate(columns, axis=1)
        self.offsets = np.concatenate(offsets)
        self.rows = np.arange(-1, len(texts), dtype=np.int32).repeat(np.diff(self.offsets, prepend=0))


def _encode(text: Tokenized, vocabulary: Vocabulary) -> tuple[np.ndarray, np.ndarray]:
    count, offsets = len(text.words), text.text_starts[:-1].repeat(np.diff(text.offsets))
    ids = np.fromiter(map(vocabulary.id_of, text.words), np.int32, count)
    # In a script that needs no spaces, a space is a deliberate boundary.
    unspaced = np.fromiter(map(_is_unspaced, text.words), bool, count)
    is_cut = unspaced[:-1] & unspaced[1:] & (text.ends[:-1] < text.starts[1:]) & (offsets[:-1] == offsets[1:])
    cuts, stops = np.flatnonzero(is_cut) + 1, text.offsets[1:]
    block = np.stack([ids, text.starts - offsets, text.ends - offsets]).astype(np.int32)
    with_breaks = np.insert(block, np.concatenate([cuts, stops]), BREAK, axis=1)
    return with_breaks, stops + cuts.searchsorted(stops) + np.arange(1, len(stops) + 1)
