"""How samples are searched: by text, origin, the types of their spans, and ratio."""

import math

from labeling.corpus.search import Index, Search
from labeling.projects.types import StoredSpans, Types
from labeling.review.groups import Group
from labeling.review.models import RELABELLED, Origin, Sample

_ORIGINS = (Origin.ENTRY, Origin.QUERY, Origin.BLIND)


def _doubt(log_ratio: float) -> int:
    """From 0 for a ratio near 1, and one more each time that the ratio is squared."""
    return min(15, math.frexp(max(-log_ratio, 2**-12))[1] + 11)


def _tags(origin: Origin, proposal: StoredSpans, log_ratio: float | None) -> list[list[int]]:
    types = [type_id for _, _, type_id in proposal]
    return [[_ORIGINS.index(origin)], types, [] if log_ratio is None else [_doubt(log_ratio)]]


SAMPLES = Index(Sample, ["origin", "proposal", "log_ratio"], _tags)


def search(group: Group, types: Types) -> Search:
    """Of what is signed, review changes only the spans."""
    type_ids = [] if group.type is None else types.every_id_of(group.type)
    doubts = range(_doubt(math.log(group.min_ratio)) + 1 if group.min_ratio else 0)
    relabelled = types.project.samples.filter(RELABELLED, state=group.state).values_list("pk", flat=True)
    tags = [[_ORIGINS.index(Origin(group.origin))], type_ids, doubts]
    return Search(SAMPLES, types.project.pk, group.folded, tags, relabelled if type_ids else ())
