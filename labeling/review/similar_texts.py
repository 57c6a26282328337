"""This module finds labelled texts that resemble a sample's, in training gold and individually approved entries."""

import time
from collections.abc import Sequence
from functools import lru_cache

from labeling.corpus import selectors
from labeling.corpus.models import Split
from labeling.projects.models import Project
from labeling.projects.types import StoredSpans
from labeling.review.models import Origin, Sample, SampleState
from weaksup.similarity import SimilarityIndex

MAX_RESULTS = 3
# Only the latest labels are searched, so that the cost stays the same as a project grows.
MAX_INDEXED = 5_000
INDEX_TTL_SECONDS = 300
RECENT_DECISIONS = 60

LabelledText = tuple[str, StoredSpans]


def similar_labelled(project: Project, samples: Sequence[Sample]) -> dict[int, list[LabelledText]]:
    """Return similar labelled texts by sample id. The cached index finds the texts; their labels are read fresh."""
    index = _index(project, project.created_at, time.monotonic() // INDEX_TTL_SECONDS)
    newer = _approved_texts(project, RECENT_DECISIONS)
    nearest = {
        sample.pk: [key for key in index.nearest(sample.text, MAX_RESULTS + 1, newer=newer) if key != sample.key]
        for sample in samples
    }
    labelled = _labels_by_key(project, {key for keys in nearest.values() for key in keys})
    return {pk: [labelled[key] for key in keys if key in labelled][:MAX_RESULTS] for pk, keys in nearest.items()}


@lru_cache(maxsize=8)
def _index(project: Project, *cache_key: object) -> SimilarityIndex:
    gold = selectors.queries(project, Split.TRAIN).order_by("-pk").values_list("key", "text")[:MAX_INDEXED]
    return SimilarityIndex(dict(gold) | _approved_texts(project, MAX_INDEXED))


def _approved_texts(project: Project, count: int) -> dict[int, str]:
    latest = project.decisions.order_by("-pk").values_list("state", "sample__key", "sample__text")[:count]
    return {key: text for state, key, text in latest if state == SampleState.APPROVED}


def _labels_by_key(project: Project, keys: set[int]) -> dict[int, LabelledText]:
    if not keys:
        return {}
    # Filter in Python: given the state, SQLite would scan all approved samples instead of looking up the keys.
    entries = project.samples.filter(key__in=keys).values_list("key", "text", "spans", "origin", "state", "bulk")
    gold = selectors.queries(project, Split.TRAIN).filter(key__in=keys).order_by().values_list("key", "text", "spans")
    approved_singly = [Origin.ENTRY, SampleState.APPROVED, None]
    reviewed = [(key, text, spans) for key, text, spans, *status in entries if status == approved_singly]
    return {key: (text, spans) for key, text, spans in (*reviewed, *gold)}
