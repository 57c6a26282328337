"""Finding a dictionary's entries in a text: on token boundaries, whatever their case, width and spacing."""

from collections.abc import Iterable, Sequence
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
        from weaksup.dictionary.automaton import Automaton  # here, so that commands which match nothing need no numpy

        self.rules = rules
        texts, self._types, self._frequencies = [], [], []
        for entry in entries:
            texts.append(entry.text)
            self._types.append(entry.type)
            self._frequencies.append(entry.frequency)
        self.automaton = Automaton(texts)

    def __len__(self) -> int:
        return len(self.automaton)

    def matches(self, tokens: Sequence[Token]) -> list[Match]:
        """All of them, overlapping ones too, by start and then by length."""
        return self._by_row(self.automaton.find([token.text for token in tokens]), 1)[0]

    def matches_in(self, text: "Tokenized") -> list[list[Match]]:
        """The same for each of many texts."""
        return self._by_row(self.automaton.find(text.words, text.edges), len(text.texts))

    def _by_row(self, found: "Found", count: int) -> list[list[Match]]:
        """Entries that differ only in type, case, width or spacing make one match."""
        *places, entries = (column.tolist() for column in found)
        rarities = [-self._frequencies[entry] for entry in entries]
        rows: list[list[Match]] = [[] for _ in range(count)]
        for row, first, stop, rarity, entry in sorted(zip(*places, rarities, entries, strict=True)):
            matches, label = rows[row], self._types[entry]
            if matches and matches[-1][:2] == (first, stop):
                _, _, types, frequency = matches.pop()
                matches.append(Match(first, stop, types if label in types else (*types, label), frequency - rarity))
            else:
                matches.append(Match(first, stop, (label,), -rarity))
        return rows
