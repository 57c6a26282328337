"""This module pairs versions with their stored scores, for the pages that show them."""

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
    """A summary holds a version's scores by subject. If any are missing or from older data, it `is_stale`.

    `left_out` counts, by subject, the queries that a score omits because the version had learned them.
    """

    version: ModelVersion
    scores: dict[str, dict[str, Any]]
    left_out: dict[str, int]
    is_stale: bool
    # The data that each score was measured on, apart from the dictionary.
    measured_on: dict[str, str]
    is_active: bool
    is_serving: bool
    is_pinned: bool
    is_seed: bool  # the next fine-tune starts from it
    has_children: bool
    queries_per_second: int | None

    @property
    def can_be_deleted(self) -> bool:
        return not (self.is_active or self.is_pinned or self.has_children)

    @property
    def left_out_count(self) -> int:
        return sum(self.left_out.values())


def version_summaries(project: Project) -> list[VersionSummary]:
    deployment = versions.get_deployment(project)
    if deployment is None:
        return []
    eval_sets = evaluation.eval_sets(project)
    scores = Prefetch("evaluations", Evaluation.objects.defer("predictions"))
    length = fmean(map(len, eval_sets["dev"].texts)) if "dev" in eval_sets else None
    all_versions = project.versions.select_related("parent", "baseline").prefetch_related(scores)
    parent_ids, summaries = {version.parent_id for version in all_versions}, []
    seed_id = deployment.better_seed_id or deployment.active.parent_id or deployment.active_id
    for version in all_versions:
        evaluations = [evaluation for evaluation in version.evaluations.all() if evaluation.subject in eval_sets]
        current = [row for row in evaluations if row.data_state == eval_sets[row.subject].data_state(version)]
        latest = {evaluation.subject: evaluation.scores for evaluation in evaluations + current}
        summaries.append(
            VersionSummary(
                version,
                {subject: scores for subject, scores in latest.items() if scores.get("queries") != 0},
                left_out={subject: scores.get("trained_on", 0) for subject, scores in latest.items()},
                measured_on={row.subject: row.data_state.partition(":")[0] for row in evaluations + current},
                is_stale=len(current) < len(eval_sets),
                is_active=version == deployment.active,
                is_serving=version == deployment.serving,
                is_pinned=version == deployment.pinned,
                is_seed=version.pk == seed_id,
                has_children=version.pk in parent_ids,
                queries_per_second=_round_rate(1 / (length * version.seconds_per_character)) if length else None,
            )
        )
    return summaries


def comparable_scores(
    summary: VersionSummary, other: VersionSummary, types: ProjectTypes
) -> list[dict[str, dict[str, Any]]]:
    """Return two versions' scores by subject, with dev's on the queries that neither learned.

    The other's scores are dropped where they were measured on other queries.
    """
    ours = dict(summary.scores)
    theirs = {subject: scores for subject, scores in other.scores.items() if _is_same_data(summary, other, subject)}
    if summary.left_out.get("test", 0) != other.left_out.get("test", 0):
        theirs.pop("test", None)
    if "dev" in ours and "dev" in theirs and (summary.left_out["dev"] or other.left_out["dev"]):
        rows = [row.version.evaluations.filter(subject=Evaluation.Subject.DEV).latest("pk") for row in (summary, other)]
        shared = evaluation.shared_scores(evaluation.eval_sets(types.project)["dev"], types, *rows)
        if shared[0]["queries"]:
            ours["dev"], theirs["dev"] = shared
        else:
            del theirs["dev"]
    return [ours, theirs]


def _is_same_data(summary: VersionSummary, other: VersionSummary, subject: str) -> bool:
    return not (summary.is_stale or other.is_stale) or summary.measured_on.get(subject) == other.measured_on[subject]


def _round_rate(rate: float) -> int:
    return round(float(f"{rate:.2g}"))


def with_type_names(scores: dict[str, Any], types: ProjectTypes) -> dict[str, Any]:
    """Return the scores with type names in place of the stored type ids."""
    if "by_type" not in scores:
        return scores
    by_id = ((int(type_id), counts) for type_id, counts in scores["by_type"].items() if int(type_id) in types.by_id)
    return scores | {"by_type": {types.name(type_id): counts for type_id, counts in by_id}}


def f1_chart(summaries: list[VersionSummary]) -> dict[str, Any] | None:
    summaries = summaries[-VERSIONS_CHARTED:]
    series = {split: [summary.scores.get(split, {}).get("f1") for summary in summaries] for split in ("dev", "test")}
    return charts.dot_chart([str(summary.version) for summary in summaries], series)


def speed_chart(summaries: list[VersionSummary]) -> dict[str, Any] | None:
    return charts.scatter(
        [
            charts.Point(str(summary.version), summary.queries_per_second, summary.scores["dev"]["f1"])
            for summary in summaries
            if summary.queries_per_second and "dev" in summary.scores
        ]
    )
