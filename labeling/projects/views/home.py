from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect, render

from labeling.common.forms import clean_or_raise
from labeling.common.translation import translate
from labeling.projects.access import Request, may_create_projects, projects_of
from labeling.projects.forms import ProjectForm
from labeling.projects.members import create_project
from weaksup.messages import Message


def projects(request: Request) -> HttpResponse:
    may_create = may_create_projects(request.user)
    if request.method == "POST":
        if not may_create:
            raise PermissionDenied(translate(Message("Only managers can create projects.")))
        project = create_project(clean_or_raise(ProjectForm(request.POST))["name"], manager=request.user)
        return redirect("overview", project.pk)
    rows = projects_of(request.user).prefetch_related("types")
    return render(request, "projects/list.html", {"projects": rows, "may_create": may_create})
