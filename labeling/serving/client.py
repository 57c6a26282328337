"""Asking the predictor: the long-lived process that keeps models warm, so that the web process loads none."""

import threading
from collections.abc import Sequence
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

import msgspec
from django.conf import settings
from django.utils.crypto import salted_hmac

from labeling.projects.types import ProjectTypes
from labeling.registry.models import ModelVersion
from labeling.serving.tagging import Matching
from weaksup.errors import WeaksupError
from weaksup.messages import message_from_json

SECONDS_TO_WAIT = 120

_thread = threading.local()


class PredictRequest(msgspec.Struct):
    """`revision` is the project's of its dictionary, rules and types."""

    project: int
    revision: int
    version: int | None
    matching: Matching | None
    texts: list[str]


def predict(
    types: ProjectTypes, version: ModelVersion | None, texts: Sequence[str], *, matching: Matching | None = None
) -> list[list[list[Any]]]:
    """For each text, [start, end, type id, source, confidence] for each span. Plain matching needs no version."""
    if not settings.WEAKSUP_PREDICTOR_URL:
        raise WeaksupError("No predictor is set up. Start the server with weaksup serve, or set WEAKSUP_PREDICTOR_URL.")
    project = types.project
    question = PredictRequest(
        project.pk, project.dictionary_revision, version.pk if version else None, matching, list(texts)
    )
    try:
        answer = msgspec.json.decode(_post(msgspec.json.encode(question)))
    except (OSError, HTTPException) as error:
        raise WeaksupError("The predictor did not answer. Try again in a moment, or see the server's log.") from error
    if "error" in answer:
        raise WeaksupError(message_from_json(answer["error"]))
    # A dictionary that is being rebuilt may still hold a type that has just been deleted.
    return [[found for found in some if found[2] in types.by_id] for some in answer["findings"]]


def _post(body: bytes) -> bytes:
    """Over a connection that each thread keeps, and through no proxy that the environment may name."""
    url = urlsplit(settings.WEAKSUP_PREDICTOR_URL)
    kept, _thread.connection = getattr(_thread, "connection", None), None
    connection = kept or (HTTPSConnection if url.scheme == "https" else HTTPConnection)(
        url.netloc, timeout=SECONDS_TO_WAIT
    )
    try:
        connection.request("POST", url.path or "/", body, {"Authorization": password()})
        response = connection.getresponse()
    except ConnectionError:
        connection.close()
        if kept:  # it was closed for being idle, or the predictor has restarted
            return _post(body)
        raise
    content = response.read()
    _thread.connection = connection
    if response.status != 200:
        raise HTTPException(response.status)
    return content


@cache
def password() -> str:
    return salted_hmac("weaksup.predictor", "", algorithm="sha256").hexdigest()
