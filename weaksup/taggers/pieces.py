"""From our tokens to an encoder's sub-word pieces, in windows that fit the encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from weaksup.examples import MASKED
from weaksup.tokens import Token, fold

MAX_PIECES_PER_TOKEN = 12


@dataclass(frozen=True)
class Window:
    """Piece ids between the encoder's markers, each piece's token (-1 for a marker), and the pieces of each
    token that this window speaks for."""

    ids: list[int]
    owners: list[int]
    ranges: list[tuple[int, int]]


class Splitter:
    """Splits each token on its own, so that no piece crosses a token's edge and every token has one."""

    def __init__(self, tokenizer: Any, max_pieces: int) -> None:
        self.tokenizer = tokenizer
        probe = tokenizer(["a"], is_split_into_words=True, return_special_tokens_mask=True)
        ordinary = [index for index, special in enumerate(probe["special_tokens_mask"]) if not special]
        self.prefix: list[int] = probe["input_ids"][: ordinary[0]]
        self.suffix: list[int] = probe["input_ids"][ordinary[-1] + 1 :]
        self.room = max_pieces - len(self.prefix) - len(self.suffix)
        self.padding: int = tokenizer.pad_token_id or 0
        self.unknown: int = self.padding if tokenizer.unk_token_id is None else tokenizer.unk_token_id
        self.pieces = lru_cache(maxsize=200_000)(self._pieces)

    def _pieces(self, word: str) -> list[int]:
        if word == MASKED:
            return [self.unknown if self.tokenizer.mask_token_id is None else self.tokenizer.mask_token_id]
        ids = self._encode(word)
        if self.unknown in ids:  # bert-base-chinese, for one, knows few capitals and wide letters
            ids = self._encode(fold(word))
        if len(ids) > 1 and not self.tokenizer.decode(ids[:1]).strip():  # SentencePiece's bare word mark
            ids = ids[1:]
        return ids[: min(MAX_PIECES_PER_TOKEN, self.room // 4)] or [self.unknown]

    def _encode(self, word: str) -> list[int]:
        ids: list[int] = self.tokenizer([word], is_split_into_words=True, add_special_tokens=False)["input_ids"]
        return ids

    def windows(self, tokens: Sequence[Token]) -> Iterator[Window]:
        """Overlapping windows that speak for each token once, in order, and give it context on both sides."""
        ids: list[int] = []
        owners: list[int] = []
        edges = [0]
        for index, token in enumerate(tokens):
            ids += self.pieces(token.text)
            owners += [index] * (len(ids) - len(owners))
            edges.append(len(ids))
        margin = self.room // 4
        token_index = 0
        while token_index < len(tokens):
            start = max(0, min(edges[token_index] - margin, len(ids) - self.room))
            stop = start + self.room
            limit = stop if stop >= len(ids) else stop - margin
            shift = len(self.prefix) - start
            ranges = []
            while token_index < len(tokens) and edges[token_index + 1] <= limit:
                ranges.append((edges[token_index] + shift, edges[token_index + 1] + shift))
                token_index += 1
            marked = [-1] * len(self.prefix) + owners[start:stop] + [-1] * len(self.suffix)
            yield Window(self.prefix + ids[start:stop] + self.suffix, marked, ranges)
