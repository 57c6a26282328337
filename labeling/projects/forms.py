"""This app's forms, and the form handling that all apps share."""

import json
from typing import Any

from django import forms

from labeling.projects.models import COLOURS, Role
from labeling.projects.types import StoredSpans, Types
from weaksup.errors import WeaksupError
from weaksup.formats.jsonl import parse_spans, span_objects
from weaksup.spans import MAX_LABEL_LENGTH, Span
from weaksup.tokens import tokenize


def cleaned(form: forms.BaseForm) -> dict[str, Any]:
    """A small form's values, or its first fault as a refusal."""
    if form.is_valid():
        return form.cleaned_data
    name, errors = next(iter(form.errors.items()))
    raise WeaksupError(f"{form[name].label}: {errors[0]}" if name in form.fields else str(errors[0]))


class SpansField(forms.CharField):
    """What the span editor sends: offsets in code points. The text itself never makes the trip."""

    def clean(self, value: Any) -> list[Span]:
        try:
            return parse_spans(json.loads(super().clean(value)))
        except (ValueError, RecursionError):
            raise forms.ValidationError("These are not spans. Reload the page.") from None


def editor_state(text: str, types: Types, spans: StoredSpans, rivals: list[StoredSpans] | None = None) -> str:
    """What static/js/editor.js starts from."""
    readings = [types.spans(stored) for stored in (spans, *(rivals or ()))]
    tokens = tokenize(text, [span for reading in readings for span in reading])
    return json.dumps(
        {
            "text": text,
            "tokens": [[token.start, token.end] for token in tokens],
            "readings": [span_objects(reading) for reading in readings],
        }
    )


class ProjectForm(forms.Form):
    name = forms.CharField(max_length=100)


class TypeForm(forms.Form):
    name = forms.CharField(max_length=MAX_LABEL_LENGTH)
    colour = forms.ChoiceField(choices=[(colour, colour) for colour in COLOURS], required=False)


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(choices=Role.choices, coerce=lambda value: Role(int(value)))
