"""The job that scores versions on today's data."""

from collections.abc import Sequence

from labeling.jobs.dispatch import Order
from labeling.jobs.kinds import JobKind, register
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.registry import scoring
from labeling.registry.models import ModelVersion
from weaksup.phrases import Phrase


def order_scoring(project: Project, versions: Sequence[ModelVersion]) -> Order:
    title = Phrase("Score {versions}", versions=", ".join(map(str, versions)))
    return Order(project, "evaluate", title, {"versions": [version.number for version in versions]})


def score_versions(run: Run) -> None:
    due = scoring.exams(run.project).values()
    for version in run.project.versions.filter(number__in=run.params["versions"]):
        scoring.current_scores(run, version, due)
    run.finish(Phrase("The scores are up to date."), "models")


register("evaluate", JobKind("models", score_versions))
