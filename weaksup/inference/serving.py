"""Answering many small requests: merged into batches, remembered, and never held up for long by a rebuild."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, TypeVar

from weaksup.threads import core_count

Value = TypeVar("Value")

TEXTS_REMEMBERED = 100_000
LONGEST_REMEMBERED = 200


class Batcher(Generic[Value]):
    """Requests that arrive while every core is busy are answered together next, so none waits for company."""

    def __init__(self, answer: Callable[[list[str]], Sequence[Value]]) -> None:
        self._answer = answer
        self._known: OrderedDict[str, Value] = OrderedDict()
        self._waiting: list[tuple[list[str], Future[dict[str, Value]]]] = []
        self._lock = threading.Lock()
        self._workers = ThreadPoolExecutor(core_count())

    def __call__(self, texts: Sequence[str]) -> list[Value]:
        rest: Future[dict[str, Value]] = Future()
        with self._lock:
            found = {text: self._known[text] for text in texts if text in self._known}
            for text in found:
                self._known.move_to_end(text)
            if missing := [text for text in texts if text not in found]:
                self._waiting.append((missing, rest))
        if missing:
            self._workers.submit(self._answer_waiting)
            found |= rest.result()
        return [found[text] for text in texts]

    def _answer_waiting(self) -> None:
        with self._lock:
            requests, self._waiting = self._waiting, []
        texts = list(dict.fromkeys(text for missing, _ in requests for text in missing))
        try:
            answers = dict(zip(texts, self._answer(texts) if texts else (), strict=True))
        except Exception as error:
            for _, rest in requests:
                rest.set_exception(error)
            return
        with self._lock:
            self._known.update(pair for pair in answers.items() if len(pair[0]) <= LONGEST_REMEMBERED)
            while len(self._known) > TEXTS_REMEMBERED:
                self._known.popitem(last=False)
        for _, rest in requests:
            rest.set_result(answers)


class RevisionCache(Generic[Value]):
    """A value that is built anew for each revision. Once a build outlasts `max_wait`, the last value stands in."""

    def __init__(self, build: Callable[[], Value], *, max_wait: float) -> None:
        self._build, self._max_wait = build, max_wait
        self._ready: tuple[int, Value] | None = None
        self._coming: tuple[int, Future[Value], float] | None = None
        self._lock = threading.Lock()
        self._builder = ThreadPoolExecutor(1)

    def at(self, revision: int) -> Value:
        while True:
            with self._lock:
                if self._coming and self._coming[1].done():
                    (built, future, _), self._coming = self._coming, None
                    self._ready = built, future.result()
                ready = self._ready
                if ready and ready[0] >= revision:
                    return ready[1]
                if self._coming is None:
                    self._coming = revision, self._builder.submit(self._build), time.monotonic() + self._max_wait
                _, future, deadline = self._coming
            if not wait([future], max(0, deadline - time.monotonic()) if ready else None).done and ready:
                return ready[1]
