from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render

from labeling.common.params import form_for
from labeling.jobs.views import start_job_from_form
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.training.data import gold_script, training_gold
from labeling.training.tasks.train import TRAIN, TrainParams
from weaksup.tagger_specs import TAGGERS, is_installed
from weaksup.taggers import encoders


def choices_for(project: Project) -> dict[str, Any]:
    script = gold_script(project)
    return {
        "gold": training_gold(project).count(),
        "script": script,
        "accurate": encoders.ACCURATE[script],
        "quick": encoders.QUICK[script],
        "taggers": [(name, spec, is_installed(name)) for name, spec in TAGGERS.items()],
        "options": {name: spec.options for name, spec in TAGGERS.items()},
    }


@project_view(Role.MANAGER)
def train(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        start_job_from_form(request, TRAIN)
        return redirect("overview", project.pk)
    # The template renders the excluded fields itself.
    fields = [
        field for field in form_for(TrainParams) if field.name not in ("tagger", "encoder", "vectors", "pipeline")
    ]
    return render(request, "training/train.html", choices_for(project) | {"fields": fields})
