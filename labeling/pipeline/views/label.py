from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from labeling.jobs import dispatch
from labeling.pipeline.labelling import order_labelling
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.registry.versions import active_version


@require_POST
@project_view(Role.MANAGER)
def label(request: Request, project: Project) -> HttpResponse:
    active_version(project)
    dispatch.start(order_labelling(project), by=request.user)
    return redirect("overview", project.pk)
