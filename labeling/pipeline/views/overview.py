"""The overview, and its Fine-tune button."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from labeling.jobs import dispatch
from labeling.jobs.views import worker_health
from labeling.pipeline.steps import standing
from labeling.pipeline.training import order_finetuning
from labeling.projects.access import Request, project_view
from labeling.projects.forms import cleaned
from labeling.projects.models import Project, Role
from labeling.registry.report import f1_chart
from weaksup.training.recipes import DEFAULT_RECIPE, RECIPES


class FinetuneForm(forms.Form):
    recipe = forms.ChoiceField(choices=[(name, name) for name in RECIPES])
    augment = forms.BooleanField(required=False)


@project_view(Role.ANNOTATOR)
def overview(request: Request, project: Project) -> HttpResponse:
    dispatch.release_silent()
    now = standing(project)
    context = {"now": now, "chart": f1_chart(now.reports), "recipes": RECIPES, "default_recipe": DEFAULT_RECIPE}
    may = now.possible if request.seat.role == Role.MANAGER else {}
    return render(request, "pipeline/overview.html", context | worker_health() | {"may": may})


@require_POST
@project_view(Role.MANAGER)
def finetune(request: Request, project: Project) -> HttpResponse:
    dispatch.start(order_finetuning(project, **cleaned(FinetuneForm(request.POST))), by=request.user)
    return redirect("overview", project.pk)
