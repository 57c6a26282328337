"""How samples are searched: by text, origin, the types of their spans, ratio and pattern."""

import math
from collections.abc import Collection

from labeling.corpus.search import Index, Search
from labeling.projects.types import StoredSpans, Types
from labeling.review.groups import Group
from labeling.review.models import NO_TYPE, RELABELLED, Origin, Sample

_ORIGINS = (Origin.ENTRY, Origin.QUERY, Origin.BLIND)


def _doubt(log_ratio: float) -> int:
    """From 0 for a ratio near 1, and one more each time that the ratio is squared."""
    return min(15, math.frexp(max(-log_ratio, 2**-12))[1] + 11)


def _tags(origin: Origin, proposal: StoredSpans, log_ratio: float | None, said: int, wanted: int) -> list[list[int]]:
    types = [type_id for _, _, type_id in proposal]
    return [[_ORIGINS.index(origin)], types, [] if log_ratio is None else [_doubt(log_ratio)], [said], [wanted]]


SAMPLES = Index(Sample, ["origin", "proposal", "log_ratio", "said", "wanted"], _tags)


def search(group: Group, types: Types) -> Search:
    """Of what is signed, review changes only the spans, and a merge of types only the pattern."""
    type_ids = [] if group.type is None else types.every_id_of(group.type)
    doubts = range(_doubt(math.log(group.min_ratio)) + 1 if group.min_ratio else 0)
    relabelled = types.project.samples.filter(RELABELLED, state=group.state).values_list("pk", flat=True)
    pattern = [] if group.wanted is None else [types.every_id_of(pk) for pk in (group.said or NO_TYPE, group.wanted)]
    tags: list[Collection[int]] = [[_ORIGINS.index(Origin(group.origin))], type_ids, doubts, *pattern]
    return Search(SAMPLES, types.project.pk, group.folded, tags, relabelled if type_ids else ())
