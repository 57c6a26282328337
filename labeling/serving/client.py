"""This client calls the predictor, a long-lived process that holds the models so that the web process loads none."""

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

TIMEOUT_SECONDS = 120

_thread_local = threading.local()


class PredictRequest(msgspec.Struct):
    """A request names the texts and the model. `revision` counts edits to the dictionary, rules and types."""

    project: int
    revision: int
    version: int | None
    matching: Matching | None
    texts: list[str]


def predict(
    types: ProjectTypes, version: ModelVersion | None, texts: Sequence[str], *, matching: Matching | None = None
) -> list[list[list[Any]]]:
    """Return each text's spans as [start, end, type id, source, confidence]. Plain matching needs no version."""
    if not settings.WEAKSUP_PREDICTOR_URL:
        raise WeaksupError("No predictor is set up. Start the server with weaksup serve, or set WEAKSUP_PREDICTOR_URL.")
    project, version_id = types.project, version.pk if version else None
    request = PredictRequest(project.pk, project.dictionary_revision, version_id, matching, list(texts))
    try:
        response = msgspec.json.decode(_post(msgspec.json.encode(request)))
    except (OSError, HTTPException) as error:
        raise WeaksupError("The predictor did not answer. Try again in a moment, or see the server's log.") from error
    if "error" in response:
        raise WeaksupError(message_from_json(response["error"]))
    # A dictionary that is being rebuilt may still hold a type that has just been deleted.
    return [[span for span in spans if span[2] in types.by_id] for spans in response["findings"]]


def _post(body: bytes) -> bytes:
    """POST over this thread's persistent connection, ignoring any proxy set in the environment."""
    url = urlsplit(settings.WEAKSUP_PREDICTOR_URL)
    reused, _thread_local.connection = getattr(_thread_local, "connection", None), None
    connection_class = HTTPSConnection if url.scheme == "https" else HTTPConnection
    connection = reused or connection_class(url.netloc, timeout=TIMEOUT_SECONDS)
    try:
        connection.request("POST", url.path or "/", body, {"Authorization": password()})
        response = connection.getresponse()
    except ConnectionError:
        connection.close()
        if reused:  # it was closed for being idle, or the predictor has restarted
            return _post(body)
        raise
    content = response.read()
    _thread_local.connection = connection
    if response.status != 200:
        raise HTTPException(response.status)
    return content


@cache
def password() -> str:
    return salted_hmac("weaksup.predictor", "", algorithm="sha256").hexdigest()
