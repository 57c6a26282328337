"""This module finds a dictionary's entries in a text: on token boundaries, whatever their case, width and spacing."""

import heapq
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from weaksup.dictionary.rules import Rule
from weaksup.spans import Entry
from weaksup.tokens import Match, Token, fold

if TYPE_CHECKING:
    from weaksup.dictionary.automaton import Automaton, MatchArrays
    from weaksup.tokenized import IntArray, Tokenized


# Only the most frequent entries have near matches, which bounds the time and memory that those take.
MAX_NEAR_ENTRIES = 100_000


class Dictionary:
    def __init__(self, entries: Iterable[Entry], rules: Sequence[Rule] = ()) -> None:
        from weaksup.dictionary.automaton import Automaton  # here, so that commands which match nothing need no numpy

        self.rules = rules
        self._texts, self._types, self._frequencies = list[str](), list[str](), list[int]()
        for entry in entries:
            self._texts.append(entry.text)
            self._types.append(entry.type)
            self._frequencies.append(entry.frequency)
        self.automaton = Automaton(self._texts)

    def __len__(self) -> int:
        return len(self.automaton)

    def matches(self, tokens: Sequence[Token], *, near: bool = False) -> list[Match]:
        """Return all matches, overlapping ones too, sorted by start and then by length."""
        return self._find([token.text for token in tokens], None, 1, near)[0]

    def matches_in(self, text: "Tokenized", *, near: bool = False) -> list[list[Match]]:
        """Return the `matches` of each of many texts."""
        return self._find(text.words, text.offsets, len(text.texts), near)

    def _find(self, words: Sequence[str], offsets: "IntArray | None", count: int, near: bool) -> list[list[Match]]:
        rows = self._by_row(self.automaton.find(words, offsets), count)
        if near:
            automaton, entries = self._near
            hits = automaton.find(words, offsets)
            for exact, others in zip(
                rows, self._by_row(hits._replace(numbers=entries[hits.numbers]), count), strict=True
            ):
                if others != exact:
                    taken = {match[:2] for match in exact}
                    exact += [match._replace(is_near=True) for match in others if match[:2] not in taken]
                    exact.sort()
        return rows

    @cached_property
    def _near(self) -> tuple["Automaton", "IntArray"]:
        """Return an automaton of the entries' variants, and the entry that each of its texts stands for."""
        import numpy as np

        from weaksup.dictionary.automaton import Automaton
        from weaksup.dictionary.variants import variants

        kept = heapq.nlargest(MAX_NEAR_ENTRIES, range(len(self._texts)), key=self._frequencies.__getitem__)
        texts = [fold(self._texts[entry]) for entry in kept]
        spellings = [*enumerate(texts), *variants(texts, [self._types[entry] for entry in kept])]
        entries = np.array([kept[index] for index, _ in spellings], np.int64)
        return Automaton([text for _, text in spellings], forgives_typos=True), entries

    def _by_row(self, hits: "MatchArrays", count: int) -> list[list[Match]]:
        """Group the matches by row. Entries that differ only in type, case, width or spacing make one match."""
        *positions, entries = (column.tolist() for column in hits)
        rarities = [-self._frequencies[entry] for entry in entries]
        rows: list[list[Match]] = [[] for _ in range(count)]
        for row, first, stop, rarity, entry in sorted(zip(*positions, rarities, entries, strict=True)):
            matches, label = rows[row], self._types[entry]
            if matches and matches[-1][:2] == (first, stop):
                _, _, types, frequency, _ = matches.pop()
                matches.append(Match(first, stop, types if label in types else (*types, label), frequency - rarity))
            else:
                matches.append(Match(first, stop, (label,), -rarity))
        return rows
