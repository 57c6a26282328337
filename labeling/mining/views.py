"""These views serve the Candidates, Fields and Mine pages."""

from django import forms
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labeling.common.forms import IdField, IdsField, clean_or_raise
from labeling.common.paging import int_param
from labeling.common.params import params_from_form
from labeling.common.staleness import STALE, require_unchanged
from labeling.common.translation import flash
from labeling.corpus import counts
from labeling.corpus.models import Split
from labeling.corpus.staging import edit_transaction
from labeling.jobs import dispatch
from labeling.jobs.inputs import store_uploads
from labeling.mining import candidates as operations
from labeling.mining.fields import map_fields
from labeling.mining.models import CandidateState
from labeling.mining.tasks.mine import MineParams, mining_job
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from weaksup.errors import WeaksupError

# Pages are short, so that a person sees every row before deciding on the whole page.
PAGE_SIZE = 10
MAX_OFFSET = 10**6
MAX_PHRASES_SCANNED = 1_000
MAX_EXAMPLES = 5


class DecisionForm(forms.Form):
    action = forms.ChoiceField(choices={"accept": "accept", "reject": "reject"})
    ids = IdsField()
    type = IdField(required=False)


class UndoForm(forms.Form):
    ids = IdsField()
    state = forms.ChoiceField(choices=CandidateState.choices, required=False)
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
        "last_decided": operations.last_decided(project, request.user),
        "may_decide": request.access.is_reviewer and state == CandidateState.PENDING,
    }
    return render(request, "mining/candidates.html", context)


@require_POST
@project_view(Role.REVIEWER)
def decide(request: Request, project: Project) -> HttpResponse:
    values = clean_or_raise(DecisionForm(request.POST))
    with edit_transaction(project):
        operations.require_waiting(project, values["ids"])
        if values["action"] == "accept":
            operations.accept(project, values["ids"], type_id=values["type"], by=request.user)
        else:
            operations.reject(project, values["ids"], by=request.user)
    return JsonResponse({})


@require_POST
@project_view(Role.REVIEWER)
def undo(request: Request, project: Project) -> HttpResponse:
    """Undo the decisions on these candidates, if they still have the `state` that was shown, or else are the user's."""
    values = clean_or_raise(UndoForm(request.POST))
    rows = project.candidates.filter(pk__in=values["ids"])
    with edit_transaction(project):
        shown = rows.filter(state=values["state"]) if values["state"] else rows.filter(decided_by=request.user)
        if shown.count() < len(set(values["ids"])):
            raise WeaksupError(STALE)
        count = operations.undo(project, values["ids"])
    flash(request, "Moved back to pending: {count:,}.", count=count)
    return redirect(f"{reverse('candidates', args=[project.pk])}?{values['query']}")


class FieldsForm(forms.Form):
    new = forms.CharField(max_length=100, required=False)
    new_type = IdField(required=False)


@project_view(Role.MANAGER)
def fields(request: Request, project: Project) -> HttpResponse:
    doc_fields = list(project.document_fields.all())
    if request.method == "POST":
        form = FieldsForm(request.POST)
        form.fields.update({str(field.pk): IdField(required=False) for field in doc_fields})
        values = clean_or_raise(form)
        type_ids = {field.name: values[str(field.pk)] for field in doc_fields if str(field.pk) in request.POST}
        with project.locked():
            require_unchanged(request, project.document_fields.all())
            count = map_fields(project, type_ids | ({values["new"]: values["new_type"]} if values["new"] else {}))
        flash(request, "Saved. Candidates from the click log: {count:,}.", count=count)
        return redirect("candidates" if count else "fields", project.pk)
    examples: dict[str, list[str]] = {}
    for text, shares in project.clicked_phrases.order_by("pk").values_list("text", "fields")[:MAX_PHRASES_SCANNED]:
        examples.setdefault(max(shares, key=shares.get), []).append(text)
    rows = [
        (field, field.type_id and request.types.by_id[field.type_id].pk, examples.get(field.name, [])[:MAX_EXAMPLES])
        for field in doc_fields
    ]
    return render(request, "mining/fields.html", {"rows": rows, "fields": doc_fields})


class FilesForm(forms.Form):
    file = forms.FileField(required=False)
    documents = forms.FileField(required=False)


@project_view(Role.MANAGER)
def mine(request: Request, project: Project) -> HttpResponse:
    if request.method != "POST":
        return render(request, "mining/mine.html", {"raw": counts.splits(project)[Split.RAW]})
    values = clean_or_raise(FilesForm(request.POST, request.FILES))
    params = params_from_form(MineParams, request.POST, request.user)
    with store_uploads(project, values["file"], values["documents"]) as (file, documents):
        job = dispatch.start(mining_job(project, params, file, documents), by=request.user)
    return redirect("job", project.pk, job.pk)
