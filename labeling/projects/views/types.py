from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from labeling.common.forms import clean_or_raise
from labeling.common.translation import flash
from labeling.projects.access import Request, project_view
from labeling.projects.forms import TypeForm
from labeling.projects.models import COLOURS, Project, Role
from labeling.projects.types import change_type, create_types
from weaksup.errors import WeaksupError, quoted


@project_view(Role.MANAGER)
def types(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        name = clean_or_raise(TypeForm(request.POST))["name"]
        if not create_types(project, [name]):
            raise WeaksupError("There is already a type {name}.", name=quoted(name))
        return redirect("types", project.pk)
    return render(request, "projects/types.html", {"colours": COLOURS})


@require_POST
@project_view(Role.MANAGER)
def change(request: Request, project: Project, type_id: int) -> HttpResponse:
    entity_type = get_object_or_404(project.live_types, pk=type_id)
    values = clean_or_raise(TypeForm(request.POST))
    change_type(entity_type, name=values["name"], colour=values["colour"] or entity_type.colour)
    flash(request, "Saved {name}.", name=values["name"])
    return redirect("types", project.pk)
