"""This job scores versions on the current data."""

from collections.abc import Sequence

from labeling.jobs.kinds import JobKind, JobSpec, register
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.registry import evaluation
from labeling.registry.models import ModelVersion
from weaksup.messages import Message


def evaluation_job(project: Project, versions: Sequence[ModelVersion]) -> JobSpec:
    title = Message("Score {versions}", versions=", ".join(map(str, versions)))
    return JobSpec(project, "evaluate", title, {"versions": [version.number for version in versions]})


def score_versions(run: Run) -> None:
    eval_sets = evaluation.eval_sets(run.project).values()
    for version in run.project.versions.filter(number__in=run.params["versions"]):
        evaluation.current_evaluations(run, version, eval_sets)
    run.finish(Message("The scores are up to date."), "models")


register(JobKind("evaluate", "models", score_versions))
