from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from labeling.charts import curve
from labeling.jobs import dispatch
from labeling.jobs.kinds import QUEUES
from labeling.jobs.models import UNFINISHED, Worker
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role

JOBS_SHOWN = 50


def worker_health() -> dict[str, Any]:
    workers = list(Worker.objects.all())
    served = {queue for worker in workers if worker.is_alive for queue in worker.queues}
    return {"workers": workers, "unserved": [queue for queue in QUEUES if queue not in served]}


@project_view(Role.ANNOTATOR)
def jobs(request: Request, project: Project) -> HttpResponse:
    dispatch.release_silent()
    listed = project.jobs.select_related("created_by").defer("log", "losses")
    shown = [*listed.filter(state__in=UNFINISHED), *listed.exclude(state__in=UNFINISHED)[:JOBS_SHOWN]]
    return render(request, "jobs/list.html", {"jobs": shown, **worker_health()})


@project_view(Role.ANNOTATOR)
def job(request: Request, project: Project, job_id: int) -> HttpResponse:
    dispatch.release_silent()
    found = get_object_or_404(project.jobs, pk=job_id)
    return render(request, "jobs/detail.html", {"job": found, "loss_curve": curve(found.losses), **worker_health()})


@require_POST
@project_view(Role.MANAGER)
def cancel(request: Request, project: Project, job_id: int) -> HttpResponse:
    dispatch.cancel(get_object_or_404(project.jobs, pk=job_id))
    return redirect("job", project.pk, job_id)


@require_POST
@project_view(Role.MANAGER)
def retry(request: Request, project: Project, job_id: int) -> HttpResponse:
    again = dispatch.retry(get_object_or_404(project.jobs, pk=job_id), by=request.user)
    return redirect("job", project.pk, again.pk)
