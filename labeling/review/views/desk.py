"""The review page: one sample at a time. A decision's response is the next sample."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from labeling.corpus import reading
from labeling.projects.access import Request, project_view
from labeling.projects.forms import SpansField, cleaned, editor_state
from labeling.projects.models import Project, Role
from labeling.review import decisions, queue, samples
from labeling.review.models import Decision, Sample, State
from weaksup.errors import WeaksupError

RECENT_DECISIONS = 10
# Counting stops here, so that a long queue is no slower than a short one.
PENDING_COUNTED = 1_000


class DecisionForm(forms.Form):
    action = forms.ChoiceField(choices=[(action, action) for action in ("approve", "reject", "skip")])
    revision = forms.IntegerField(min_value=0, max_value=10**9)
    spans = SpansField()


@project_view(Role.ANNOTATOR)
def review(request: Request, project: Project) -> HttpResponse:
    return _desk(request, project, queue.next_sample(project, request.user))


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
    return found.decisions.filter(revision=revision, user=request.user).exclude(action=Decision.Action.UNDO).exists()


@require_POST
@project_view(Role.ANNOTATOR)
def undo(request: Request, project: Project, decision_id: int) -> HttpResponse:
    own = Decision.objects.filter(user=request.user, sample__project=project).exclude(action=Decision.Action.UNDO)
    decision = get_object_or_404(own, pk=decision_id)
    decisions.undo(decision, request.user)
    return _next(request, project)


def _next(request: Request, project: Project, notice: str = "") -> HttpResponse:
    if "HX-Request" not in request.headers:
        return redirect("review", project.pk)
    return _desk(request, project, queue.next_sample(project, request.user), "review/_desk.html", notice)


def _desk(
    request: Request, project: Project, shown: Sample | None, template: str = "review/review.html", notice: str = ""
) -> HttpResponse:
    pending = project.samples.filter(state=State.PENDING)[:PENDING_COUNTED].count()
    context: dict[str, Any] = {
        "sample": shown,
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
            "entries": reading.entries(project).filter(key=shown.key).order_by(),
        }
    else:
        context["counts"] = samples.state_counts(project)
    return render(request, template, context)
