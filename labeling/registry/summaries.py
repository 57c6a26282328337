"""Versions with their stored scores, as the pages show them."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

from django.db.models import Prefetch

from labeling.common import charts
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from labeling.registry import evaluation, versions
from labeling.registry.models import Evaluation, ModelVersion

VERSIONS_CHARTED = 12


@dataclass(frozen=True)
class VersionSummary:
    """`scores` are by subject: on today's data where there are such, else the latest, and then `is_stale`."""

    version: ModelVersion
    scores: dict[str, dict[str, Any]]
    is_stale: bool
    is_active: bool
    is_serving: bool
    is_pinned: bool
    has_children: bool
    queries_per_second: int | None

    @property
    def can_be_deleted(self) -> bool:
        return not (self.is_active or self.is_pinned or self.has_children)

    @property
    def trained_on(self) -> int:
        """How many of the dev and test queries the version had learned before they were put there."""
        return sum(scores.get("trained_on", 0) for scores in self.scores.values())


def version_summaries(project: Project) -> list[VersionSummary]:
    deployment = versions.get_deployment(project)
    if deployment is None:
        return []
    today = evaluation.eval_sets(project)
    scores = Prefetch("evaluations", Evaluation.objects.defer("predictions"))
    length = fmean(map(len, today["dev"].texts)) if "dev" in today else None
    listed = project.versions.select_related("parent", "baseline").prefetch_related(scores)
    parents, found = {version.parent_id for version in listed}, []
    for version in listed:
        evaluations = [evaluation for evaluation in version.evaluations.all() if evaluation.subject in today]
        current = [some for some in evaluations if some.data_state == today[some.subject].data_state(version)]
        found.append(
            VersionSummary(
                version,
                {evaluation.subject: evaluation.scores for evaluation in evaluations + current},
                is_stale=len(current) < len(today),
                is_active=version == deployment.active,
                is_serving=version == deployment.serving,
                is_pinned=version == deployment.pinned,
                has_children=version.pk in parents,
                queries_per_second=_roughly(1 / (length * version.seconds_per_character)) if length else None,
            )
        )
    return found


def _roughly(rate: float) -> int:
    return round(float(f"{rate:.2g}"))


def with_type_names(scores: dict[str, Any], types: ProjectTypes) -> dict[str, Any]:
    """Stored scores name types by id."""
    if "by_type" not in scores:
        return scores
    known = ((int(type_id), some) for type_id, some in scores["by_type"].items() if int(type_id) in types.by_id)
    return scores | {"by_type": {types.name(type_id): some for type_id, some in known}}


def f1_chart(listed: list[VersionSummary]) -> dict[str, Any] | None:
    listed = listed[-VERSIONS_CHARTED:]
    series = {split: [report.scores.get(split, {}).get("f1") for report in listed] for split in ("dev", "test")}
    return charts.dots([str(report.version) for report in listed], series)


def speed_chart(listed: list[VersionSummary]) -> dict[str, Any] | None:
    return charts.scatter(
        [
            charts.Point(str(report.version), report.queries_per_second, report.scores["dev"]["f1"])
            for report in listed
            if report.queries_per_second and "dev" in report.scores
        ]
    )
