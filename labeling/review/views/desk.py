"""The review page: one sample at a time. A decision's response is the next sample."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labeling.corpus import reading
from labeling.projects.access import Request, project_view
from labeling.projects.forms import SpansField, cleaned, editor_state
from labeling.projects.models import Project, Role
from labeling.review import decisions, gold, queue, samples
from labeling.review.models import MACHINE_MADE, Decision, Origin, Sample, State
from weaksup.errors import WeaksupError

QUEUES = {"": MACHINE_MADE, **{origin.value: (origin,) for origin in Origin}}
QUEUE_TITLES = ("All", "Entries", "Queries", "Blind")
RECENT_DECISIONS = 10
# Counting stops here, so that a long queue is no slower than a short one.
PENDING_COUNTED = 1_000


class DecisionForm(forms.Form):
    action = forms.ChoiceField(choices=[(action, action) for action in ("approve", "reject", "skip")])
    revision = forms.IntegerField(min_value=0, max_value=10**9)
    spans = SpansField()


@project_view(Role.ANNOTATOR)
def review(request: Request, project: Project) -> HttpResponse:
    return _desk(request, project, _take(request, project))


def _queue_name(request: Request) -> str:
    name = request.GET.get("queue", "")
    return name if name in QUEUES else ""


def _take(request: Request, project: Project) -> Sample | None:
    name = _queue_name(request)
    found = queue.next_sample(project, request.user, QUEUES[name])
    if found is None and name == Origin.BLIND:
        gold.draw_blind(project)
        found = queue.next_sample(project, request.user, QUEUES[name])
    return found


@project_view(Role.ANNOTATOR)
def sample(request: Request, project: Project, sample_id: int) -> HttpResponse:
    found = get_object_or_404(project.samples, pk=sample_id)
    if request.method != "POST":
        queue.hold(found, request.user)
        return _desk(request, project, found)
    values = cleaned(DecisionForm(request.POST))
    notice = ""
    try:
        if values["action"] == "skip":
            queue.skip(found, request.user)
        elif not _may_decide(request, found, values["revision"]):
            raise WeaksupError("A colleague has decided on that sample; only a reviewer can overrule them.")
        elif values["action"] == "reject":
            decisions.reject(found, request.user, revision=values["revision"])
        else:
            decisions.approve(
                found, request.user, revision=values["revision"], spans=values["spans"], types=request.types
            )
    except WeaksupError as error:
        if "HX-Request" not in request.headers:
            raise
        notice = str(error)
    return _next(request, project, notice)


def _may_decide(request: Request, found: Sample, revision: int) -> bool:
    """Settling a disagreement is for reviewers. A stale revision is refused later, with its own reason."""
    if request.role >= Role.REVIEWER or found.is_undecided or found.revision != revision:
        return True
    in_force = decisions.decision_in_force(found, revision)
    return in_force is None or in_force.user == request.user


@require_POST
@project_view(Role.ANNOTATOR)
def undo(request: Request, project: Project, decision_id: int) -> HttpResponse:
    own = Decision.objects.filter(user=request.user, sample__project=project).exclude(action=Decision.Action.UNDO)
    decision = get_object_or_404(own, pk=decision_id)
    decisions.undo(decision, request.user)
    return _next(request, project, undone=decision.sample_id)


def _next(request: Request, project: Project, notice: str = "", *, undone: int | None = None) -> HttpResponse:
    if "HX-Request" not in request.headers:
        return redirect(f"{reverse('review', args=[project.pk])}?queue={_queue_name(request)}")
    shown = project.samples.get(pk=undone) if undone else _take(request, project)
    return _desk(request, project, shown, "review/_desk.html", notice)


def _desk(
    request: Request, project: Project, shown: Sample | None, template: str = "review/review.html", notice: str = ""
) -> HttpResponse:
    name = _queue_name(request)
    pending = project.samples.filter(state=State.PENDING, origin__in=QUEUES[name])[:PENDING_COUNTED].count()
    context: dict[str, Any] = {
        "sample": shown,
        "queue": name,
        "queues": zip(QUEUES, QUEUE_TITLES, strict=True),
        "notice": notice,
        "pending": pending,
        "more_pending": pending == PENDING_COUNTED,
        "recent": list(decisions.standing_decisions(project, request.user)[:RECENT_DECISIONS]),
    }
    if shown:
        options = [(shown.proposal, shown.log_ratio), *shown.rivals]
        context |= {
            "options": options,
            "state": editor_state(shown.text, request.types, shown.spans, [spans for spans, _ in options]),
            "findings": [[*span, *finding] for span, finding in zip(shown.proposal, shown.findings, strict=False)],
            "entries": reading.entries(project).filter(key=shown.key).order_by(),
        }
    if name == Origin.BLIND:
        context["splits"] = {split: reading.queries(project, split).count() for split in ("dev", "test")}
    elif not shown:
        context["counts"] = samples.state_counts(project)
    return render(request, template, context)
