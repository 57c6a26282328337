"""These views serve the Load page, undo a load and export files."""

from django import forms
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from labeling.common.forms import clean_or_raise
from labeling.common.translation import flash
from labeling.corpus.models import Load, LoadKind
from labeling.corpus.staging import undoable
from labeling.datasets import exporting, loads
from labeling.datasets.bad_rows import open_bad_rows
from labeling.datasets.tasks import preview
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from weaksup.formats.input_file import MAX_FILE_BYTES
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
        "loads": project.loads.exclude(state=Load.State.STAGING).select_related("created_by")[:50],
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
    return FileResponse(exporting.export_file(project, kind, format, FileReport()), as_attachment=True, filename=name)
