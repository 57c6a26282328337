"""An upload's preview: what the file holds, how to read it, and the buttons that load it."""

from dataclasses import fields
from itertools import cycle
from types import SimpleNamespace
from typing import Any, get_args

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from labeling.corpus.contents import readers_for
from labeling.corpus.models import Kind, Upload
from labeling.jobs.views import worker_health
from labeling.pipeline import preview
from labeling.projects.access import Request, project_view
from labeling.projects.forms import cleaned
from labeling.projects.models import COLOURS, EntityType, Project, Role
from labeling.projects.types import Types, twins_among
from weaksup.formats.options import ROLES, Empty, Offsets, Options
from weaksup.formats.reading import FORMATS


class OptionsForm(forms.Form):
    format = forms.CharField(required=False)
    encoding = forms.CharField(required=False, max_length=30)
    type = forms.CharField(required=False)
    sheet = forms.CharField(required=False, max_length=100)
    tags = forms.CharField(required=False, max_length=50_000)
    offsets = forms.ChoiceField(required=False, choices=[(name, name) for name in get_args(Offsets)])
    empty = forms.ChoiceField(required=False, choices=[(name, name) for name in get_args(Empty)])
    header = forms.BooleanField(required=False)
    text_column = forms.CharField(required=False, max_length=200)
    type_column = forms.CharField(required=False, max_length=200)
    frequency_column = forms.CharField(required=False, max_length=200)


@project_view(Role.MANAGER)
def upload(request: Request, project: Project, upload_id: int) -> HttpResponse:
    found = get_object_or_404(project.uploads, pk=upload_id)
    action = request.POST.get("action")
    if action == "discard":
        preview.discard(found)
        return redirect("load", project.pk)
    if action in ("load", "load-good"):
        twins = _twins(found, request.types)
        rename = {name: twins[name] for name in request.POST.getlist("rename") if name in twins}
        choices = {"rename": rename, "skip_bad": action == "load-good", "replace": "replace" in request.POST}
        return redirect("job", project.pk, preview.accept(found, by=request.user, **choices).pk)
    if request.method == "POST":
        preview.look(found, _options(found, cleaned(OptionsForm(request.POST))), by=request.user)
        return redirect("upload", project.pk, found.pk)
    context = {"upload": found, "job": found.job, "survey": found.survey, **worker_health()}
    return render(request, "pipeline/upload.html", context | (_shown(found, request.types) if found.survey else {}))


def _chosen_columns(columns: dict[str, Any]) -> dict[str, str]:
    return {role: str(columns["roles"][role] + 1) if role in columns["roles"] else "" for role in ROLES}


def _options(upload: Upload, values: dict[str, Any]) -> Options:
    """The columns and the header stay the file's to decide until the person changes one of them."""
    columns, header = {role: values[f"{role}_column"] for role in ROLES}, values["header"]
    shown = (upload.survey or {}).get("columns")
    if not shown or (values["format"] or None, values["sheet"] or None) != (
        upload.options["format"],
        upload.options["sheet"],
    ):
        columns, header = {"text": columns["text"]} if columns["text"] and not shown else {}, None
    elif (columns, header) == (_chosen_columns(shown), shown["has_header"]):
        columns, header = upload.options["columns"], upload.options["header"]
    plain: dict[str, Any] = {field.name: values.get(field.name) or None for field in fields(Options)}
    tags = [name.strip() for name in values["tags"].split(",") if name.strip()]
    plain.update(columns=columns, header=header, tags=tags)
    return Options(**plain)


def _new_names(upload: Upload, types: Types) -> list[str]:
    labels = (upload.survey or {}).get("labels", ())
    return [name for name, _ in labels if name not in types.ids and name not in types.former_names]


def _twins(upload: Upload, types: Types) -> dict[str, str]:
    new = _new_names(upload, types)
    return twins_among([*types.ids, *new], new)


def _shown(upload: Upload, types: Types) -> dict[str, Any]:
    survey, new = upload.survey or {}, _new_names(upload, types)
    free = sorted(COLOURS, key=[known.colour for known in types].count)
    by_name = {name: types.by_id[pk] for name, pk in types.ids.items()}
    by_name |= {former: by_name[name] for former, name in types.former_names.items()}
    by_name |= {name: EntityType(name=name, colour=colour) for name, colour in zip(sorted(new), cycle(free))}
    columns = survey["columns"]
    chosen = _chosen_columns(columns) if columns else {}
    roles = {"text": _("Text"), "type": _("Type"), "frequency": _("Frequency")}
    if upload.kind != Kind.DICTIONARY:
        del roles["type"]
    return {
        # The preview's spans name their types, some of which do not exist yet.
        "file_types": SimpleNamespace(by_id=by_name),
        "new_names": new,
        "twins": _twins(upload, types).items(),
        "formats": [(name, FORMATS[name]) for name in readers_for(upload.kind).by_format],
        "format": FORMATS.get(survey["format"]),
        "roles": [(role, title, chosen[role]) for role, title in roles.items()] if columns else [],
        "columns": [(str(number), name) for number, name in enumerate(columns["names"], 1)] if columns else [],
    }
