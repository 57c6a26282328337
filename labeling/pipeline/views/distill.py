from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from labeling.corpus import counts
from labeling.corpus.models import Split
from labeling.jobs import dispatch
from labeling.pipeline.distilling import order_distillation
from labeling.pipeline.training import gold_script
from labeling.projects.access import Request, project_view
from labeling.projects.forms import cleaned
from labeling.projects.models import Project, Role
from labeling.registry.versions import active_version
from weaksup.taggers import encoders


class DistillForm(forms.Form):
    tagger = forms.CharField()
    serve = forms.BooleanField(required=False)


@project_view(Role.MANAGER)
def distill(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        job = dispatch.start(order_distillation(project, **cleaned(DistillForm(request.POST))), by=request.user)
        return redirect("job", project.pk, job.pk)
    context = {
        "teacher": active_version(project),
        "raw": counts.splits(project)[Split.RAW],
        "quick": encoders.QUICK[gold_script(project)],
    }
    return render(request, "pipeline/distill.html", context)
