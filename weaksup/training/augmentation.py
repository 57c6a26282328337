"""This module augments examples: it swaps entries in, adds typos, masks tokens and drops some dictionary hints."""

import random
import string
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import replace

from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.variants import MIN_TYPO_LENGTH
from weaksup.spans import Record, Span
from weaksup.splits import text_key
from weaksup.taggers.examples import Example
from weaksup.tokens import MASKED
from weaksup.training.material import Material

# Every swapped-in entry matches, unlike a real query's names, so without dropout the model would trust hints alone.
HINT_DROPOUT = 0.4
MASKED_SHARE = 0.1
# Without typos, the only strange words that the model meets are names, and it takes any typo for one.
TYPO_SHARE = 0.1
SWAPPED_SHARE = 0.8


class Augmenter:
    def __init__(self, material: Material, rng: random.Random, swaps: Callable[[str], bool] = bool) -> None:
        """`swaps` tells whether a type's entries are good enough to be swapped in."""
        self.dictionary = Dictionary(material.entries, material.rules)
        self._excluded_keys = material.excluded_keys
        self._rng = rng
        self._names: dict[str, list[str]] = {}
        self._frames: dict[str, list[tuple[Record, Span]]] = {}
        for entry in material.entries:
            self._names.setdefault(entry.type, []).append(entry.text)
        self._names = {label: names for label, names in self._names.items() if swaps(label)}
        self.add_frames(material.gold)

    def add_frames(self, queries: Sequence[Record]) -> None:
        """Let `framed` use these labelled queries too."""
        for query in queries:
            for span in () if query.unknown else query.spans:
                self._frames.setdefault(span.label, []).append((query, span))

    def hinted(self, record: Record) -> Example:
        example, uniform = Example.of(record), self._rng.random
        tokens = [
            token._replace(text=self._misspell(token.text)) if uniform() < TYPO_SHARE else token
            for token in example.tokens
        ]
        return replace(
            example,
            tokens=[token._replace(text=MASKED) if uniform() < MASKED_SHARE else token for token in tokens],
            matches=[match for match in self.dictionary.matches(tokens, near=True) if uniform() >= HINT_DROPOUT],
        )

    def _misspell(self, word: str) -> str:
        if len(word) < MIN_TYPO_LENGTH or not word.isalpha():
            return word
        at, letter = (
            self._rng.randrange(1, len(word) - 1),
            self._rng.choice(string.ascii_lowercase if word.isascii() else word),
        )
        here, following = word[at], word[at + 1]
        return (
            word[:at]
            + self._rng.choice([following, letter + following, letter + here + following, following + here])
            + word[at + 2 :]
        )

    def swapped(self, record: Record) -> Example:
        return self.hinted(self.swap(record))

    def swap(self, record: Record) -> Record:
        return swap_names(record, self._names, self._rng, self._excluded_keys)

    def framed(self, sample: Record) -> Record:
        """Put a sample that is one whole name in the place of a name of its type, in a real query.

        Alone, it would teach that a whole query is one name. So it stays bare only as often as real queries are.
        """
        if len(sample.spans) != 1:
            return sample
        [(start, end, label)] = sample.spans
        if label not in self._frames or sample.text[start:end] != sample.text.strip():
            return sample
        query, span = self._rng.choice(self._frames[label])
        return _with_names(query, {span: sample.text[start:end]}, self._excluded_keys)


def swap_names(
    record: Record, names: Mapping[str, Sequence[str]], rng: random.Random, excluded_keys: Container[int]
) -> Record:
    """Return the record with some of its names replaced by others of the same type."""
    swapped = [span for span in record.spans if span.label in names and rng.random() < SWAPPED_SHARE]
    return _with_names(record, {span: rng.choice(names[span.label]) for span in swapped}, excluded_keys)


def _with_names(record: Record, names: Mapping[Span, str], excluded_keys: Container[int]) -> Record:
    text, spans, position = "", [], 0
    for span in record.spans:
        name = names.get(span, record.text[span.start : span.end])
        text += record.text[position : span.start] + name
        spans.append(Span(len(text) - len(name), len(text), span.label))
        position = span.end
    text += record.text[position:]
    return record if record.unknown or text_key(text) in excluded_keys else Record(text, tuple(spans))
