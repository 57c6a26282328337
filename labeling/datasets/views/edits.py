"""These views make the edits that reach several apps: to an entry, to a type, and the deletion of a project."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import urlencode
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from labeling.common.forms import IdField, clean_or_raise
from labeling.common.middleware import redirect_back, return_url
from labeling.common.staleness import STALE, require_unchanged
from labeling.common.translation import flash, translate
from labeling.corpus import selectors
from labeling.corpus.models import DictionaryEntry
from labeling.corpus.staging import edit_transaction
from labeling.datasets import entries
from labeling.datasets.sources import remove_source, switch_source
from labeling.datasets.tasks.delete_project import delete_project
from labeling.datasets.types import delete_type, merge_types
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
    row = get_object_or_404(DictionaryEntry, project=project, pk=entry_id) if entry_id else None
    list_url, rows = reverse("dictionary", args=[project.pk]), selectors.entries(project).filter(pk=entry_id or 0)
    if request.method != "POST":
        if row and not rows:  # a load has replaced it
            return redirect(f"{list_url}?{urlencode({'q': row.text[:200]})}")
        return render(request, "datasets/entry.html", {"entry": row, "listing": return_url(request, list_url)})
    with edit_transaction(project):
        require_unchanged(request, rows)
        if row and "delete" in request.POST:
            entries.delete_entry(row)
            flash(request, "Deleted “{text}”, and retired its samples.", text=row)
            return redirect(return_url(request, list_url))
        form = EntryForm(request.POST)
        if row and "retype" in request.POST:
            form = EntryForm({"text": row.text, "frequency": row.frequency, "type": request.POST["retype"]})
        values = clean_or_raise(form)
        entity_type = get_object_or_404(project.live_types, pk=values.pop("type"))
        entries.save_entry(project, row, type=entity_type, **values)
    flash(request, "Saved “{text}”.", text=values["text"])
    if "stay" in request.POST:
        return redirect_back(request)
    return redirect(return_url(request, f"{list_url}?{urlencode({'q': values['text'][:200]})}"))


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
                raise WeaksupError(STALE)
            new_type = None if "delete" in request.POST else get_object_or_404(project.live_types, pk=values["type"])
            with edit_transaction(project):
                require_unchanged(request, selectors.entries(project).filter(pk=target.pk))
                entries.fix_entry(request.access, sample, target, text=values["text"], type=new_type)
        except WeaksupError as error:
            context["error"] = translate(error.message)
        else:
            response = HttpResponse(format_html("<template>{}</template>", cards(request.access, [sample])[0]["why"]))
            detail = {"isSettled": sample.origin == Origin.ENTRY}
            return trigger_client_event(response, "entry-fixed", detail, after="settle")
    return render(request, "datasets/_fix_entries.html", context)


class MergeForm(forms.Form):
    absorbed = IdField()
    survivor = IdField()


@require_POST
@project_view(Role.MANAGER)
def merge(request: Request, project: Project) -> HttpResponse:
    ids = clean_or_raise(MergeForm(request.POST)).values()
    absorbed, survivor = (get_object_or_404(project.live_types, pk=pk) for pk in ids)
    merge_types(absorbed, survivor)
    flash(request, "Merged {absorbed} into {survivor}.", absorbed=absorbed, survivor=survivor)
    return redirect("types", project.pk)


@require_POST
@project_view(Role.MANAGER)
def remove_type(request: Request, project: Project, type_id: int) -> HttpResponse:
    entity_type = get_object_or_404(project.live_types, pk=type_id)
    delete_type(entity_type)
    flash(request, "Deleted {type}.", type=entity_type)
    return redirect("types", project.pk)


@require_POST
@project_view(Role.MANAGER)
def change_source(request: Request, project: Project, source_id: int) -> HttpResponse:
    source, action = get_object_or_404(project.sources, pk=source_id), request.POST.get("action")
    if action == "remove":
        remove_source(source)
        flash(request, "Deleted {name}.", name=source.name)
    elif action in ("on", "off"):
        switch_source(source, is_enabled=action == "on")
    return redirect("sources", project.pk)


@require_POST
@project_view(Role.MANAGER)
def remove_project(request: Request, project: Project) -> HttpResponse:
    if request.POST.get("name", "").strip() != project.name:
        raise WeaksupError("That is not the project's name, so nothing was deleted.")
    delete_project(project)
    flash(request, "Deleted {name}.", name=project.name)
    return redirect("projects")
