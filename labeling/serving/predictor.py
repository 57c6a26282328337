"""The predictor is a WSGI application that keeps models and dictionaries in memory, with type ids as labels.

A request names its version and revision, so an activation or an edit takes effect with the next request. A request
whose model and dictionary are already in memory needs no database.
"""

import logging
import threading
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cache, lru_cache
from typing import Any

import msgspec
from django.db import close_old_connections, connection
from django.utils.crypto import constant_time_compare

from labeling.corpus import selectors
from labeling.projects.models import Project
from labeling.registry.loaded_model import LoadedModel
from labeling.registry.models import Deployment, ModelVersion
from labeling.serving.client import PredictRequest, password
from labeling.serving.tagging import Matching, tag
from weaksup.dictionary.matching import Dictionary
from weaksup.engine import Engine
from weaksup.errors import WeaksupError
from weaksup.inference.serving import Batcher, RevisionCache
from weaksup.messages import message_to_json

THREADS = 32
MAX_CACHED_MODELS = 4
DICTIONARY_WAIT_SECONDS = 1.0

Findings = list[tuple[int, int, int, str, float | None]]

logger = logging.getLogger(__name__)


def application(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
    if not constant_time_compare(environ.get("HTTP_AUTHORIZATION", ""), password()):
        start_response("403 Forbidden", [])
        return []
    request = msgspec.json.decode(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])), type=PredictRequest)
    close_old_connections()
    try:
        body = msgspec.json.encode({"findings": handle_request(request)})
    except WeaksupError as error:
        body = msgspec.json.encode({"error": message_to_json(error.message)})
    start_response("200 OK", [("Content-Type", "application/json"), ("Content-Length", str(len(body)))])
    return [body]


def handle_request(request: PredictRequest) -> list[Findings]:
    engine, fuses = _model_cache(request.version).get(request.revision) if request.version else (None, False)
    dictionary = _dictionary_cache(request.project).get(request.revision) if fuses or request.matching else None
    return _batchers.get(request, engine, dictionary)(request.texts)


def warm_up() -> None:
    """Load the serving versions of the latest projects, in the background."""

    def load() -> None:
        with closing(connection):
            deployments = list(Deployment.objects.select_related("project", "active", "pinned").order_by("-pk")[:2])
        for project, version in ((row.project, row.serving) for row in deployments):
            try:
                handle_request(PredictRequest(project.pk, project.dictionary_revision, version.pk, None, ["warm up"]))
            except WeaksupError as error:
                logger.warning("%s of %s cannot serve: %s", version, project, error)

    threading.Thread(target=load, daemon=True).start()


@lru_cache(maxsize=MAX_CACHED_MODELS)
def _model_cache(version_id: int) -> RevisionCache[tuple[Engine, bool]]:
    """Return the version's engine cache. The weights load once, as a new revision can only merge types."""
    model = cache(lambda: LoadedModel(ModelVersion.objects.get(pk=version_id)))

    def build() -> tuple[Engine, bool]:
        with closing(connection):
            return model().engine_on_ids(), model().version.uses_dictionary

    return RevisionCache(build, max_wait=60)


@lru_cache(maxsize=MAX_CACHED_MODELS)
def _dictionary_cache(project_id: int) -> RevisionCache[Dictionary]:
    def build() -> Dictionary:
        with closing(connection):
            dictionary = selectors.dictionary(Project.objects.get(pk=project_id))
        dictionary.matches([], near=True)  # builds the index of near matches, which a request would otherwise wait for
        return dictionary

    return RevisionCache(build, max_wait=DICTIONARY_WAIT_SECONDS)


class _BatcherCache:
    """This LRU cache has a batcher per (project, version, matching), replaced when its labels or dictionary change."""

    def __init__(self) -> None:
        self._cache: dict[object, tuple[tuple[object, object], Batcher[Findings]]] = {}
        self._lock = threading.Lock()

    def get(self, request: PredictRequest, engine: Engine | None, dictionary: Dictionary | None) -> Batcher[Findings]:
        key, state = (request.project, request.version, request.matching), (engine and engine.labels, dictionary)
        with self._lock:
            entry = self._cache.pop(key, None)
            if entry is None or entry[0] != state:
                if entry and entry[0][1] is not None:  # free the outdated dictionary, which can be large
                    self._cache = {k: v for k, v in self._cache.items() if v[0][1] is not entry[0][1]}
                entry = state, _make_batcher(engine, dictionary, request.matching)
            self._cache[key] = entry
            if len(self._cache) > 2 * MAX_CACHED_MODELS:
                del self._cache[next(iter(self._cache))]
            return entry[1]


def _make_batcher(engine: Engine | None, dictionary: Dictionary | None, matching: Matching | None) -> Batcher[Findings]:
    return Batcher(
        lambda texts: [
            [(start, end, int(label), source, score) for (start, end, label), source, score in prediction.findings]
            for prediction in tag(engine, dictionary, texts, matching=matching)
        ]
    )


_batchers = _BatcherCache()
