from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from labeling.common.paging import int_param
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.registry.error_analysis import analyse, cases, clear_losses, doubtful_entries


@project_view(Role.ANNOTATOR)
def errors(request: Request, project: Project, number: int) -> HttpResponse:
    """Render the error analysis at the bottom of a version's page."""
    version = get_object_or_404(project.versions, number=number)
    other = project.versions.filter(number=int_param(request, "against") or 0).first()
    rows = cases(version, other, request.types)
    context = {"version": version, "other": other, "count": len(rows), "entries": doubtful_entries(request.types)}
    losses = {"losses": clear_losses(rows, version, other, request.types) if other else None}
    return render(request, "registry/_errors.html", context | losses | (analyse(rows, request.types) if rows else {}))
