from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from labeling.jobs import dispatch
from labeling.pipeline.designs import check_places
from labeling.pipeline.material import training_gold
from labeling.pipeline.training import gold_script, order_training
from labeling.projects.access import Request, project_view
from labeling.projects.forms import cleaned
from labeling.projects.models import Project, Role
from weaksup.taggers import encoders
from weaksup.taggers.design import ARCHITECTURES, is_installed


class TrainForm(forms.Form):
    tagger = forms.CharField(required=False)
    encoder = forms.CharField(required=False)
    other_encoder = forms.CharField(required=False, max_length=200)
    layers = forms.IntegerField(required=False, min_value=1, max_value=1_000)
    head = forms.CharField(required=False)
    scheme = forms.CharField(required=False)
    frozen = forms.BooleanField(required=False)
    vectors = forms.CharField(required=False)
    other_vectors = forms.CharField(required=False, max_length=200)
    no_characters = forms.BooleanField(required=False)
    pipeline = forms.CharField(required=False, max_length=200)
    augment = forms.BooleanField(required=False)
    seed = forms.IntegerField(required=False)


def choices_for(project: Project) -> dict[str, Any]:
    script = gold_script(project)
    return {
        "gold": training_gold(project).count(),
        "script": script,
        "accurate": encoders.ACCURATE[script],
        "quick": encoders.QUICK[script],
        "taggers": [(name, architecture, is_installed(name)) for name, architecture in ARCHITECTURES.items()],
        "options": {name: architecture.options for name, architecture in ARCHITECTURES.items()},
    }


@project_view(Role.MANAGER)
def train(request: Request, project: Project) -> HttpResponse:
    if request.method != "POST":
        return render(request, "pipeline/train.html", choices_for(project))
    values = cleaned(TrainForm(request.POST))
    for name in ("encoder", "vectors"):
        values[name] = values.pop(f"other_{name}") or values[name]
    values |= {"characters": not values.pop("no_characters"), "seed": values["seed"] or 0}
    check_places(request.user, values)
    dispatch.start(order_training(project, **values), by=request.user)
    return redirect("overview", project.pk)
