from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from labeling.pipeline import deleting
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.wording import tell
from weaksup.errors import WeaksupError


@require_POST
@project_view(Role.MANAGER)
def version(request: Request, project: Project, number: int) -> HttpResponse:
    chosen = get_object_or_404(project.versions, number=number)
    deleting.delete_version(chosen)
    tell(request, "Deleted {name}.", name=chosen)
    return redirect("models", project.pk)


@require_POST
@project_view(Role.MANAGER)
def project(request: Request, project: Project) -> HttpResponse:
    if request.POST.get("name", "").strip() != project.name:
        raise WeaksupError("That is not the project's name, so nothing was deleted.")
    deleting.delete_project(project)
    tell(request, "Deleted {name}.", name=project.name)
    return redirect("projects")
