"""Uploading, undoing a load, and exporting."""

from django import forms
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from labeling.corpus.models import Kind, Load
from labeling.corpus.staging import undoable
from labeling.jobs import dispatch
from labeling.pipeline import exporting, loading
from labeling.projects.access import Request, project_view
from labeling.projects.forms import cleaned
from labeling.projects.models import Project, Role
from labeling.wording import tell
from weaksup.formats import MAX_FILE_BYTES, SUFFIXES
from weaksup.spans import MAX_LABEL_LENGTH


class UploadForm(forms.Form):
    kind = forms.ChoiceField(choices=Kind.choices)
    upload = forms.FileField(label=_("File"), allow_empty_file=True)
    type = forms.CharField(required=False, max_length=MAX_LABEL_LENGTH)


@project_view(Role.MANAGER)
def load(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        order = loading.order_upload(project, **cleaned(UploadForm(request.POST, request.FILES)))
        return redirect("job", project.pk, dispatch.start(order, by=request.user).pk)
    context = {
        "kinds": Kind.choices,
        "kind": request.GET.get("kind", Kind.GOLD),
        "megabytes": MAX_FILE_BYTES // 10**6,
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
def export(request: Request, project: Project, kind: str, format: str) -> FileResponse:
    if kind not in exporting.KINDS or format not in SUFFIXES:
        raise Http404
    return FileResponse(
        exporting.export_file(project, kind, format), as_attachment=True, filename=kind + SUFFIXES[format]
    )
