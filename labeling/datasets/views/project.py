from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from labeling.common.translation import flash
from labeling.datasets.tasks import delete_project
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from weaksup.errors import WeaksupError


@require_POST
@project_view(Role.MANAGER)
def delete(request: Request, project: Project) -> HttpResponse:
    if request.POST.get("name", "").strip() != project.name:
        raise WeaksupError("That is not the project's name, so nothing was deleted.")
    delete_project.delete_project(project)
    flash(request, "Deleted {name}.", name=project.name)
    return redirect("projects")
