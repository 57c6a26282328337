"""This module measures the label sources: on train and dev, and on a random draw of the raw queries."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, QuerySet

from labeling.corpus import selectors, sources
from labeling.corpus.models import LabelSource, Query, Split
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from weaksup.metrics import Scores, score
from weaksup.sources import Proposals, conflict_share
from weaksup.spans import Record

# Scores take this much gold at most, dev first, and shares this many raw queries, so a large project is as quick.
MAX_GOLD = 2_000
MAX_RAW = 2_000


@dataclass(frozen=True)
class SourceSummary:
    """A figure is None where there is nothing to measure it on."""

    source: LabelSource
    coverage: float | None
    conflicts: float | None
    scores: Scores | None


def judges(project: Project) -> QuerySet[Query]:
    """Return the gold that judges sources. Test never does."""
    return selectors.queries(project, Split.DEV, Split.TRAIN).order_by("split", "pk")


def judged_gold(
    types: ProjectTypes, among: Iterable[LabelSource] | None = None, *, only_dev: bool = False
) -> list[tuple[Record, Proposals]]:
    """Return the gold that these sources have labelled, with their proposals."""
    rows = judges(types.project).filter(split=Split.DEV) if only_dev else judges(types.project)
    gold = list(selectors.as_records(rows[:MAX_GOLD], types))
    proposals = sources.proposals_for(types, [record.text for record in gold], among)
    return [(record, proposals[record.text]) for record in gold if record.text in proposals]


def scores_of(name: str, judged: Sequence[tuple[Record, Proposals]]) -> Scores | None:
    pairs = [(record, proposals[name]) for record, proposals in judged if name in proposals]
    return score([record for record, _ in pairs], [spans for _, spans in pairs]) if pairs else None


def summaries(types: ProjectTypes) -> list[SourceSummary]:
    """Return a summary of each source that has a proposal."""
    project = types.project
    listed = list(project.sources.filter(Exists(sources.proposals(project).filter(source=OuterRef("pk")))))
    judged, enabled = judged_gold(types, listed), {source.name for source in listed if source.is_enabled}
    raw = selectors.unlabelled_queries(project).order_by("key")  # ordering by hash is a random draw
    texts = set(raw.values_list("text", flat=True)[:MAX_RAW]) if listed else set()
    proposals = list(sources.proposals_for(types, texts, listed).values())
    return [
        SourceSummary(
            source,
            coverage=sum(source.name in one for one in proposals) / len(texts) if texts else None,
            conflicts=conflict_share(source.name, proposals, others=enabled),
            scores=scores_of(source.name, judged),
        )
        for source in listed
    ]
