from django.http import HttpResponse
from django.shortcuts import redirect, render

from labeling.common import charts
from labeling.common.params import params_from_form
from labeling.jobs import dispatch
from labeling.jobs.models import JobState
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.registry.models import COMPARE_RECIPE
from labeling.training.tasks.compare import (
    CompareParams,
    compared_versions,
    comparison_jobs,
    start_comparison,
    unfinished,
)
from labeling.training.views.train import choices_for
from weaksup.tagger_specs import TAGGERS


@project_view(Role.MANAGER)
def compare(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        params = params_from_form(CompareParams, request.POST, request.user)
        start_comparison(comparison_jobs(project, params), by=request.user)
        return redirect("compare", project.pk)
    dispatch.requeue_stalled()
    compared = compared_versions(project)
    latest_jobs = project.jobs.filter(kind=COMPARE_RECIPE).order_by("-pk")[: len(TAGGERS)]
    points = [
        charts.Point(
            f"{summary.version} {summary.version.design.tagger}",
            summary.queries_per_second,
            summary.scores["dev"]["f1"],
            summary.scores["dev"].get("interval"),
        )
        for summary in compared
        if summary.queries_per_second and "dev" in summary.scores
    ]
    by_title = {job.title: job for job in reversed(latest_jobs)}
    context = {
        "compared": compared,
        "speed_chart": charts.scatter(points),
        "jobs": unfinished(project),
        "failed": [job for job in by_title.values() if job.state == JobState.FAILED],
    }
    return render(request, "training/compare.html", context | choices_for(project))
