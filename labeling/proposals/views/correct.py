from contextlib import suppress

from django.http import HttpResponse
from django.shortcuts import redirect, render

from labeling.common.params import params_from_form
from labeling.jobs.views import start_job_from_form
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.proposals.tasks.correct import CORRECT, CorrectParams, estimate
from labeling.registry.versions import active_version
from weaksup.errors import WeaksupError

# This many entries take only minutes, even with a base-size encoder on a CPU.
SUGGESTED_LIMIT = 20_000


@project_view(Role.MANAGER)
def correct(request: Request, project: Project) -> HttpResponse:
    version = active_version(project)
    if request.method == "POST":
        start_job_from_form(request, CORRECT)
        return redirect("overview", project.pk)
    params = CorrectParams(limit=SUGGESTED_LIMIT)
    if "strategy" in request.GET:
        with suppress(WeaksupError):  # the person is still typing
            params = params_from_form(CorrectParams, request.GET, request.user)
    context = {"version": version, "estimate": estimate(version, params), "limit": params.limit}
    return render(request, "proposals/correct.html", context)
