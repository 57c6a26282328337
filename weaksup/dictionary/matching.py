"""Finding a dictionary's entries in a text: on token boundaries, whatever their case, width and spacing."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from weaksup.dictionary.rules import Rule
from weaksup.spans import Entry, Span
from weaksup.tokens import Token

if TYPE_CHECKING:
    from weaksup.dictionary.automaton import Found
    from weaksup.tokenized import Tokenized


class Match(NamedTuple):
    """Tokens `first` up to `stop` are an entry's text. Its types come most frequent first."""

    first: int
    stop: int
    types: tuple[str, ...]
    frequency: int

    @property
    def length(self) -> int:
        return self.stop - self.first

    def as_span(self, tokens: Sequence[Token], label: str | None = None) -> Span:
        return Span(tokens[self.first].start, tokens[self.stop - 1].end, label or self.types[0])


class Dictionary:
    def __init__(self, entries: Iterable[Entry], rules: Sequence[Rule] = ()) -> None:
        import numpy as np  # here, so that commands which match nothing start without it

        from weaksup.dictionary.automaton import Automaton

        self.rules = rules
        texts, self._types, self._frequencies = [], [], []
        for entry in entries:
            texts.append(entry.text)
            self._types.append(entry.type)
            self._frequencies.append(entry.frequency)
        self.automaton = Automaton(texts)
        self._by_pattern = np.lexsort((-np.array(self._frequencies, np.int64), self.automaton.pattern_of))
        self._pattern_edges = self.automaton.pattern_of[self._by_pattern].searchsorted(np.arange(len(self) + 1))
        self.facts = lru_cache(maxsize=100_000)(self._facts)

    def __len__(self) -> int:
        return self.automaton.size

    def _facts(self, pattern: int) -> tuple[tuple[str, ...], int]:
        """A pattern's types, most frequent first, and its frequency."""
        entries = self._by_pattern[self._pattern_edges[pattern] : self._pattern_edges[pattern + 1]].tolist()
        return tuple(dict.fromkeys(self._types[at] for at in entries)), sum(self._frequencies[at] for at in entries)

    def matches(self, tokens: Sequence[Token]) -> list[Match]:
        """All of them, overlapping ones too, by start and then by length."""
        return self._by_row(self.automaton.find_in_words([token.text for token in tokens]), 1)[0]

    def matches_in(self, tokenized: "Tokenized") -> list[list[Match]]:
        """The same for each of many texts."""
        return self._by_row(self.automaton.find(tokenized), len(tokenized.texts))

    def _by_row(self, found: "Found", count: int) -> list[list[Match]]:
        rows: list[list[Match]] = [[] for _ in range(count)]
        for row, first, stop, pattern in sorted(zip(*(column.tolist() for column in found), strict=True)):
            rows[row].append(Match(first, stop, *self.facts(pattern)))
        return rows
