from django.http import HttpResponse
from django.shortcuts import render

from labeling.common.params import form_for
from labeling.dashboard.status import project_status
from labeling.jobs import dispatch
from labeling.jobs.views import worker_health
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.registry.summaries import f1_chart
from labeling.training.tasks.train import FinetuneParams
from weaksup.training.recipes import RECIPES


@project_view(Role.ANNOTATOR)
def overview(request: Request, project: Project) -> HttpResponse:
    dispatch.requeue_stalled()
    status = project_status(project)
    context = {
        "status": status,
        "chart": f1_chart(status.versions),
        "recipes": RECIPES,
        "form": form_for(FinetuneParams),
    }
    allowed = status.possible if request.access.role == Role.MANAGER else {}
    return render(request, "dashboard/overview.html", context | worker_health() | {"may": allowed})
