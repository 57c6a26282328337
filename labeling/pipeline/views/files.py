"""The load page, undoing a load, and exporting."""

from django import forms
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from labeling.corpus.models import Kind, Load
from labeling.corpus.staging import undoable
from labeling.pipeline import exporting, loading, preview
from labeling.pipeline.left_out import report_of
from labeling.projects.access import Request, project_view
from labeling.projects.forms import cleaned
from labeling.projects.models import Project, Role
from labeling.wording import tell
from weaksup.formats.report import Report
from weaksup.formats.source import MAX_FILE_BYTES
from weaksup.formats.writing import writers_for


class UploadForm(forms.Form):
    kind = forms.ChoiceField(choices=Kind.choices)
    upload = forms.FileField(label=_("File"), allow_empty_file=True)


@project_view(Role.MANAGER)
def load(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        values = cleaned(UploadForm(request.POST, request.FILES))
        upload = preview.receive(project, values["upload"], values["kind"], by=request.user)
        return redirect("upload", project.pk, upload.pk)
    context = {
        "kinds": Kind.choices,
        "kind": request.GET.get("kind", Kind.GOLD),
        "megabytes": MAX_FILE_BYTES // 10**6,
        "uploads": project.uploads.defer("survey"),
        "loads": project.loads.exclude(state=Load.State.STAGING).select_related("created_by")[:50],
        "undoable": undoable(project),
    }
    return render(request, "pipeline/load.html", context)


@require_POST
@project_view(Role.MANAGER)
def undo_load(request: Request, project: Project, load_id: int) -> HttpResponse:
    found = get_object_or_404(project.loads, pk=load_id)
    loading.undo_load(found)
    tell(request, "Undid the load of {file}.", file=found)
    return redirect("load", project.pk)


@project_view(Role.MANAGER)
def left_out(request: Request, project: Project, job_id: int) -> FileResponse:
    if report := report_of(get_object_or_404(project.jobs, pk=job_id)):
        return FileResponse(report, as_attachment=True, filename="left-out.csv")
    raise Http404


@project_view(Role.MANAGER)
def export(request: Request, project: Project, kind: str, format: str) -> FileResponse:
    if kind not in exporting.KINDS or format not in writers_for(kind):
        raise Http404
    name = kind + exporting.writer_for(kind, format).suffix
    return FileResponse(exporting.export_file(project, kind, format, Report()), as_attachment=True, filename=name)
