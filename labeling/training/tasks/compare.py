"""These jobs train several taggers on the same gold, to see which suits a project."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.contrib.auth.models import User

from labeling.jobs import dispatch
from labeling.jobs.kinds import JobKind, JobSpec, register
from labeling.jobs.models import UNFINISHED, Job
from labeling.projects.models import Project
from labeling.registry.models import COMPARE_RECIPE
from labeling.registry.summaries import VersionSummary, version_summaries
from labeling.training.params import encoder_param, seed_param
from labeling.training.tasks.train import TrainParams, train, training_job
from weaksup.errors import WeaksupError
from weaksup.messages import Message
from weaksup.params import Params, param
from weaksup.tagger_specs import TAGGERS, is_installed


@dataclass(frozen=True)
class CompareParams(Params):
    """Train several taggers on the gold, and set them side by side. None takes over."""

    taggers: Sequence[str] | None = param(
        None, "The taggers", "Default: all that are installed.", choices=TAGGERS.keys(), singular="tagger"
    )
    encoder: str | None = encoder_param("Default: as for training.")
    seed: int = seed_param()


def comparison_jobs(project: Project, params: CompareParams) -> list[JobSpec]:
    """Return a job for each tagger, so that all the workers share them."""
    names = list(dict.fromkeys(filter(is_installed, TAGGERS) if params.taggers is None else params.taggers))
    if not names:
        raise WeaksupError("Choose at least one tagger.")
    return [
        replace(
            training_job(project, TrainParams(tagger=name, encoder=params.encoder, seed=params.seed)),
            kind=COMPARE_RECIPE,
            title=Message("Train {tagger} for comparison", tagger=name),
        )
        for name in names
    ]


def start_comparison(specs: Sequence[JobSpec], *, by: User) -> list[Job]:
    project = specs[0].project
    dispatch.requeue_stalled()
    with project.locked():
        if unfinished(project):
            raise WeaksupError("A comparison is already under way. Wait for it, or cancel it on the Jobs page.")
        return [dispatch.start(spec, by=by) for spec in specs]


def unfinished(project: Project) -> list[Job]:
    return list(project.jobs.filter(kind=COMPARE_RECIPE, state__in=UNFINISHED).defer("log", "losses").order_by("pk"))


def compared_versions(project: Project) -> list[VersionSummary]:
    """Return the latest version of each design that was trained on gold alone, the best on dev first."""
    latest = {
        (summary.version.design, summary.version.is_augmented): summary
        for summary in version_summaries(project)
        if not summary.version.parent
    }
    return sorted(latest.values(), key=lambda summary: -summary.scores.get("dev", {}).get("f1", 0))


register(JobKind(COMPARE_RECIPE, "models", train))
