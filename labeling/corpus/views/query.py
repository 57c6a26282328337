"""These views add, label and delete one query."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labeling.common.forms import clean_or_raise
from labeling.common.middleware import redirect_back
from labeling.common.translation import flash
from labeling.corpus import editing, selectors
from labeling.corpus.models import GOLD_SPLITS, Query, Split
from labeling.corpus.span_editor import SpansField, editor_state
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role


class TextForm(forms.Form):
    text = forms.CharField()


class LabelForm(forms.Form):
    spans = SpansField()
    split = forms.ChoiceField(choices=[(split, split) for split in GOLD_SPLITS])


@require_POST
@project_view(Role.REVIEWER)
def add(request: Request, project: Project) -> HttpResponse:
    return redirect("query", project.pk, editing.add_query(project, clean_or_raise(TextForm(request.POST))["text"]).pk)


@project_view(Role.REVIEWER)
def query(request: Request, project: Project, query_id: int) -> HttpResponse:
    row = get_object_or_404(Query.objects.visible(project), pk=query_id)
    list_url = f"{reverse('queries', args=[project.pk])}?split={row.split}"
    if request.method != "POST":
        state = editor_state(row.text, request.types, row.spans)
        context = {"query": row, "state": state, "splits": GOLD_SPLITS, "listing": list_url}
        return render(request, "corpus/query.html", context)
    if "delete" in request.POST:
        editing.delete_row(row)
        flash(request, "Deleted the query.")
        return redirect(list_url)
    values = clean_or_raise(LabelForm(request.POST))
    editing.label_query(row, spans=request.types.from_stored(values["spans"]), split=values["split"])
    flash(request, "Saved as gold in {split}.", split=Split(values["split"]).label)
    if "stay" in request.POST:
        return redirect_back(request)
    next_row = row.split == Split.RAW and selectors.queries(project, Split.RAW).filter(pk__gt=row.pk).first()
    return redirect("query", project.pk, next_row.pk) if next_row else redirect(list_url)
