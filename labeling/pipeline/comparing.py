"""Training several architectures on the same gold, to see which suits a project."""

from collections.abc import Sequence
from dataclasses import replace

from django.contrib.auth.models import User

from labeling.jobs import dispatch
from labeling.jobs.dispatch import Order
from labeling.jobs.models import UNFINISHED, Job
from labeling.pipeline.training import order_training
from labeling.projects.models import Project
from labeling.registry.models import TRIAL_RECIPE
from labeling.registry.report import Report, reports
from weaksup.errors import WeaksupError
from weaksup.phrases import Phrase
from weaksup.taggers.design import ARCHITECTURES, is_installed


def order_comparison(
    project: Project, *, taggers: Sequence[str] | None = None, encoder: str | None = None, seed: int = 0
) -> list[Order]:
    """A job for each, so that all the workers share them. By default, of every tagger that is installed."""
    chosen = list(dict.fromkeys(filter(is_installed, ARCHITECTURES) if taggers is None else taggers))
    if not chosen:
        raise WeaksupError("Choose at least one tagger.")
    return [
        replace(
            order_training(project, tagger=name, encoder=encoder, seed=seed),
            kind=TRIAL_RECIPE,
            title=Phrase("Train {tagger} for comparison", tagger=name),
        )
        for name in chosen
    ]


def start_comparison(orders: Sequence[Order], *, by: User) -> list[Job]:
    project = orders[0].project
    dispatch.release_silent()
    with project.locked():
        if unfinished(project):
            raise WeaksupError("A comparison is already under way. Wait for it, or cancel it on the Jobs page.")
        return [dispatch.start(order, by=by) for order in orders]


def unfinished(project: Project) -> list[Job]:
    return list(project.jobs.filter(kind=TRIAL_RECIPE, state__in=UNFINISHED).defer("log", "losses").order_by("pk"))


def rivals(project: Project) -> list[Report]:
    """The latest model of each design that learned from the gold alone, the best on dev first."""
    latest = {(one.version.design, one.version.is_augmented): one for one in reports(project) if not one.version.parent}
    return sorted(latest.values(), key=lambda report: -report.scores.get("dev", {}).get("f1", 0))
