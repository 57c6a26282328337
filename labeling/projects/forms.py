"""This app's forms, and the form handling that all apps share."""

import json
from collections.abc import Sequence
from operator import index
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.utils.translation import gettext_lazy as _

from labeling.projects.models import COLOURS, Role
from labeling.projects.types import StoredSpans, Types
from weaksup.errors import WeaksupError
from weaksup.spans import MAX_LABEL_LENGTH
from weaksup.tokens import tokenize

MAX_GUIDELINES_LENGTH = 20_000


def cleaned(form: forms.BaseForm) -> dict[str, Any]:
    """A small form's values, or its first fault as a refusal."""
    if form.is_valid():
        return form.cleaned_data
    name, errors = next(iter(form.errors.items()))
    raise WeaksupError("{field}: {fault}", field=form[name].label, fault=errors[0])


class IdField(forms.IntegerField):
    default_validators = [MinValueValidator(0), MaxValueValidator(2**63 - 1)]


class IdsField(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[int]:
        return [IdField().clean(one) for one in value or ()]


class SpansField(forms.CharField):
    """What the span editor sends: [start, end, type id] in code points. The text itself never makes the trip."""

    def clean(self, value: Any) -> StoredSpans:
        try:
            return [[index(start), index(end), index(type_id)] for start, end, type_id in json.loads(value)]
        except (TypeError, ValueError, RecursionError):
            raise forms.ValidationError(_("These are not spans. Reload the page.")) from None


def editor_state(text: str, types: Types, spans: StoredSpans, options: Sequence[StoredSpans] = ()) -> dict[str, Any]:
    """What static/js/editor.js starts from."""
    tokens = tokenize(text, [span for stored in (spans, *options) for span in types.spans(stored)])
    return {
        "text": text,
        "tokens": [token[:2] for token in tokens],
        "spans": types.current(spans),
        "options": [types.current(option) for option in options],
    }


class ProjectForm(forms.Form):
    name = forms.CharField(max_length=100)


class TypeForm(forms.Form):
    name = forms.CharField(max_length=MAX_LABEL_LENGTH)
    colour = forms.ChoiceField(choices=COLOURS, required=False)


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(choices=Role.choices, coerce=lambda value: Role(int(value)))


class SettingsForm(forms.Form):
    guidelines = forms.CharField(label=_("Guidelines"), max_length=MAX_GUIDELINES_LENGTH, required=False)
    needs_second_approval = forms.BooleanField(required=False)
    doubled_percent = forms.IntegerField(label=_("Blind double annotation"), min_value=0, max_value=100)
