"""These views add, edit and delete an entry, on its own page or from the Review page."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import urlencode
from django_htmx.http import trigger_client_event

from labeling.common.forms import IdField, clean_or_raise
from labeling.common.middleware import redirect_back
from labeling.common.translation import flash, translate
from labeling.corpus import selectors
from labeling.datasets import entries
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.review.cards import cards, entries_behind
from labeling.review.models import Origin
from weaksup.errors import WeaksupError
from weaksup.spans import MAX_FREQUENCY


class FixForm(forms.Form):
    entry = IdField()
    text = forms.CharField(required=False)
    type = IdField()


class EntryForm(forms.Form):
    text = forms.CharField()
    type = forms.IntegerField()
    frequency = forms.IntegerField(min_value=0, max_value=MAX_FREQUENCY)


@project_view(Role.REVIEWER)
def entry(request: Request, project: Project, entry_id: int | None = None) -> HttpResponse:
    row = get_object_or_404(selectors.entries(project), pk=entry_id) if entry_id else None
    if request.method != "POST":
        return render(request, "datasets/entry.html", {"entry": row})
    list_url = reverse("dictionary", args=[project.pk])
    if row and "delete" in request.POST:
        entries.delete_entry(row)
        flash(request, "Deleted “{text}”, and retired its samples.", text=row)
        return redirect(list_url)
    if row and "retype" in request.POST:
        values = clean_or_raise(
            EntryForm({"text": row.text, "frequency": row.frequency, "type": request.POST["retype"]})
        )
    else:
        values = clean_or_raise(EntryForm(request.POST))
    entity_type = get_object_or_404(project.live_types, pk=values.pop("type"))
    entries.save_entry(project, row, type=entity_type, **values)
    flash(request, "Saved “{text}”.", text=values["text"])
    if "stay" in request.POST:
        return redirect_back(request)
    return redirect(f"{list_url}?{urlencode({'q': values['text'][:200]})}")


@project_view(Role.REVIEWER)
def fix(request: Request, project: Project, sample_id: int) -> HttpResponse:
    """Render and handle the Review page's dialog that edits the entries behind a sample."""
    sample = get_object_or_404(project.samples, pk=sample_id)
    sample_entries = entries_behind(request.access, [sample])[sample.pk]
    context: dict[str, object] = {"sample": sample, "entries": sample_entries}
    if request.method == "POST":
        try:
            values = clean_or_raise(FixForm(request.POST))
            target = next((row for row in sample_entries if row.pk == values["entry"]), None)
            if target is None:
                raise WeaksupError("Someone has just changed or deleted this. Reload the page.")
            new_type = None if "delete" in request.POST else get_object_or_404(project.live_types, pk=values["type"])
            entries.fix_entry(request.access, sample, target, text=values["text"], type=new_type)
        except WeaksupError as error:
            context["error"] = translate(error.message)
        else:
            response = HttpResponse(format_html("<template>{}</template>", cards(request.access, [sample])[0]["why"]))
            return trigger_client_event(
                response, "entry-fixed", {"isSettled": sample.origin == Origin.ENTRY}, after="settle"
            )
    return render(request, "datasets/_fix_entries.html", context)
