"""Finding a dictionary's entries in a text: on token boundaries, whatever their case, width and spacing."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick, Implementation

from weaksup.dictionary.rules import Rule
from weaksup.spans import Entry, Span
from weaksup.tokens import Token, fold, tokenize

# Between the tokens of a pattern and of a text, so that a match cannot begin or end inside one. No token holds it.
_EDGE = "\x1f"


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
        self.rules = rules
        known: dict[str, tuple[tuple[str, ...], int]] = {}
        shared: dict[tuple[str, ...], tuple[str, ...]] = {}  # millions of entries have a handful of type lists
        for entry in sorted(entries, key=lambda entry: -entry.frequency):
            pattern = _joined(_words(tokenize(entry.text)))
            types, frequency = known.get(pattern, ((), 0))
            types = types if entry.type in types else (*types, entry.type)
            known[pattern] = shared.setdefault(types, types), frequency + entry.frequency
        known.pop(_joined([]), None)
        self._facts = list(known.values())
        self._automaton = AhoCorasick(known, store_patterns=False, implementation=Implementation.ContiguousNFA)

    def __len__(self) -> int:
        return len(self._facts)

    def matches(self, tokens: Sequence[Token]) -> list[Match]:
        """All of them, overlapping ones too, by start and then by length."""
        words = _words(tokens)
        edges = {at: index for index, at in enumerate(accumulate((len(word) + 1 for word in words), initial=0))}
        found = self._automaton.find_matches_as_indexes(_joined(words), overlapping=True)
        return sorted(Match(edges[start], edges[end - 1], *self._facts[pattern]) for pattern, start, end in found)


def _words(tokens: Sequence[Token]) -> list[str]:
    return [fold(token.text) for token in tokens]


def _joined(words: Sequence[str]) -> str:
    return f"{_EDGE}{_EDGE.join(words)}{_EDGE}"
