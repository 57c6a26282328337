"""This module is the server's side of the span editor."""

import json
from collections.abc import Sequence
from operator import index
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from labeling.projects.types import ProjectTypes, StoredSpans
from weaksup.tokens import tokenize


class SpansField(forms.CharField):
    """This field parses the editor's [start, end, type id] lists, in code points. The editor never sends the text."""

    def clean(self, value: Any) -> StoredSpans:
        try:
            return [[index(start), index(end), index(type_id)] for start, end, type_id in json.loads(value)]
        except (TypeError, ValueError, RecursionError):
            raise forms.ValidationError(_("These are not spans. Reload the page.")) from None


def editor_state(
    text: str, types: ProjectTypes, spans: StoredSpans, options: Sequence[StoredSpans] = ()
) -> dict[str, Any]:
    """Return the initial state for static/js/editor.js."""
    tokens = tokenize(text, [span for stored in (spans, *options) for span in types.from_stored(stored)])
    return {
        "text": text,
        "tokens": [token[:2] for token in tokens],
        "spans": types.canonical(spans),
        "options": [types.canonical(option) for option in options],
    }
