"""This module finds a dictionary's entries in a text: on token boundaries, whatever their case, width and spacing."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from weaksup.dictionary.rules import Rule
from weaksup.spans import Entry
from weaksup.tokens import Match, Token

if TYPE_CHECKING:
    from weaksup.dictionary.automaton import MatchArrays
    from weaksup.tokenized import Tokenized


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
        """Return all matches, overlapping ones too, sorted by start and then by length."""
        return self._by_row(self.automaton.find([token.text for token in tokens]), 1)[0]

    def matches_in(self, text: "Tokenized") -> list[list[Match]]:
        """Return the `matches` of each of many texts."""
        return self._by_row(self.automaton.find(text.words, text.offsets), len(text.texts))

    def _by_row(self, hits: "MatchArrays", count: int) -> list[list[Match]]:
        """Group the matches by row. Entries that differ only in type, case, width or spacing make one match."""
        *positions, entries = (column.tolist() for column in hits)
        rarities = [-self._frequencies[entry] for entry in entries]
        rows: list[list[Match]] = [[] for _ in range(count)]
        for row, first, stop, rarity, entry in sorted(zip(*positions, rarities, entries, strict=True)):
            matches, label = rows[row], self._types[entry]
            if matches and matches[-1][:2] == (first, stop):
                _, _, types, frequency = matches.pop()
                matches.append(Match(first, stop, types if label in types else (*types, label), frequency - rarity))
            else:
                matches.append(Match(first, stop, (label,), -rarity))
        return rows
