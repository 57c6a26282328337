"""The predictor's side: warm models and dictionaries, whose labels are type ids, behind a WSGI application.

A question names its version and revision, so an activation or an edit takes hold with the next one, and a question
that can be answered from what is warm needs no database.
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
MODELS_KEPT = 4
SECONDS_FOR_A_DICTIONARY = 1.0

Findings = list[tuple[int, int, int, str, float | None]]

logger = logging.getLogger(__name__)


def application(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
    if not constant_time_compare(environ.get("HTTP_AUTHORIZATION", ""), password()):
        start_response("403 Forbidden", [])
        return []
    question = msgspec.json.decode(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])), type=PredictRequest)
    close_old_connections()
    try:
        body = msgspec.json.encode({"findings": answer(question)})
    except WeaksupError as error:
        body = msgspec.json.encode({"error": message_to_json(error.message)})
    start_response("200 OK", [("Content-Type", "application/json"), ("Content-Length", str(len(body)))])
    return [body]


def answer(question: PredictRequest) -> list[Findings]:
    engine, fuses = _model(question.version).at(question.revision) if question.version else (None, False)
    dictionary = _dictionary(question.project).at(question.revision) if fuses or question.matching else None
    return _batchers.of(question, engine, dictionary)(question.texts)


def warm_up() -> None:
    """Load the serving versions of the latest projects, in the background."""

    def load() -> None:
        with closing(connection):
            deployment = list(Deployment.objects.select_related("project", "active", "pinned").order_by("-pk")[:2])
        for project, version in ((some.project, some.serving) for some in deployment):
            try:
                answer(PredictRequest(project.pk, project.dictionary_revision, version.pk, None, ["warm up"]))
            except WeaksupError as error:
                logger.warning("%s of %s cannot serve: %s", version, project, error)

    threading.Thread(target=load, daemon=True).start()


@lru_cache(maxsize=MODELS_KEPT)
def _model(version_id: int) -> RevisionCache[tuple[Engine, bool]]:
    """The weights are loaded once. A revision can only merge types."""
    model = cache(lambda: LoadedModel(ModelVersion.objects.get(pk=version_id)))

    def build() -> tuple[Engine, bool]:
        with closing(connection):
            return model().engine_on_ids(), model().version.uses_dictionary

    return RevisionCache(build, max_wait=60)


@lru_cache(maxsize=MODELS_KEPT)
def _dictionary(project_id: int) -> RevisionCache[Dictionary]:
    def build() -> Dictionary:
        with closing(connection):
            return selectors.dictionary(Project.objects.get(pk=project_id))

    return RevisionCache(build, max_wait=SECONDS_FOR_A_DICTIONARY)


class _Batchers:
    """One for each way of reading. It is replaced, with all that it remembers, when what it reads with changes."""

    def __init__(self) -> None:
        self._kept: dict[object, tuple[tuple[object, object], Batcher[Findings]]] = {}
        self._lock = threading.Lock()

    def of(self, question: PredictRequest, engine: Engine | None, dictionary: Dictionary | None) -> Batcher[Findings]:
        way, state = (question.project, question.version, question.matching), (engine and engine.labels, dictionary)
        with self._lock:
            kept = self._kept.pop(way, None)
            if kept is None or kept[0] != state:
                if kept and kept[0][1] is not None:  # let go of the outdated dictionary, which can be large
                    self._kept = {other: some for other, some in self._kept.items() if some[0][1] is not kept[0][1]}
                kept = state, _batcher(engine, dictionary, question.matching)
            self._kept[way] = kept
            if len(self._kept) > 2 * MODELS_KEPT:
                del self._kept[next(iter(self._kept))]
            return kept[1]


def _batcher(engine: Engine | None, dictionary: Dictionary | None, matching: Matching | None) -> Batcher[Findings]:
    return Batcher(
        lambda texts: [
            [(start, end, int(label), source, sure) for (start, end, label), source, sure in prediction.findings]
            for prediction in tag(engine, dictionary, texts, matching=matching)
        ]
    )


_batchers = _Batchers()
