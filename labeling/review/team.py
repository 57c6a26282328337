"""This module computes the Team page's statistics: work per person, agreement, and the time that remains."""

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
MAX_PAIRS = 10_000


@dataclass(frozen=True)
class Backlog:
    """A backlog is the work left. `decisions` includes the second opinions and approvals that will be needed."""

    waiting: dict[str, int]
    decisions: int
    seconds: float | None
    days: float | None


class DailyWork(NamedTuple):
    """A row counts one person's decisions of one kind on one day. `seconds` is the total of the `timed` ones."""

    name: str | None
    day: date
    action: str
    decisions: int
    timed: int
    seconds: float


def recent_work(project: Project) -> list[DailyWork]:
    """Count the last `DAYS` days' decisions by person, day and action, without those that were undone."""
    start = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=DAYS - 1)
    period = project.decisions.filter(created_at__gte=start)
    undone = period.filter(action=Action.UNDO).values("previous")
    rows = period.exclude(token__startswith=PAGE_TOKEN).exclude(action=Action.UNDO).exclude(pk__in=undone)
    # Cut the date from the text, because on SQLite Django's date functions run in Python, row by row.
    days = rows.annotate(day=Left(Cast("created_at", TextField()), 10)).values_list("user", "day", "action")
    names = dict(User.objects.values_list("pk", "username"))
    return [
        DailyWork(names.get(user_id), date.fromisoformat(day), *rest)
        for user_id, day, *rest in days.annotate(Count("pk"), Count("seconds"), Sum("seconds", default=0.0))
    ]


def _count(daily_work: Sequence[DailyWork], *actions: str) -> int:
    return sum(row.decisions for row in daily_work if not actions or row.action in actions)


def _seconds_per_decision(daily_work: Sequence[DailyWork]) -> float | None:
    timed = sum(row.timed for row in daily_work)
    return sum(row.seconds for row in daily_work) / timed if timed else None


def people(daily_work: Sequence[DailyWork]) -> list[dict[str, Any]]:
    def person_stats(name: str | None) -> dict[str, Any]:
        rows = [row for row in daily_work if row.name == name]
        total, seconds = _count(rows), _seconds_per_decision(rows)
        kinds = ([Action.EDIT], [Action.REJECT, Action.FIX], [Action.FLAG])
        return {
            "name": name,
            "total": total,
            "today": by_day(rows)[timezone.now().date()],
            "hourly": round(3600 / seconds) if seconds else None,
            "shares": [_count(rows, *actions) / total for actions in kinds],
        }

    return sorted(map(person_stats, dict.fromkeys(row.name for row in daily_work)), key=lambda person: -person["total"])


def by_day(daily_work: Sequence[DailyWork]) -> dict[date, int]:
    days = (timezone.now().date() - timedelta(days=back) for back in reversed(range(DAYS)))
    return {day: _count([row for row in daily_work if row.day == day]) for day in days}


def backlog(project: Project, daily_work: Sequence[DailyWork]) -> Backlog:
    waiting = dict.fromkeys(map(str, OPEN), 0) | totals(samples.tallies(project).filter(state__in=OPEN), "state")
    decisions = sum(waiting.values()) + waiting[SampleState.PENDING] * project.double_annotation_percent // 100
    if project.needs_second_approval:
        decisions += waiting[SampleState.PENDING] + waiting[SampleState.SECOND]
    seconds = _seconds_per_decision(daily_work)
    working_days = [count for count in by_day(daily_work).values() if count]
    days = decisions * len(working_days) / sum(working_days) if working_days else None
    return Backlog(waiting, decisions, seconds and seconds * decisions, days)


def agreement(access: ProjectAccess) -> dict[tuple[str, str], Agreement]:
    """Return each pair's agreement on the samples that both labelled independently, ignoring later resolutions."""
    decisions = access.project.decisions
    undone = decisions.filter(action=Action.UNDO).values("previous")
    verdicts = (Action.APPROVE, Action.EDIT, Action.REJECT)
    second_opinions = decisions.filter(basis=SampleState.SECOND, action__in=verdicts)
    latest = second_opinions.exclude(pk__in=undone).select_related("previous").order_by("-pk")[:MAX_PAIRS]
    names = dict(User.objects.values_list("pk", "username"))
    opinions: dict[int, dict[str, Opinion]] = defaultdict(dict)
    for second in latest:
        for decision in (first_opinion(second), second):
            if decision.user_id in names:
                opinions[second.sample_id].setdefault(names[decision.user_id], opinion_of(decision, access))
    return pairwise_agreement(opinions.values())
