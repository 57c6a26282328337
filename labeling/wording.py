"""Phrases in the reader's language, and in the database, where they must not be fixed to the writer's."""

import json
from typing import Any

from django.contrib import messages
from django.db import models
from django.http import HttpRequest
from django.utils.translation import gettext

from weaksup.phrases import Phrase, packed, unpacked


def said(text: str) -> str:
    return text.said(gettext) if isinstance(text, Phrase) else text


def tell(request: HttpRequest, template: str, /, **values: object) -> None:
    """Say on the next page what was done."""
    messages.success(request, said(Phrase(template, **values)))


class PhraseField(models.TextField):
    def from_db_value(self, value: str | None, *arguments: Any) -> Any:
        return value and unpacked(json.loads(value))

    def get_prep_value(self, value: object) -> str:
        return json.dumps(packed(value))
