"""These views serve the Review and Team pages. Review's script holds a few leased samples, which responses top up."""

from operator import itemgetter
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from labeling.common.forms import IdField, IdsField, clean_or_raise
from labeling.common.paging import int_param
from labeling.common.translation import translate
from labeling.corpus import counts
from labeling.corpus.span_editor import SpansField
from labeling.projects.access import ProjectAccess, Request, project_view
from labeling.projects.models import Project, Role
from labeling.review import decisions, queue
from labeling.review import team as stats
from labeling.review.cards import cards
from labeling.review.gold import MIN_DEV_QUERIES
from labeling.review.history import history
from labeling.review.models import FOR_ANYONE, FOR_REVIEWERS, OPEN, Origin, Sample, SampleState, Skip
from labeling.review.queue import MAX_LEASED, QUEUES, ReviewQueue
from weaksup.errors import WeaksupError
from weaksup.messages import Message

ACTIONS = ("approve", "reject", "flag", "undo", "skip", "unskip", "deal", "release")
TITLES = {
    "all": _("All"),
    **dict(Origin.choices),
    SampleState.CHECK.value: _("To check"),
    **{state.value: state.label for state in (SampleState.DISPUTED, SampleState.FLAGGED)},
}
# Lease only a few at first, to keep the page light; the first decision fetches the rest.
INITIAL_LEASE = 4
RECENT = 10
# A person who takes longer than this on one sample was probably away.
MAX_SECONDS = 120


class ActionForm(forms.Form):
    action = forms.ChoiceField(choices=[(name, name) for name in ACTIONS])
    sample = IdField()
    token = forms.RegexField(r"^[\w-]{1,40}\Z")
    seen = forms.IntegerField(required=False)
    spans = SpansField()
    comment = forms.CharField(max_length=decisions.MAX_COMMENT_LENGTH, required=False)
    seconds = forms.FloatField(min_value=0, required=False)
    leased_at = forms.DateTimeField(required=False)
    have = IdsField(required=False)
    want = forms.IntegerField(min_value=0, max_value=MAX_LEASED, required=False)


@project_view(Role.ANNOTATOR)
def review(request: Request, project: Project, sample_id: int | None = None) -> HttpResponse:
    access, (name, review_queue) = request.access, _requested_queue(request)
    opened = [get_object_or_404(project.samples, pk=sample_id)] if sample_id else []
    # Whoever may only look at a sample must not keep it from those who can decide.
    held = [sample.pk for sample in opened if access.is_reviewer or sample.state in FOR_ANYONE or sample.is_undecided]
    if held and not queue.hold(access, held):
        holder = opened[0].held_by
        warning = Message("{user} has this sample open. If you decide on it, their decision is refused.", user=holder)
        messages.warning(request, translate(warning))
    state = _top_up(access, review_queue, want=INITIAL_LEASE, have=held)
    state["cards"][:0] = [card | {"isPinned": True} for card in cards(access, opened)]
    state |= {"recent": _recent(access), "now": timezone.now().isoformat()}
    context = {"state": state, "queue": name, "tabs": _tabs(access, name), "audit_id": int_param(request, "audit")}
    if name == Origin.BLIND:
        context["splits"] = state["splits"] = counts.splits(project)
        context["dev_target"] = MIN_DEV_QUERIES
    return render(request, "review/review.html", context)


def _recent(access: ProjectAccess) -> list[dict[str, Any]]:
    """Return what the person can undo, the latest first."""
    waiting = Skip.objects.filter(user=access.user, sample__project=access.project, sample__state__in=OPEN)
    skips = waiting.exclude(sample__current_decision__user=access.user).select_related("sample").order_by("-skipped_at")
    events: list[tuple] = [
        *(
            (one.created_at, one.sample, one.token, one.action, one.spans)
            for one in decisions.undoable(access)[:RECENT]
        ),
        *((one.skipped_at, one.sample, f"skip{one.pk}", "skip", []) for one in skips[:RECENT]),
    ]
    return [
        {"sample": sample.pk, "token": token, "action": action, "text": sample.text}
        | {"spans": access.types.canonical(spans)}
        for _, sample, token, action, spans in sorted(events, key=itemgetter(0), reverse=True)[:RECENT]
    ]


def _requested_queue(request: Request) -> tuple[str, ReviewQueue]:
    access, name = request.access, request.GET.get("queue", "")
    if access.is_reviewer and (audit_id := int_param(request, "audit")):
        drawn = get_object_or_404(access.project.audits.only("drawn"), pk=audit_id).drawn
        return "audit", ReviewQueue([SampleState.PENDING, SampleState.APPROVED], only=drawn)
    if name not in QUEUES or (name in FOR_REVIEWERS and not access.is_reviewer):
        name = "all"
    return name, QUEUES[name]


def _tabs(access: ProjectAccess, selected: str) -> list[tuple[str, object, int]]:
    """Return the queue tabs. An occasional queue is listed only if it is selected or has samples waiting."""
    tabs: list[tuple[str, object, int]] = []
    for name, title in TITLES.items():
        is_counted = name == Origin.GOLD or (name in FOR_REVIEWERS and access.is_reviewer)
        count = QUEUES[name].count(access) if is_counted else 0
        if count or name == selected or name not in (Origin.GOLD, *FOR_REVIEWERS):
            tabs.append((name, title, count))
    return tabs


@project_view(Role.ANNOTATOR)
def events(request: Request, project: Project, sample_id: int) -> HttpResponse:
    sample = get_object_or_404(project.samples, pk=sample_id)
    return render(request, "review/_history.html", {"sample": sample, "history": history(request.access, sample)})


@require_POST
@project_view(Role.ANNOTATOR)
def act(request: Request, project: Project) -> HttpResponse:
    """Perform one action. A refusal is a 200 response, because the script resends whatever fails."""
    access = request.access
    if request.POST.get("user") != str(access.user.pk):  # someone else has signed in at this browser
        return HttpResponse(status=403)
    response: dict[str, Any] = {}
    values: dict[str, Any] = {}
    try:
        values = clean_or_raise(ActionForm(request.POST))
        response = _perform(access, values)
    except WeaksupError as error:
        response = {"refusal": translate(error.message)}
    if values.get("want") is not None:
        response |= _top_up(access, _requested_queue(request)[1], want=values["want"], have=values["have"])
    if request.GET.get("queue") == Origin.BLIND:
        response["splits"] = counts.splits(project)
    headers = {"Weaksup-Time": timezone.now().isoformat()}  # it comes back as `leased_at`
    return JsonResponse(response, headers=headers, json_dumps_params={"ensure_ascii": False})


def _perform(access: ProjectAccess, values: dict[str, Any]) -> dict[str, Any]:
    action, sample_id = values["action"], values["sample"]
    if action == "skip":
        queue.skip(access, sample_id)
    elif action == "release":
        queue.release(access, values["have"], leased_at=values["leased_at"] or timezone.now())
    elif action in ("undo", "unskip"):
        if action == "undo":
            decisions.undo(access, sample_id, values["token"])
        else:
            queue.unskip(access, sample_id)
        return {"restored": cards(access, [Sample.objects.get(pk=sample_id)])[0]}
    elif action != "deal":
        seconds = values["seconds"] and min(values["seconds"], MAX_SECONDS)
        spans = access.types.from_stored(values["spans"])
        decision = decisions.DecisionInput(action, spans, values["seen"], values["token"], values["comment"], seconds)
        decisions.decide(access, sample_id, decision)
    return {}


def _top_up(access: ProjectAccess, review_queue: ReviewQueue, *, want: int, have: list[int]) -> dict[str, Any]:
    leased, lost = queue.lease_samples(access, review_queue, want=want, have=have)
    return {"cards": cards(access, leased), "lost": list(lost), "waiting": review_queue.count(access)}


@project_view(Role.MANAGER)
def team(request: Request, project: Project) -> HttpResponse:
    daily_work = stats.recent_work(project)
    daily = stats.by_day(daily_work)
    context = {
        "days": stats.DAYS,
        "daily": daily,
        "today": list(daily.values())[-1],
        "busiest": max(daily.values()),
        "backlog": stats.backlog(project, daily_work),
        "people": stats.people(daily_work),
        "agreement": stats.agreement(request.access),
    }
    return render(request, "review/team.html", context)
