"""A message is English text that can be translated later. The library itself has no translations."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, Self


class Message(str):
    """This is a `str.format` result that keeps its template and values. With no values, braces are just text."""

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
    """Return a message as [template, values] for JSON, and anything else unchanged."""
    if not isinstance(value, Message):
        return value
    return [value.template, {name: message_to_json(part) for name, part in value.values.items()}]


def message_from_json(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    template, values = value
    return Message(template, **{name: message_from_json(part) for name, part in values.items()})
