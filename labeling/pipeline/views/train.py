from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from labeling.jobs import dispatch
from labeling.pipeline.material import training_gold
from labeling.pipeline.training import check_encoder, gold_script, order_training
from labeling.projects.access import Request, project_view
from labeling.projects.forms import cleaned
from labeling.projects.models import Project, Role
from weaksup.taggers import encoders


class TrainForm(forms.Form):
    encoder = forms.CharField(required=False)
    other_encoder = forms.CharField(required=False, max_length=200)
    layers = forms.IntegerField(required=False, min_value=1, max_value=1_000)
    seed = forms.IntegerField(required=False)


@project_view(Role.MANAGER)
def train(request: Request, project: Project) -> HttpResponse:
    if request.method != "POST":
        script = gold_script(project)
        context = {"accurate": encoders.ACCURATE[script], "quick": encoders.QUICK[script], "script": script}
        return render(request, "pipeline/train.html", context | {"gold": training_gold(project).count()})
    values = cleaned(TrainForm(request.POST))
    encoder = values["other_encoder"] or values["encoder"]
    check_encoder(encoder, request.user)
    order = order_training(project, encoder=encoder, layers=values["layers"], seed=values["seed"] or 0)
    dispatch.start(order, by=request.user)
    return redirect("overview", project.pk)
