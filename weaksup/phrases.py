"""English text that can be said again in another language. The library itself knows no other."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, Self


class Phrase(str):
    """A template filled in by `str.format`, which remembers both. With no values, braces are just text."""

    template: str
    values: dict[str, Any]

    def __new__(cls, template: str, /, **values: object) -> Self:
        plain = {name: value if isinstance(value, str | int | float) else str(value) for name, value in values.items()}
        phrase = super().__new__(cls, template.format(**plain) if plain else template)
        phrase.template, phrase.values = template, plain
        return phrase

    def said(self, translate: Callable[[str], str]) -> str:
        values = {
            name: part.said(translate) if isinstance(part, Phrase) else part for name, part in self.values.items()
        }
        return str(Phrase(translate(self.template), **values))


def listed(phrases: Iterable[Phrase]) -> Phrase:
    return reduce(lambda first, second: Phrase("{first}, {second}", first=first, second=second), phrases)


def in_turn(sentences: Iterable[Phrase]) -> Phrase:
    return reduce(lambda first, second: Phrase("{first} {second}", first=first, second=second), sentences)


def packed(value: Any) -> Any:
    """For JSON. A phrase becomes [template, values]; anything else stays as it is."""
    if not isinstance(value, Phrase):
        return value
    return [value.template, {name: packed(part) for name, part in value.values.items()}]


def unpacked(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    template, values = value
    return Phrase(template, **{name: unpacked(part) for name, part in values.items()})
