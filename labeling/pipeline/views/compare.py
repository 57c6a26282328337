from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from labeling import charts
from labeling.jobs import dispatch
from labeling.jobs.models import State
from labeling.pipeline import comparing
from labeling.pipeline.designs import check_places
from labeling.pipeline.views.train import choices_for
from labeling.projects.access import Request, project_view
from labeling.projects.forms import cleaned
from labeling.projects.models import Project, Role
from labeling.registry.models import TRIAL_RECIPE
from weaksup.taggers.design import ARCHITECTURES


class CompareForm(forms.Form):
    taggers = forms.MultipleChoiceField(choices={name: name for name in ARCHITECTURES}, required=False)
    encoder = forms.CharField(required=False, max_length=200)


@project_view(Role.MANAGER)
def compare(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        values = cleaned(CompareForm(request.POST))
        check_places(request.user, values)
        comparing.start_comparison(comparing.order_comparison(project, **values), by=request.user)
        return redirect("compare", project.pk)
    dispatch.release_silent()
    rivals, latest = (
        comparing.rivals(project),
        project.jobs.filter(kind=TRIAL_RECIPE).order_by("-pk")[: len(ARCHITECTURES)],
    )
    points = [
        charts.Point(
            f"{one.version} {one.version.design.tagger}",
            one.queries_per_second,
            one.scores["dev"]["f1"],
            one.scores["dev"].get("interval"),
        )
        for one in rivals
        if one.queries_per_second and "dev" in one.scores
    ]
    by_title = {job.title: job for job in reversed(latest)}
    context = {
        "rivals": rivals,
        "speed_chart": charts.scatter(points),
        "jobs": comparing.unfinished(project),
        "failed": [job for job in by_title.values() if job.state == State.FAILED],
    }
    return render(request, "pipeline/compare.html", context | choices_for(project))
