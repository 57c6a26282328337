"""What managers want to know: who does how much, how well people agree, and how long the rest will take."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import Count, Sum, TextField
from django.db.models.functions import Cast, Left
from django.utils import timezone

from labeling.common.tallies import totals
from labeling.projects.access import ProjectAccess
from labeling.projects.models import Project
from labeling.review import samples
from labeling.review.decisions import first_opinion, opinion_of
from labeling.review.models import OPEN, PAGE_TOKEN, Decision, SampleState
from weaksup.agreement import Agreement, Opinion, pairwise_agreement

Action = Decision.Action
DAYS = 14
PAIRS_COMPARED = 10_000


@dataclass(frozen=True)
class Backlog:
    """`decisions` counts the second opinions and approvals that the waiting samples will need."""

    waiting: dict[str, int]
    decisions: int
    seconds: float | None
    days: float | None


class DailyWork(NamedTuple):
    """One person's decisions of one kind on one day. `seconds` is the sum of the `timed` ones'."""

    name: str | None
    day: date
    action: str
    decisions: int
    timed: int
    seconds: float


def work(project: Project) -> list[DailyWork]:
    """The period's decisions, less those that were taken back."""
    start = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=DAYS - 1)
    period = project.decisions.filter(created_at__gte=start)
    undone = period.filter(action=Action.UNDO).values("previous")
    rows = period.exclude(token__startswith=PAGE_TOKEN).exclude(action=Action.UNDO).exclude(pk__in=undone)
    # On SQLite, Django's own dates are worked out in Python, row by row.
    days = rows.annotate(day=Left(Cast("created_at", TextField()), 10)).values_list("user", "day", "action")
    names = dict(User.objects.values_list("pk", "username"))
    return [
        DailyWork(names.get(user_id), date.fromisoformat(day), *rest)
        for user_id, day, *rest in days.annotate(Count("pk"), Count("seconds"), Sum("seconds", default=0.0))
    ]


def _count(work_days: Sequence[DailyWork], *actions: str) -> int:
    return sum(work_day.decisions for work_day in work_days if not actions or work_day.action in actions)


def _pace(work_days: Sequence[DailyWork]) -> float | None:
    timed = sum(work_day.timed for work_day in work_days)
    return sum(work_day.seconds for work_day in work_days) / timed if timed else None


def people(work_days: Sequence[DailyWork]) -> list[dict[str, Any]]:
    def figures(name: str | None) -> dict[str, Any]:
        own = [work_day for work_day in work_days if work_day.name == name]
        total, pace = _count(own), _pace(own)
        kinds = ([Action.EDIT], [Action.REJECT, Action.FIX], [Action.FLAG])
        return {
            "name": name,
            "total": total,
            "today": by_day(own)[timezone.now().date()],
            "hourly": round(3600 / pace) if pace else None,
            "shares": [_count(own, *actions) / total for actions in kinds],
        }

    return sorted(
        map(figures, dict.fromkeys(work_day.name for work_day in work_days)), key=lambda person: -person["total"]
    )


def by_day(work_days: Sequence[DailyWork]) -> dict[date, int]:
    days = (timezone.now().date() - timedelta(days=back) for back in reversed(range(DAYS)))
    return {day: _count([work_day for work_day in work_days if work_day.day == day]) for day in days}


def backlog(project: Project, work_days: Sequence[DailyWork]) -> Backlog:
    waiting = dict.fromkeys(map(str, OPEN), 0) | totals(samples.tallies(project).filter(state__in=OPEN), "state")
    decisions = sum(waiting.values()) + waiting[SampleState.PENDING] * project.double_annotation_percent // 100
    if project.needs_second_approval:
        decisions += waiting[SampleState.PENDING] + waiting[SampleState.SECOND]
    pace = _pace(work_days)
    working_days = [count for count in by_day(work_days).values() if count]
    days = decisions * len(working_days) / sum(working_days) if working_days else None
    return Backlog(waiting, decisions, pace and pace * decisions, days)


def agreement(access: ProjectAccess) -> dict[tuple[str, str], Agreement]:
    """Between each two people, on the samples that both labelled blind, whatever a reviewer settled on later."""
    decisions = access.project.decisions
    undone = decisions.filter(action=Action.UNDO).values("previous")
    seconds = decisions.filter(basis=SampleState.SECOND, action__in=(Action.APPROVE, Action.EDIT, Action.REJECT))
    latest = seconds.exclude(pk__in=undone).select_related("previous").order_by("-pk")[:PAIRS_COMPARED]
    names = dict(User.objects.values_list("pk", "username"))
    opinions: dict[int, dict[str, Opinion]] = defaultdict(dict)
    for second in latest:
        for decision in (first_opinion(second), second):
            if decision.user_id in names:
                opinions[second.sample_id].setdefault(names[decision.user_id], opinion_of(decision, access))
    return pairwise_agreement(opinions.values())
