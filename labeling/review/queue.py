"""Handing out samples, so that no two people get the same one."""

import math
from collections.abc import Sequence
from datetime import timedelta
from functools import lru_cache
from itertools import pairwise

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from labeling.projects.models import Project
from labeling.review import gold
from labeling.review.models import MACHINE_MADE, Decision, Origin, Sample, Skip, State, unheld
from labeling.review.samples import retire
from weaksup.tokens import fold, tokenize

LEASE = timedelta(minutes=10)
SHORTLIST = 15
RECENT = 30


def rank(*, doubt: float, frequency: int) -> float:
    """Lowest for what will teach the model most: what it doubts, from 0 to 1, and what is often searched."""
    return -doubt * (1 + math.log10(max(1, frequency)))


@transaction.atomic
def next_sample(project: Project, user: User, origins: Sequence[str] = MACHINE_MADE) -> Sample | None:
    """The sample that the user holds, else the best free one; those that they skipped come last."""
    for held in Sample.objects.filter(held_by=user):
        if held.project_id == project.pk and held.state == State.PENDING and held.origin in origins:
            hold(held, user)
            return held
    skips = Skip.objects.filter(user=user)
    while True:
        free = project.samples.filter(unheld(), state=State.PENDING)
        unskipped = free.exclude(pk__in=skips.values("sample")).order_by("rank", "pk")
        shortlist = [sample for origin in origins for sample in unskipped.filter(origin=origin)[:SHORTLIST]]
        if shortlist:
            sample = _least_like_recent(project, shortlist)
        elif skip := skips.filter(sample__in=free.filter(origin__in=origins)).order_by("skipped_at").first():
            sample = skip.sample
        else:
            return None
        if sample.origin != Origin.ENTRY and gold.twin_of(sample):  # labelled meanwhile on the Queries page
            retire(free.filter(pk=sample.pk))
            continue
        # Between the read and this update another person may have taken it.
        if free.filter(pk=sample.pk).update(held_by=user, held_until=timezone.now() + LEASE):
            return sample


def _least_like_recent(project: Project, shortlist: Sequence[Sample]) -> Sample:
    """Each sample's rank, weakened by its likeness to the texts that the team has just decided on."""
    latest = Decision.objects.order_by("-pk").values_list("sample__project", "sample__text")[:RECENT]
    recent = [_pairs(text) for project_id, text in latest if project_id == project.pk]

    def weakened(sample: Sample) -> float:
        pairs = _pairs(sample.text)
        return sample.rank * (
            1 - max((2 * len(pairs & other) / (len(pairs) + len(other)) for other in recent), default=0)
        )

    return min(shortlist, key=weakened)


@lru_cache(maxsize=1_000)
def _pairs(text: str) -> frozenset[tuple[str, str]]:
    return frozenset(pairwise(["", *(token.text for token in tokenize(fold(text))), ""]))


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
