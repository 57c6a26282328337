"""This module serves many small requests: it batches them, caches results, and never waits long for a rebuild."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, TypeVar

from weaksup.threads import core_count

Value = TypeVar("Value")

MAX_CACHED_TEXTS = 100_000
MAX_CACHED_LENGTH = 200


class Batcher(Generic[Value]):
    """Requests that arrive while every core is busy are answered together next, so none waits for a batch to fill."""

    def __init__(self, answer: Callable[[list[str]], Sequence[Value]]) -> None:
        self._answer = answer
        self._cache: OrderedDict[str, Value] = OrderedDict()
        self._waiting: list[tuple[list[str], Future[dict[str, Value]]]] = []
        self._lock = threading.Lock()
        self._workers = ThreadPoolExecutor(core_count())

    def __call__(self, texts: Sequence[str]) -> list[Value]:
        future: Future[dict[str, Value]] = Future()
        with self._lock:
            results = {text: self._cache[text] for text in texts if text in self._cache}
            for text in results:
                self._cache.move_to_end(text)
            if missing := [text for text in texts if text not in results]:
                self._waiting.append((missing, future))
        if missing:
            self._workers.submit(self._answer_waiting)
            results |= future.result()
        return [results[text] for text in texts]

    def _answer_waiting(self) -> None:
        with self._lock:
            requests, self._waiting = self._waiting, []
        texts = list(dict.fromkeys(text for missing, _ in requests for text in missing))
        try:
            answers = dict(zip(texts, self._answer(texts) if texts else (), strict=True))
        except Exception as error:
            for _, future in requests:
                future.set_exception(error)
            return
        with self._lock:
            self._cache.update(pair for pair in answers.items() if len(pair[0]) <= MAX_CACHED_LENGTH)
            while len(self._cache) > MAX_CACHED_TEXTS:
                self._cache.popitem(last=False)
        for _, future in requests:
            future.set_result(answers)


class RevisionCache(Generic[Value]):
    """This caches a value that is rebuilt for each revision. If a build outlasts `max_wait`, the old one is used."""

    def __init__(self, build: Callable[[], Value], *, max_wait: float) -> None:
        self._build, self._max_wait = build, max_wait
        self._ready: tuple[int, Value] | None = None
        self._pending: tuple[int, Future[Value], float] | None = None
        self._lock = threading.Lock()
        self._builder = ThreadPoolExecutor(1)

    def get(self, revision: int) -> Value:
        while True:
            with self._lock:
                if self._pending and self._pending[1].done():
                    (built, future, _), self._pending = self._pending, None
                    self._ready = built, future.result()
                ready = self._ready
                if ready and ready[0] >= revision:
                    return ready[1]
                if self._pending is None:
                    self._pending = revision, self._builder.submit(self._build), time.monotonic() + self._max_wait
                _, future, deadline = self._pending
            if not wait([future], max(0, deadline - time.monotonic()) if ready else None).done and ready:
                return ready[1]
