import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from weaksup.inference import serving
from weaksup.inference.serving import Batcher, RevisionCache


def test_requests_that_arrive_meanwhile_are_answered_in_one_batch():
    batches, gate = [], threading.Event()

    def answer(texts):
        batches.append(sorted(texts))
        gate.wait()
        return [text.upper() for text in texts]

    batcher = Batcher(answer)
    with ThreadPoolExecutor(4) as pool:
        first = pool.submit(batcher, ["a"])
        while not batches:
            time.sleep(0.01)
        rest = [pool.submit(batcher, texts) for texts in (["b", "c", "b"], ["c"], ["d"])]
        while len(batcher._waiting) < 3:
            time.sleep(0.01)
        gate.set()
    assert [some.result() for some in (first, *rest)] == [["A"], ["B", "C", "B"], ["C"], ["D"]]
    assert batches == [["a"], ["b", "c", "d"]]


def test_frequent_texts_are_remembered_and_failures_are_not(monkeypatch):
    monkeypatch.setattr(serving, "MAX_CACHED_TEXTS", 2)
    asked = []
    batcher = Batcher(lambda texts: asked.extend(texts) or [1 / int(text) for text in texts])
    assert [batcher([text]) for text in "12141"] == [[1], [0.5], [1], [0.25], [1]]
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            batcher(["0"])
    assert batcher(["2", "1"]) == [0.5, 1]
    assert asked == ["1", "2", "4", "0", "0", "2"]


def test_a_quick_rebuild_is_waited_for_and_a_slow_one_is_not():
    built, gate = [], threading.Event()
    gate.set()
    value = RevisionCache(lambda: gate.wait() and (built.append(1) or len(built)), max_wait=1)
    assert [value.get(1), value.get(1), value.get(2), value.get(1)] == [1, 1, 2, 2]
    gate.clear()
    assert [value.get(3), value.get(3)] == [2, 2]
    gate.set()
    while value.get(3) == 2:
        time.sleep(0.01)
    assert value.get(3) == len(built) == 3


def test_a_failed_build_is_tried_again():
    divisors = iter([0, 2])
    value = RevisionCache(lambda: 1 / next(divisors), max_wait=1)
    with pytest.raises(ZeroDivisionError):
        value.get(1)
    assert value.get(1) == 0.5
