"""The long-lived process that answers the playground and the API, and the client that asks it.

It keeps models warm, so that the web process never loads torch.
"""

import json
import threading
import urllib.request
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.db import close_old_connections
from django.utils.crypto import constant_time_compare, salted_hmac

from labeling.projects.models import Project
from labeling.projects.types import Types
from labeling.registry.models import ModelVersion
from labeling.registry.reader import Matching, Reader, tag
from weaksup.errors import WeaksupError
from weaksup.phrases import packed, unpacked

MODELS_KEPT = 3
SECONDS_TO_WAIT = 120

_one_at_a_time = threading.Lock()


def predict(
    project: Project, version: ModelVersion | None, texts: Sequence[str], *, matching: Matching | None = None
) -> list[list[list[Any]]]:
    """For each text, [start, end, type id, source, confidence] for each span. Plain matching needs no version."""
    if not settings.WEAKSUP_PREDICTOR_URL:
        raise WeaksupError("No predictor is set up. Use `weaksup serve`, or set WEAKSUP_PREDICTOR_URL.")
    body = json.dumps(
        {"project": project.pk, "version": version and version.pk, "texts": texts, "matching": matching}
    ).encode()
    request = urllib.request.Request(settings.WEAKSUP_PREDICTOR_URL, body, {"Authorization": _password()})
    # Users' text must not go to whatever proxy the environment names.
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(request, timeout=SECONDS_TO_WAIT) as response:
            answer = json.load(response)
    except OSError as error:
        raise WeaksupError("The predictor did not answer. Try again in a moment, or see the server's log.") from error
    if "error" in answer:
        raise WeaksupError(unpacked(answer["error"]))
    return list(answer["findings"])


def application(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
    if not constant_time_compare(environ.get("HTTP_AUTHORIZATION", ""), _password()):
        start_response("403 Forbidden", [])
        return []
    asked = json.loads(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])))
    close_old_connections()
    project = Project.objects.get(pk=asked["project"])
    reader = _warm(project.versions.get(pk=asked["version"])) if asked["version"] else None
    try:
        with _one_at_a_time:
            predictions = tag(project, reader, asked["texts"], matching=asked["matching"])
        store = Types(project).store
        findings = [[[*store([span])[0], *rest] for span, *rest in some.findings] for some in predictions]
        answer: dict[str, Any] = {"findings": findings}
    except WeaksupError as error:
        answer = {"error": packed(error.phrase)}
    start_response("200 OK", [("Content-Type", "application/json")])
    return [json.dumps(answer).encode()]


@lru_cache(maxsize=MODELS_KEPT)
def _warm(version: ModelVersion) -> Reader:
    return Reader(version)


def _password() -> str:
    return salted_hmac("weaksup.predictor", "", algorithm="sha256").hexdigest()
