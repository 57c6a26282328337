"""This module chooses the model for a job that makes samples."""

from labeling.jobs.models import UNFINISHED, Job
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.registry import versions
from labeling.registry.models import ModelVersion


def version_for(run: Run) -> ModelVersion:
    """Return the version that was active when the job was split, so that every worker and retry uses the same one."""
    if not run.job.chunks.exists():
        run.params["version"] = versions.active_version(run.project).number
        run.update_or_stop(params=run.params)
    return versions.get_version(run.project, run.params["version"])


def awaited_training(project: Project) -> Job | None:
    """Return the training job to wait for if there is no model yet. Raise if there is neither."""
    training = project.jobs.filter(kind="train", state__in=UNFINISHED).first()
    if training and not versions.get_deployment(project):
        return training
    versions.active_version(project)
    return None
