from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from labeling.common.charts import line_chart
from labeling.common.params import params_from_form
from labeling.jobs import dispatch
from labeling.jobs.kinds import QUEUES, UserJobKind, user_kinds
from labeling.jobs.models import UNFINISHED, Job, Worker
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role

JOBS_SHOWN = 50


def worker_health() -> dict[str, Any]:
    workers = list(Worker.objects.all())
    served = {queue for worker in workers if worker.is_alive for queue in worker.queues}
    return {"workers": workers, "unserved": [queue for queue in QUEUES if queue not in served]}


@project_view(Role.ANNOTATOR)
def jobs(request: Request, project: Project) -> HttpResponse:
    dispatch.requeue_stalled()
    all_jobs = project.jobs.select_related("created_by").defer("log", "losses")
    rows = [*all_jobs.filter(state__in=UNFINISHED), *all_jobs.exclude(state__in=UNFINISHED)[:JOBS_SHOWN]]
    return render(request, "jobs/list.html", {"jobs": rows, **worker_health()})


@project_view(Role.ANNOTATOR)
def job(request: Request, project: Project, job_id: int) -> HttpResponse:
    dispatch.requeue_stalled()
    row = get_object_or_404(project.jobs, pk=job_id)
    return render(request, "jobs/detail.html", {"job": row, "loss_curve": line_chart(row.losses), **worker_health()})


def start_job_from_form(request: Request, kind: UserJobKind) -> Job:
    """Queue a job with the parameters that a form has posted."""
    params = params_from_form(kind.params, request.POST, request.user)
    return dispatch.start(kind.prepare(request.access.project, params), by=request.user)


@require_POST
@project_view(Role.MANAGER)
def start(request: Request, project: Project, kind: str) -> HttpResponse:
    """Start a job from a form that has no page of its own, and show its progress on the overview."""
    if kind not in user_kinds():
        raise Http404
    start_job_from_form(request, user_kinds()[kind])
    return redirect("overview", project.pk)


@require_POST
@project_view(Role.MANAGER)
def cancel(request: Request, project: Project, job_id: int) -> HttpResponse:
    dispatch.cancel(get_object_or_404(project.jobs, pk=job_id))
    return redirect("job", project.pk, job_id)


@require_POST
@project_view(Role.MANAGER)
def retry(request: Request, project: Project, job_id: int) -> HttpResponse:
    new_job = dispatch.retry(get_object_or_404(project.jobs, pk=job_id), by=request.user)
    return redirect("job", project.pk, new_job.pk)
