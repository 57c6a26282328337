from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from labeling.common.forms import clean_or_raise
from labeling.common.params import params_from_form
from labeling.corpus import counts
from labeling.corpus.models import Split
from labeling.jobs import dispatch
from labeling.jobs.inputs import store_uploads
from labeling.mining.tasks.mine import MineParams, mining_job
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role


class FilesForm(forms.Form):
    file = forms.FileField(required=False)
    documents = forms.FileField(required=False)


@project_view(Role.MANAGER)
def mine(request: Request, project: Project) -> HttpResponse:
    if request.method != "POST":
        return render(request, "mining/mine.html", {"raw": counts.splits(project)[Split.RAW]})
    values = clean_or_raise(FilesForm(request.POST, request.FILES))
    params = params_from_form(MineParams, request.POST, request.user)
    with store_uploads(project, values["file"], values["documents"]) as (file, documents):
        job = dispatch.start(mining_job(project, params, file, documents), by=request.user)
    return redirect("job", project.pk, job.pk)
