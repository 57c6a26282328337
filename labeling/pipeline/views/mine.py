from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from labeling.corpus import counts
from labeling.corpus.models import Split
from labeling.jobs import dispatch
from labeling.pipeline.inputs import receiving
from labeling.pipeline.mining import order_mining
from labeling.projects.access import Request, project_view
from labeling.projects.forms import cleaned
from labeling.projects.models import Project, Role


class MineForm(forms.Form):
    file = forms.FileField(required=False)
    documents = forms.FileField(required=False)
    clicks = forms.BooleanField(required=False)
    column = forms.CharField(required=False, max_length=200)


@project_view(Role.MANAGER)
def mine(request: Request, project: Project) -> HttpResponse:
    if request.method != "POST":
        return render(request, "pipeline/mine.html", {"raw": counts.splits(project)[Split.RAW]})
    values = cleaned(MineForm(request.POST, request.FILES))
    with receiving(project, values.pop("file"), values.pop("documents")) as (file, documents):
        job = dispatch.start(order_mining(project, file, documents=documents, **values), by=request.user)
    return redirect("job", project.pk, job.pk)
