"""Adding, editing and deleting an entry, and deleting a type."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from labeling.corpus import reading
from labeling.pipeline import dictionary
from labeling.projects.access import Request, project_view
from labeling.projects.forms import cleaned
from labeling.projects.middleware import back
from labeling.projects.models import Project, Role
from weaksup.spans import MAX_FREQUENCY


class EntryForm(forms.Form):
    text = forms.CharField()
    type = forms.IntegerField()
    frequency = forms.IntegerField(min_value=0, max_value=MAX_FREQUENCY)


@project_view(Role.REVIEWER)
def entry(request: Request, project: Project, entry_id: int | None = None) -> HttpResponse:
    found = get_object_or_404(reading.entries(project), pk=entry_id) if entry_id else None
    if request.method != "POST":
        return render(request, "pipeline/entry.html", {"entry": found})
    listing = reverse("dictionary", args=[project.pk])
    if found and "delete" in request.POST:
        dictionary.delete_entry(found)
        messages.success(request, f"Deleted “{found}”, and retired its samples.")
        return redirect(listing)
    if found and "retype" in request.POST:
        values = cleaned(EntryForm({"text": found.text, "frequency": found.frequency, "type": request.POST["retype"]}))
    else:
        values = cleaned(EntryForm(request.POST))
    entity_type = get_object_or_404(project.types, pk=values.pop("type"), staged=False)
    dictionary.save_entry(project, found, type=entity_type, **values)
    messages.success(request, f"Saved “{values['text']}”.")
    if "stay" in request.POST:
        return back(request)
    return redirect(f"{listing}?{urlencode({'q': values['text'][:200]})}")


@require_POST
@project_view(Role.MANAGER)
def delete_type(request: Request, project: Project, type_id: int) -> HttpResponse:
    entity_type = get_object_or_404(project.types, pk=type_id, staged=False)
    dictionary.delete_type(entity_type)
    messages.success(request, f"Deleted {entity_type}.")
    return redirect("types", project.pk)
