"""Which model a job that makes samples uses."""

from labeling.jobs.models import UNFINISHED, Job
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.registry import versions
from labeling.registry.models import ModelVersion


def version_for(run: Run) -> ModelVersion:
    """The active one, kept with the chunks so that every worker and attempt uses it even if another is activated."""
    if not run.job.chunks.exists():
        run.params["version"] = versions.active_version(run.project).number
        run.update_or_stop(params=run.params)
    return versions.get_version(run.project, run.params["version"])


def awaited_training(project: Project) -> Job | None:
    """Return the training whose model a new job must wait for, if there is no model yet. With neither, refuse."""
    training = project.jobs.filter(kind="train", state__in=UNFINISHED).first()
    if training and not versions.get_deployment(project):
        return training
    versions.active_version(project)
    return None
