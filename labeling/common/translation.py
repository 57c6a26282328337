"""This module translates messages when they are shown, and stores them in the database untranslated."""

import json
from typing import Any

from django.contrib import messages
from django.db import models
from django.http import HttpRequest
from django.utils.translation import gettext

from weaksup.messages import Message, message_from_json, message_to_json


def translate(text: str) -> str:
    return text.translated(gettext) if isinstance(text, Message) else text


def flash(request: HttpRequest, template: str, /, **values: object) -> None:
    """Show a translated success message on the next page."""
    messages.success(request, translate(Message(template, **values)))


def flash_secret(request: HttpRequest, secret: str, advice: str) -> None:
    """Show a token or link once on the next page, so that reloading that page does not make another."""
    messages.info(request, secret, extra_tags=translate(advice))


class MessageField(models.TextField):
    def from_db_value(self, value: str | None, *arguments: Any) -> Any:
        return value and message_from_json(json.loads(value))

    def get_prep_value(self, value: object) -> str:
        return json.dumps(message_to_json(value))
