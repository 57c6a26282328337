"""English text that can be said again in another language. The library itself knows no other."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, Self


class Message(str):
    """A template filled in by `str.format`, which remembers both. With no values, braces are just text."""

    template: str
    values: dict[str, Any]

    def __new__(cls, template: str, /, **values: object) -> Self:
        plain = {name: value if isinstance(value, str | int | float) else str(value) for name, value in values.items()}
        message = super().__new__(cls, template.format(**plain) if plain else template)
        message.template, message.values = template, plain
        return message

    def translated(self, gettext: Callable[[str], str]) -> str:
        values = {
            name: part.translated(gettext) if isinstance(part, Message) else part for name, part in self.values.items()
        }
        return str(Message(gettext(self.template), **values))


def join_with_commas(messages: Iterable[Message]) -> Message:
    return reduce(lambda first, second: Message("{first}, {second}", first=first, second=second), messages)


def join_sentences(sentences: Iterable[Message]) -> Message:
    return reduce(lambda first, second: Message("{first} {second}", first=first, second=second), sentences)


def message_to_json(value: Any) -> Any:
    """For JSON. A phrase becomes [template, values]; anything else stays as it is."""
    if not isinstance(value, Message):
        return value
    return [value.template, {name: message_to_json(part) for name, part in value.values.items()}]


def message_from_json(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    template, values = value
    return Message(template, **{name: message_from_json(part) for name, part in values.items()})
