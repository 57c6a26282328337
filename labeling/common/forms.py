"""This module holds form fields and validation that all apps share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator

from weaksup.errors import WeaksupError


def clean_or_raise(form: forms.BaseForm) -> dict[str, Any]:
    """Return the form's cleaned data, or raise its first error as a `WeaksupError`."""
    if form.is_valid():
        return form.cleaned_data
    name, errors = next(iter(form.errors.items()))
    with about_field(name):
        raise WeaksupError("{field}: {fault}", field=form[name].label, fault=errors[0])


@contextmanager
def about_field(name: str) -> Iterator[None]:
    """Have a refusal from the block shown beside this field."""
    try:
        yield
    except WeaksupError as error:
        error.field = name
        raise


class LinesField(forms.CharField):
    """A browser counts a line break as one character, but sends it as two."""

    def to_python(self, value: Any) -> Any:
        return super().to_python(value and value.replace("\r\n", "\n"))


class IdField(forms.IntegerField):
    default_validators = [MinValueValidator(0), MaxValueValidator(2**63 - 1)]


class IdsField(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[int]:
        return [IdField().clean(item) for item in value or ()]
