from django.http import HttpResponse
from django.shortcuts import redirect, render

from labeling.corpus import counts
from labeling.corpus.models import Split
from labeling.jobs.views import start_job_from_form
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.registry.versions import active_version
from labeling.training.data import gold_script
from labeling.training.tasks.distill import DISTILL
from weaksup.taggers import encoders


@project_view(Role.MANAGER)
def distill(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        job = start_job_from_form(request, DISTILL)
        return redirect("job", project.pk, job.pk)
    context = {
        "teacher": active_version(project),
        "raw": counts.splits(project)[Split.RAW],
        "quick": encoders.QUICK[gold_script(project)],
    }
    return render(request, "training/distill.html", context)
