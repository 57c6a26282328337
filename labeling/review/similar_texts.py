"""How people labelled texts like a sample's: training gold, and entries approved one by one."""

import time
from collections.abc import Sequence
from functools import lru_cache

from labeling.corpus import selectors
from labeling.corpus.models import Split
from labeling.projects.models import Project
from labeling.projects.types import StoredSpans
from labeling.review.models import Origin, Sample, SampleState
from weaksup.similarity import SimilarityIndex

SHOWN = 3
# Only the latest labels are searched, so that the cost stays the same as a project grows.
SEARCHED = 5_000
SECONDS_KEPT = 300
SEARCHED_AFRESH = 60

Precedent = tuple[str, StoredSpans]


def precedents(project: Project, samples: Sequence[Sample]) -> dict[int, list[Precedent]]:
    """By the sample's id. The index only nominates texts; their labels are read as they stand now."""
    index = _index(project, project.created_at, time.monotonic() // SECONDS_KEPT)
    newer = _decided(project, SEARCHED_AFRESH)
    nominees = {
        sample.pk: [key for key in index.nearest(sample.text, SHOWN + 1, newer=newer) if key != sample.key]
        for sample in samples
    }
    labelled = _labelled(project, {key for keys in nominees.values() for key in keys})
    return {pk: [labelled[key] for key in keys if key in labelled][:SHOWN] for pk, keys in nominees.items()}


@lru_cache(maxsize=8)
def _index(project: Project, *state: object) -> SimilarityIndex:
    gold = selectors.queries(project, Split.TRAIN).order_by("-pk").values_list("key", "text")[:SEARCHED]
    return SimilarityIndex(dict(gold) | _decided(project, SEARCHED))


def _decided(project: Project, count: int) -> dict[int, str]:
    latest = project.decisions.order_by("-pk").values_list("state", "sample__key", "sample__text")[:count]
    return {key: text for state, key, text in latest if state == SampleState.APPROVED}


def _labelled(project: Project, keys: set[int]) -> dict[int, Precedent]:
    if not keys:
        return {}
    # Sifted here: given the state, SQLite would walk all the approved samples instead of looking up the keys.
    entries = project.samples.filter(key__in=keys).values_list("key", "text", "spans", "origin", "state", "bulk")
    gold = selectors.queries(project, Split.TRAIN).filter(key__in=keys).order_by().values_list("key", "text", "spans")
    reviewed = [
        (key, text, spans) for key, text, spans, *how in entries if how == [Origin.ENTRY, SampleState.APPROVED, None]
    ]
    return {key: (text, spans) for key, text, spans in (*reviewed, *gold)}
