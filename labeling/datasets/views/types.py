from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from labeling.common.forms import IdField, clean_or_raise
from labeling.common.translation import flash
from labeling.datasets.types import delete_type, merge_types
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role


class MergeForm(forms.Form):
    absorbed = IdField()
    survivor = IdField()


@require_POST
@project_view(Role.MANAGER)
def merge(request: Request, project: Project) -> HttpResponse:
    absorbed, survivor = (
        get_object_or_404(project.live_types, pk=pk) for pk in clean_or_raise(MergeForm(request.POST)).values()
    )
    merge_types(absorbed, survivor)
    flash(request, "Merged {absorbed} into {survivor}.", absorbed=absorbed, survivor=survivor)
    return redirect("types", project.pk)


@require_POST
@project_view(Role.MANAGER)
def delete(request: Request, project: Project, type_id: int) -> HttpResponse:
    entity_type = get_object_or_404(project.live_types, pk=type_id)
    delete_type(entity_type)
    flash(request, "Deleted {type}.", type=entity_type)
    return redirect("types", project.pk)
