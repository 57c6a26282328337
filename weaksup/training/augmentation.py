"""This module augments examples: it drops some dictionary hints, masks tokens, and swaps entries in."""

import random
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

from weaksup.dictionary.matching import Dictionary
from weaksup.spans import Record, Span
from weaksup.splits import text_key
from weaksup.taggers.examples import Example
from weaksup.tokens import MASKED
from weaksup.training.material import Material

# Every swapped-in entry matches, unlike a real query's names, so without dropout the model would trust hints alone.
HINT_DROPOUT = 0.4
MASKED_SHARE = 0.1
SWAPPED_SHARE = 0.8


class Augmenter:
    def __init__(self, material: Material, rng: random.Random) -> None:
        self.dictionary = Dictionary(material.entries)
        self._excluded_keys = material.excluded_keys
        self._rng = rng
        self._names: dict[str, list[str]] = {}
        for entry in material.entries:
            self._names.setdefault(entry.type, []).append(entry.text)

    def hinted(self, record: Record) -> Example:
        example, uniform = Example.of(record), self._rng.random
        return replace(
            example,
            tokens=[token._replace(text=MASKED) if uniform() < MASKED_SHARE else token for token in example.tokens],
            matches=[match for match in self.dictionary.matches(example.tokens) if uniform() >= HINT_DROPOUT],
        )

    def swapped(self, record: Record) -> Example:
        return self.hinted(self.swap(record))

    def swap(self, record: Record) -> Record:
        return swap_names(record, self._names, self._rng, self._excluded_keys)


def swap_names(
    record: Record, names: Mapping[str, Sequence[str]], rng: random.Random, excluded_keys: Container[int]
) -> Record:
    """Return the record with some of its names replaced by others of the same type."""
    text, spans, position = "", [], 0
    for start, end, label in record.spans:
        is_swapped = label in names and rng.random() < SWAPPED_SHARE
        name = rng.choice(names[label]) if is_swapped else record.text[start:end]
        text += record.text[position:start] + name
        spans.append(Span(len(text) - len(name), len(text), label))
        position = end
    text += record.text[position:]
    return record if text_key(text) in excluded_keys else Record(text, tuple(spans))
