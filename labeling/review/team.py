"""What managers want to know: who does how much, how well people agree, and how long the rest will take."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Avg, Count, Q, QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone

from labeling.projects.access import Seat
from labeling.projects.models import Project
from labeling.review.decisions import first_opinion, opinion_of
from labeling.review.models import OPEN, PAGE_TOKEN, Decision, State
from weaksup.agreement import Agreement, Opinion, pairwise_agreement

Action = Decision.Action
DAYS = 14
PAIRS_COMPARED = 10_000


@dataclass(frozen=True)
class Outlook:
    """`decisions` counts the second opinions and approvals that the waiting samples will need."""

    waiting: dict[str, int]
    decisions: int
    seconds: float | None
    days: float | None


def _work(project: Project) -> QuerySet[Decision]:
    """The period's decisions, less those that were taken back."""
    start = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=DAYS - 1)
    period = project.decisions.filter(created_at__gte=start).exclude(token__startswith=PAGE_TOKEN)
    return period.exclude(action=Action.UNDO).exclude(pk__in=period.filter(action=Action.UNDO).values("previous"))


def people(project: Project) -> list[dict[str, Any]]:
    def counted(*actions: str) -> Count:
        return Count("pk", filter=Q(action__in=actions))

    rows = _work(project).values("user__username")
    return [
        {
            "name": row["user__username"],
            "total": row["total"],
            "today": row["today"],
            "hourly": round(3600 / row["pace"]) if row["pace"] else None,
            "shares": [row[name] / row["total"] for name in ("edited", "rejected", "flagged")],
        }
        for row in rows.annotate(
            total=Count("pk"),
            today=Count("pk", filter=Q(created_at__date=timezone.now().date())),
            pace=Avg("seconds"),
            edited=counted(Action.EDIT),
            rejected=counted(Action.REJECT, Action.FIX),
            flagged=counted(Action.FLAG),
        ).order_by("-total")
    ]


def by_day(project: Project) -> dict[date, int]:
    counted = dict(_work(project).values_list(TruncDate("created_at")).annotate(Count("pk")))
    days = (timezone.now().date() - timedelta(days=back) for back in reversed(range(DAYS)))
    return {day: counted.get(day, 0) for day in days}


def outlook(project: Project, daily: dict[date, int]) -> Outlook:
    waiting = dict.fromkeys(map(str, OPEN), 0) | dict(
        project.samples.filter(state__in=OPEN).values_list("state").annotate(Count("pk"))
    )
    decisions = sum(waiting.values()) + waiting[State.PENDING] * project.doubled_percent // 100
    if project.needs_second_approval:
        decisions += waiting[State.PENDING] + waiting[State.SECOND]
    pace = _work(project).aggregate(pace=Avg("seconds"))["pace"]
    working_days = [count for count in daily.values() if count]
    days = decisions * len(working_days) / sum(working_days) if working_days else None
    return Outlook(waiting, decisions, pace and pace * decisions, days)


def agreement(seat: Seat) -> dict[tuple[str, str], Agreement]:
    """Between each two people, on the samples that both labelled blind, whatever a reviewer settled on later."""
    decisions = seat.project.decisions
    undone = decisions.filter(action=Action.UNDO).values("previous")
    seconds = decisions.filter(basis=State.SECOND, action__in=(Action.APPROVE, Action.EDIT, Action.REJECT))
    latest = seconds.exclude(pk__in=undone).select_related("previous").order_by("-pk")[:PAIRS_COMPARED]
    names = dict(User.objects.values_list("pk", "username"))
    opinions: dict[int, dict[str, Opinion]] = defaultdict(dict)
    for second in latest:
        for decision in (first_opinion(second), second):
            if decision.user_id in names:
                opinions[second.sample_id].setdefault(names[decision.user_id], opinion_of(decision, seat))
    return pairwise_agreement(opinions.values())
