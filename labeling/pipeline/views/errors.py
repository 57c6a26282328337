from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from labeling.paging import number_in
from labeling.pipeline.errors import analyse, cases, doubtful_entries
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role


@project_view(Role.ANNOTATOR)
def errors(request: Request, project: Project, number: int) -> HttpResponse:
    """The lower part of a version's page."""
    version = get_object_or_404(project.versions, number=number)
    other = project.versions.filter(number=number_in(request, "against") or 0).first()
    found = cases(version, other, request.types)
    context = {"version": version, "other": other, "count": len(found), "entries": doubtful_entries(request.types)}
    return render(request, "pipeline/_errors.html", context | (analyse(found, request.types) if found else {}))
