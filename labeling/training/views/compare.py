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
    compared, latest = (
        compared_versions(project),
        project.jobs.filter(kind=COMPARE_RECIPE).order_by("-pk")[: len(TAGGERS)],
    )
    points = [
        charts.Point(
            f"{one.version} {one.version.design.tagger}",
            one.queries_per_second,
            one.scores["dev"]["f1"],
            one.scores["dev"].get("interval"),
        )
        for one in compared
        if one.queries_per_second and "dev" in one.scores
    ]
    by_title = {job.title: job for job in reversed(latest)}
    context = {
        "compared": compared,
        "speed_chart": charts.scatter(points),
        "jobs": unfinished(project),
        "failed": [job for job in by_title.values() if job.state == JobState.FAILED],
    }
    return render(request, "training/compare.html", context | choices_for(project))
