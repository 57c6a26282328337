from django import forms
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labeling.common.forms import IdField, IdsField, clean_or_raise
from labeling.common.paging import int_param
from labeling.common.translation import flash, translate
from labeling.mining import candidates as operations
from labeling.mining.models import CandidateState
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from weaksup.errors import WeaksupError

# Pages are short, so that a person sees every row before deciding on the whole page.
PAGE_SIZE = 10
MAX_OFFSET = 10**6


class DecisionForm(forms.Form):
    action = forms.ChoiceField(choices={"accept": "accept", "reject": "reject"})
    ids = IdsField()
    type = IdField(required=False)


class UndoForm(forms.Form):
    ids = IdsField(required=False)
    query = forms.RegexField(r"^[\w=&]*\Z", required=False)


@project_view(Role.ANNOTATOR)
def candidates(request: Request, project: Project) -> HttpResponse:
    state = request.GET.get("state", "")
    state = state if state in CandidateState.values else CandidateState.PENDING
    rows, type_id = operations.in_state(project, state), int_param(request, "type")
    if type_id:
        rows = rows.filter(type__in=request.types.ids_including_merged(type_id))
    offset = min(int_param(request, "skip") or 0, MAX_OFFSET)
    page = list(rows[offset : offset + PAGE_SIZE + 1])
    context = {
        "rows": page[:PAGE_SIZE],
        "state": state,
        "type_id": type_id,
        "states": [(choice, operations.in_state(project, choice).count()) for choice in CandidateState],
        "previous": max(0, offset - PAGE_SIZE) if offset else None,
        "next": offset + PAGE_SIZE if len(page) > PAGE_SIZE else None,
        "may_decide": request.access.is_reviewer and state == CandidateState.PENDING,
    }
    return render(request, "mining/candidates.html", context)


@require_POST
@project_view(Role.REVIEWER)
def decide(request: Request, project: Project) -> HttpResponse:
    try:
        values = clean_or_raise(DecisionForm(request.POST))
        if values["action"] == "accept":
            operations.accept(project, values["ids"], type_id=values["type"], by=request.user)
        else:
            operations.reject(project, values["ids"], by=request.user)
    except WeaksupError as error:
        return JsonResponse({"refusal": translate(error.message)})
    return JsonResponse({})


@require_POST
@project_view(Role.REVIEWER)
def undo(request: Request, project: Project) -> HttpResponse:
    """Undo the decisions on the selected candidates, or else the user's latest decision."""
    values = clean_or_raise(UndoForm(request.POST))
    count = operations.undo(project, values["ids"] or operations.last_decided(project, request.user))
    flash(request, "Moved back to pending: {count:,}.", count=count)
    return redirect(f"{reverse('candidates', args=[project.pk])}?{values['query']}")
