"""These template tags render spans and types. They are built in, so templates need no `load`."""

from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from string import ascii_lowercase
from typing import Any

from django import template
from django.template import Context
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from labeling.projects.types import ProjectTypes, StoredSpans

register = template.Library()

# Each shortcut has its printed label, and its name in static/js/keys.js.
TYPE_KEYS = [
    *((digit, digit) for digit in "1234567890"),
    *((f"⇧{key.upper()}", f"Shift+{key}") for key in "1234567890" + ascii_lowercase),
]


@register.simple_tag(takes_context=True)
def highlight(context: Context, text: str, spans: StoredSpans, grey: StoredSpans = ()) -> SafeString:
    """Render the text with each span highlighted in its type's colour and labelled with its type's name."""
    types: ProjectTypes = context["types"]
    parts = []
    position = 0
    for start, end, type_id in (span[:3] for span in spans):
        entity_type = types.by_id[type_id]
        colour = "plain" if [start, end, type_id] in grey else entity_type.colour
        parts.append((text[position:start], colour, text[start:end], entity_type.name))
        position = end
    marked = format_html_join("", '{}<mark class="span {}">{}<span class="span-type">{}</span></mark>', parts)
    return format_html('<span class="text">{}{}</span>', marked, text[position:])


@register.simple_tag(takes_context=True)
def type_chip(context: Context, type_id: int) -> SafeString:
    entity_type = context["types"].by_id.get(type_id)
    if entity_type is None:
        return format_html('<span class="chip plain">{}</span>', _("nothing"))
    return format_html('<span class="chip {}">{}</span>', entity_type.colour, entity_type.name)


@register.filter
def span_text(text: str, span: Sequence[int]) -> str:
    return text[span[0] : span[1]]


@register.filter
def with_keys(types: Iterable[Any]) -> list[tuple[Any, str, str]]:
    return [(entity_type, *keys) for entity_type, keys in zip(types, chain(TYPE_KEYS, repeat(("", ""))), strict=False)]
