"""This view previews an upload: what the file holds, how to read it, and the buttons that load it."""

from dataclasses import replace
from itertools import cycle
from types import SimpleNamespace
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from labeling.common.forms import clean_or_raise
from labeling.common.params import params_from_form
from labeling.corpus.models import LoadKind, Upload
from labeling.corpus.parsed_file import readers_for
from labeling.datasets.tasks import preview
from labeling.jobs.views import worker_health
from labeling.projects.access import Request, project_view
from labeling.projects.models import COLOURS, EntityType, Project, Role
from labeling.projects.types import ProjectTypes, near_duplicates
from weaksup.formats.options import ROLES, Options
from weaksup.formats.readers import FORMATS


class ColumnsForm(forms.Form):
    text_column = forms.CharField(required=False, max_length=200)
    type_column = forms.CharField(required=False, max_length=200)
    frequency_column = forms.CharField(required=False, max_length=200)


@project_view(Role.MANAGER)
def upload(request: Request, project: Project, upload_id: int) -> HttpResponse:
    row = get_object_or_404(project.uploads, pk=upload_id)
    action = request.POST.get("action")
    if action == "discard":
        preview.discard(row)
        return redirect("load", project.pk)
    if action in ("load", "load-good"):
        similar = _similar_names(row, request.types)
        rename = {name: similar[name] for name in request.POST.getlist("rename") if name in similar}
        choices = {"rename": rename, "skip_bad": action == "load-good", "replace": "replace" in request.POST}
        return redirect("job", project.pk, preview.accept(row, by=request.user, **choices).pk)
    if request.method == "POST":
        preview.refresh(row, _options(row, request), by=request.user)
        return redirect("upload", project.pk, row.pk)
    context = {"upload": row, "job": row.job, "preview": row.preview, **worker_health()}
    return render(
        request, "datasets/upload.html", context | (_preview_context(row, request.types) if row.preview else {})
    )


def _chosen_columns(columns: dict[str, Any]) -> dict[str, str]:
    return {role: str(columns["roles"][role] + 1) if role in columns["roles"] else "" for role in ROLES}


def _options(upload: Upload, request: Request) -> Options:
    """Return the posted options. The columns and header stay auto-detected until the person changes one."""
    options, values = params_from_form(Options, request.POST, request.user), clean_or_raise(ColumnsForm(request.POST))
    columns, header = {role: values[f"{role}_column"] for role in ROLES}, options.header
    detected = (upload.preview or {}).get("columns")
    if not detected or (options.format, options.sheet) != (upload.options["format"], upload.options["sheet"]):
        columns, header = {"text": columns["text"]} if columns["text"] and not detected else {}, None
    elif (columns, header) == (_chosen_columns(detected), detected["has_header"]):
        columns, header = upload.options["columns"], upload.options["header"]
    return replace(options, columns=columns, header=header)


def _new_names(upload: Upload, types: ProjectTypes) -> list[str]:
    labels = (upload.preview or {}).get("labels", ())
    return [name for name, _ in labels if name not in types.ids and name not in types.former_names]


def _similar_names(upload: Upload, types: ProjectTypes) -> dict[str, str]:
    new = _new_names(upload, types)
    return near_duplicates([*types.ids, *new], new)


def _preview_context(upload: Upload, types: ProjectTypes) -> dict[str, Any]:
    preview, new = upload.preview or {}, _new_names(upload, types)
    colours = sorted(COLOURS, key=[row.colour for row in types].count)
    by_name = {name: types.by_id[pk] for name, pk in types.ids.items()}
    by_name |= {former: by_name[name] for former, name in types.former_names.items()}
    by_name |= {name: EntityType(name=name, colour=colour) for name, colour in zip(sorted(new), cycle(colours))}
    columns = preview["columns"]
    chosen = _chosen_columns(columns) if columns else {}
    roles = {"text": _("Text"), "type": _("Type"), "frequency": _("Frequency")}
    if upload.kind != LoadKind.DICTIONARY:
        del roles["type"]
    return {
        # The preview's spans refer to types by name, and some of those types do not exist yet.
        "file_types": SimpleNamespace(by_id=by_name),
        "new_names": new,
        "twins": _similar_names(upload, types).items(),
        "formats": [(name, FORMATS[name]) for name in readers_for(upload.kind).by_format],
        "format": FORMATS.get(preview["format"]),
        "roles": [(role, title, chosen[role]) for role, title in roles.items()] if columns else [],
        "columns": [(str(number), name) for number, name in enumerate(columns["names"], 1)] if columns else [],
    }
