"""Handing out samples, so that no two people get the same one."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from labeling.projects.models import Project
from labeling.review.models import Sample, Skip, State

LEASE = timedelta(minutes=10)


def unheld() -> Q:
    return Q(held_until=None) | Q(held_until__lt=timezone.now())


@transaction.atomic
def next_sample(project: Project, user: User) -> Sample | None:
    """The sample that the user holds, else the first free one; those that they skipped come last."""
    pending = project.samples.filter(state=State.PENDING)
    if held := next((sample for sample in Sample.objects.filter(held_by=user) if _is_open(sample, project)), None):
        hold(held, user)
        return held
    skips = Skip.objects.filter(user=user)
    while True:
        free = pending.filter(unheld())
        sample = free.exclude(pk__in=skips.values("sample")).order_by("pk").first()
        if sample is None:
            skip = skips.filter(sample__in=free).order_by("skipped_at").first()
            if skip is None:
                return None
            sample = skip.sample
        # Between the read and this update another person may have taken it.
        if free.filter(pk=sample.pk).update(held_by=user, held_until=timezone.now() + LEASE):
            return sample


def _is_open(sample: Sample, project: Project) -> bool:
    return sample.project_id == project.pk and sample.state == State.PENDING


@transaction.atomic
def hold(sample: Sample, user: User) -> None:
    """Take this sample if it is free, and let go of the project's others: a person holds one at a time."""
    others = [other.pk for other in Sample.objects.filter(held_by=user) if other.project_id == sample.project_id]
    Sample.objects.filter(pk__in=others, held_by=user).update(held_by=None, held_until=None)
    Sample.objects.filter(unheld(), pk=sample.pk).update(held_by=user, held_until=timezone.now() + LEASE)


@transaction.atomic
def skip(sample: Sample, user: User) -> None:
    Sample.objects.filter(pk=sample.pk, held_by=user).update(held_by=None, held_until=None)
    Skip.objects.update_or_create(sample=sample, user=user)
