"""These views upload, preview and load a file, undo a load, and export files."""

from dataclasses import replace
from itertools import cycle
from types import SimpleNamespace
from typing import Any

from django import forms
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from labeling.common.forms import clean_or_raise
from labeling.common.paging import int_param
from labeling.common.params import params_from_form
from labeling.common.translation import flash
from labeling.corpus import sources
from labeling.corpus.models import Load, LoadKind, Upload
from labeling.corpus.parsed_file import readers_for
from labeling.corpus.staging import undoable
from labeling.datasets import exporting, loads
from labeling.datasets.bad_rows import open_bad_rows
from labeling.datasets.tasks import preview
from labeling.jobs.views import worker_health
from labeling.projects.access import Request, project_view
from labeling.projects.models import COLOURS, EntityType, Project, Role
from labeling.projects.types import ProjectTypes, near_duplicates
from labeling.review.views.samples import parse_group
from weaksup.formats.input_file import MAX_FILE_BYTES
from weaksup.formats.options import ROLES, Options
from weaksup.formats.readers import FORMATS
from weaksup.formats.report import FileReport
from weaksup.formats.writers import writers_for


class UploadForm(forms.Form):
    kind = forms.ChoiceField(choices=LoadKind.choices)
    upload = forms.FileField(label=_("File"), allow_empty_file=True)


@project_view(Role.MANAGER)
def load(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        values = clean_or_raise(UploadForm(request.POST, request.FILES))
        upload = preview.receive(project, values["upload"], values["kind"], by=request.user)
        return redirect("upload", project.pk, upload.pk)
    context = {
        "kinds": LoadKind.choices,
        "kind": request.GET.get("kind", LoadKind.GOLD),
        "megabytes": MAX_FILE_BYTES // 10**6,
        "uploads": project.uploads.defer("preview"),
        "loads": project.loads.exclude(state=Load.State.STAGING).select_related("created_by", "source")[:50],
        "undoable": undoable(project),
    }
    return render(request, "datasets/load.html", context)


@require_POST
@project_view(Role.MANAGER)
def undo_load(request: Request, project: Project, load_id: int) -> HttpResponse:
    record = get_object_or_404(project.loads, pk=load_id)
    loads.undo_load(record)
    flash(request, "Undid the load of {file}.", file=record)
    return redirect("load", project.pk)


@project_view(Role.MANAGER)
def left_out(request: Request, project: Project, job_id: int) -> FileResponse:
    if bad_rows := open_bad_rows(get_object_or_404(project.jobs, pk=job_id)):
        return FileResponse(bad_rows, as_attachment=True, filename="left-out.csv")
    raise Http404


@project_view(Role.MANAGER)
def export(request: Request, project: Project, kind: str, format: str) -> FileResponse:
    if kind not in exporting.KINDS or format not in writers_for(kind):
        raise Http404
    name = kind + exporting.writer_for(kind, format).suffix
    file = exporting.export_file(project, kind, format, FileReport(), _list_filter(request, kind))
    return FileResponse(file, as_attachment=True, filename=name)


def _list_filter(request: Request, kind: str) -> exporting.Filter:
    """Return the filter that the list's page had in its address."""
    search, type_id = request.GET.get("q", ""), int_param(request, "type")
    group = parse_group(request.GET, origin="", state="") if kind == exporting.SAMPLES else None
    return exporting.Filter(search, type_id, request.GET.get("state", ""), group)


class ColumnsForm(forms.Form):
    text_column = forms.CharField(required=False, max_length=200)
    type_column = forms.CharField(required=False, max_length=200)
    frequency_column = forms.CharField(required=False, max_length=200)


@project_view(Role.MANAGER)
def upload(request: Request, project: Project, upload_id: int) -> HttpResponse:
    """Preview an upload: what the file holds, how to read it, and the buttons that load it."""
    row = project.uploads.filter(pk=upload_id).first()
    if row is None:  # after a second click, or Back
        job = get_object_or_404(project.jobs, kind="load", params__upload_id=f"#{upload_id}")
        return redirect("job", project.pk, job.pk)
    action = request.POST.get("action")
    if action == "discard":
        preview.discard(row)
        return redirect("load", project.pk)
    if action in ("load", "load-good"):
        similar = _similar_names(row, request.types)
        rename = {name: similar[name] for name in request.POST.getlist("rename") if name in similar}
        choices: dict[str, Any] = {
            "rename": rename,
            "skip_bad": action == "load-good",
            "replace": "replace" in request.POST,
        }
        choices["source"] = request.POST.get("source") or None
        return redirect("job", project.pk, preview.accept(row, by=request.user, **choices).pk)
    if request.method == "POST":
        preview.refresh(row, _options(row, request), by=request.user)
        return redirect("upload", project.pk, row.pk)
    context = {"upload": row, "job": row.job, "preview": row.preview, **worker_health()}
    context |= _preview_context(row, request.types) if row.preview else {}
    return render(request, "datasets/upload.html", context)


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
        "source": sources.name_for_file(upload.name),
        "twins": _similar_names(upload, types).items(),
        "formats": [(name, FORMATS[name]) for name in readers_for(upload.kind).by_format],
        "format": FORMATS.get(preview["format"]),
        "roles": [(role, title, chosen[role]) for role, title in roles.items()] if columns else [],
        "columns": [(str(number), name) for number, name in enumerate(columns["names"], 1)] if columns else [],
    }
