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

from labeling.projects.access import Seat
from labeling.projects.models import Project
from labeling.review import samples
from labeling.review.decisions import first_opinion, opinion_of
from labeling.review.models import OPEN, PAGE_TOKEN, Decision, State
from labeling.tallies import totals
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


class Stint(NamedTuple):
    """One person's decisions of one kind on one day. `seconds` is the sum of the `timed` ones'."""

    name: str | None
    day: date
    action: str
    decisions: int
    timed: int
    seconds: float


def work(project: Project) -> list[Stint]:
    """The period's decisions, less those that were taken back."""
    start = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=DAYS - 1)
    period = project.decisions.filter(created_at__gte=start)
    undone = period.filter(action=Action.UNDO).values("previous")
    rows = period.exclude(token__startswith=PAGE_TOKEN).exclude(action=Action.UNDO).exclude(pk__in=undone)
    # On SQLite, Django's own dates are worked out in Python, row by row.
    days = rows.annotate(day=Left(Cast("created_at", TextField()), 10)).values_list("user", "day", "action")
    names = dict(User.objects.values_list("pk", "username"))
    return [
        Stint(names.get(user_id), date.fromisoformat(day), *rest)
        for user_id, day, *rest in days.annotate(Count("pk"), Count("seconds"), Sum("seconds", default=0.0))
    ]


def _count(stints: Sequence[Stint], *actions: str) -> int:
    return sum(stint.decisions for stint in stints if not actions or stint.action in actions)


def _pace(stints: Sequence[Stint]) -> float | None:
    timed = sum(stint.timed for stint in stints)
    return sum(stint.seconds for stint in stints) / timed if timed else None


def people(stints: Sequence[Stint]) -> list[dict[str, Any]]:
    def figures(name: str | None) -> dict[str, Any]:
        own = [stint for stint in stints if stint.name == name]
        total, pace = _count(own), _pace(own)
        kinds = ([Action.EDIT], [Action.REJECT, Action.FIX], [Action.FLAG])
        return {
            "name": name,
            "total": total,
            "today": by_day(own)[timezone.now().date()],
            "hourly": round(3600 / pace) if pace else None,
            "shares": [_count(own, *actions) / total for actions in kinds],
        }

    return sorted(map(figures, dict.fromkeys(stint.name for stint in stints)), key=lambda person: -person["total"])


def by_day(stints: Sequence[Stint]) -> dict[date, int]:
    days = (timezone.now().date() - timedelta(days=back) for back in reversed(range(DAYS)))
    return {day: _count([stint for stint in stints if stint.day == day]) for day in days}


def outlook(project: Project, stints: Sequence[Stint]) -> Outlook:
    waiting = dict.fromkeys(map(str, OPEN), 0) | totals(samples.tallies(project).filter(state__in=OPEN), "state")
    decisions = sum(waiting.values()) + waiting[State.PENDING] * project.doubled_percent // 100
    if project.needs_second_approval:
        decisions += waiting[State.PENDING] + waiting[State.SECOND]
    pace = _pace(stints)
    working_days = [count for count in by_day(stints).values() if count]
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
