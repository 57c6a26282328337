"""The review desk. Its script keeps a few samples in hand, and each action's answer tops them up."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from labeling.corpus import reading
from labeling.paging import number_in
from labeling.projects.access import Request, Seat, project_view
from labeling.projects.forms import IdField, IdsField, SpansField, cleaned
from labeling.projects.models import Project, Role
from labeling.review import decisions, queue
from labeling.review.cards import cards
from labeling.review.history import history
from labeling.review.models import FOR_REVIEWERS, Origin, Sample, State
from labeling.review.queue import HAND, QUEUES, Queue
from labeling.wording import said
from weaksup.errors import WeaksupError
from weaksup.phrases import Phrase

TITLES = {
    "all": _("All"),
    **dict(Origin.choices),
    State.CHECK.value: _("To check"),
    **{state.value: state.label for state in (State.DISPUTED, State.FLAGGED)},
}
# Fewer, for a light page; the first decision brings the rest.
FIRST_HAND = 4
RECENT_DECISIONS = 10
# Longer than this on one sample, and the person was probably away.
MAX_SECONDS = 120


class ActionForm(forms.Form):
    action = forms.ChoiceField(
        choices=[(name, name) for name in ["approve", "reject", "flag", "undo", "skip", "unskip", "deal"]]
    )
    sample = IdField()
    token = forms.RegexField(r"^\w{1,40}\Z")
    seen = forms.IntegerField(required=False)
    spans = SpansField()
    comment = forms.CharField(max_length=decisions.MAX_COMMENT_LENGTH, required=False)
    seconds = forms.FloatField(min_value=0, required=False)
    have = IdsField(required=False)
    want = forms.IntegerField(min_value=0, max_value=HAND, required=False)


@project_view(Role.ANNOTATOR)
def review(request: Request, project: Project, sample_id: int | None = None) -> HttpResponse:
    seat, (name, chosen) = request.seat, _queue(request)
    opened = [get_object_or_404(project.samples, pk=sample_id)] if sample_id else []
    if opened and not queue.hold(seat, [opened[0].pk]):
        warning = Phrase(
            "{user} has this sample open. If you decide on it, their decision is refused.", user=opened[0].held_by
        )
        messages.warning(request, said(warning))
    state = _top_up(seat, chosen, want=FIRST_HAND, have=[sample.pk for sample in opened])
    state["cards"][:0] = [card | {"isPinned": True} for card in cards(seat, opened)]
    state["recent"] = [
        {"sample": done.sample_id, "token": done.token, "action": done.action, "text": done.sample.text}
        | {"spans": seat.types.current(done.spans)}
        for done in decisions.undoable(seat)[:RECENT_DECISIONS]
    ]
    # Ids start again in a new database, which must not get the old one's unsaved decisions.
    state["outbox"] = f"weaksup:{project.created_at.timestamp()}:{seat.user.pk}:"
    context = {"state": state, "queue": name, "tabs": _tabs(seat, name), "audit_id": number_in(request, "audit")}
    if name == Origin.BLIND:
        context["splits"] = {split: reading.queries(project, split).count() for split in ("dev", "test")}
    return render(request, "review/review.html", context)


def _queue(request: Request) -> tuple[str, Queue]:
    seat, name = request.seat, request.GET.get("queue", "")
    if seat.is_reviewer and (audit_id := number_in(request, "audit")):
        drawn = get_object_or_404(seat.project.audits.only("drawn"), pk=audit_id).drawn
        return "audit", Queue([State.PENDING, State.APPROVED], only=drawn)
    if name not in QUEUES or (name in FOR_REVIEWERS and not seat.is_reviewer):
        name = "all"
    return name, QUEUES[name]


def _tabs(seat: Seat, shown: str) -> list[tuple[str, object, int]]:
    """A reviewers' queue appears when something waits in it."""
    tabs: list[tuple[str, object, int]] = []
    for name, title in TITLES.items():
        count = QUEUES[name].count(seat) if name in FOR_REVIEWERS and seat.is_reviewer else 0
        if count or name == shown or name not in FOR_REVIEWERS:
            tabs.append((name, title, count))
    return tabs


@project_view(Role.ANNOTATOR)
def events(request: Request, project: Project, sample_id: int) -> HttpResponse:
    sample = get_object_or_404(project.samples, pk=sample_id)
    return render(request, "review/_history.html", {"sample": sample, "history": history(request.seat, sample)})


@require_POST
@project_view(Role.ANNOTATOR)
def act(request: Request, project: Project) -> HttpResponse:
    """A refusal is an answer, not an error: the script sends again only what got no answer."""
    seat = request.seat
    if request.POST.get("user") != str(seat.user.pk):  # someone else has signed in at this browser
        return HttpResponse(status=403)
    answer: dict[str, Any] = {}
    values: dict[str, Any] = {}
    try:
        values = cleaned(ActionForm(request.POST))
        answer = _perform(seat, values)
    except WeaksupError as error:
        answer = {"refusal": said(error.phrase)}
    if values.get("want") is not None:
        answer |= _top_up(seat, _queue(request)[1], want=values["want"], have=values["have"])
    return JsonResponse(answer, json_dumps_params={"ensure_ascii": False})


def _perform(seat: Seat, values: dict[str, Any]) -> dict[str, Any]:
    action, sample_id = values["action"], values["sample"]
    if action == "skip":
        queue.skip(seat, sample_id)
    elif action == "unskip":
        queue.unskip(seat, sample_id)
    elif action == "undo":
        decisions.undo(seat, sample_id, values["token"])
        return {"restored": cards(seat, [Sample.objects.get(pk=sample_id)])[0]}
    elif action != "deal":
        seconds = values["seconds"] and min(values["seconds"], MAX_SECONDS)
        spans = seat.types.spans(values["spans"])
        verdict = decisions.Verdict(action, spans, values["seen"], values["token"], values["comment"], seconds)
        decisions.decide(seat, sample_id, verdict)
    return {}


def _top_up(seat: Seat, chosen: Queue, *, want: int, have: list[int]) -> dict[str, Any]:
    dealt, lost = queue.deal(seat, chosen, want=want, have=have)
    return {"cards": cards(seat, dealt), "lost": list(lost), "waiting": chosen.count(seat)}
