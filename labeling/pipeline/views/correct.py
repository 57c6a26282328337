from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from labeling.jobs import dispatch
from labeling.pipeline.correcting import estimate, order_correction
from labeling.projects.access import Request, project_view
from labeling.projects.forms import cleaned
from labeling.projects.models import Project, Role
from labeling.registry.versions import active_version
from weaksup.correction import STRATEGIES

# Minutes even for a base-size encoder on a CPU.
SUGGESTED_LIMIT = 20_000


class CorrectionForm(forms.Form):
    strategy = forms.ChoiceField(choices=[(strategy, strategy) for strategy in STRATEGIES])
    limit = forms.IntegerField(required=False, min_value=1, max_value=10**12)


@project_view(Role.MANAGER)
def correct(request: Request, project: Project) -> HttpResponse:
    version = active_version(project)
    if request.method == "POST":
        dispatch.start(order_correction(project, **cleaned(CorrectionForm(request.POST))), by=request.user)
        return redirect("overview", project.pk)
    form = CorrectionForm(request.GET)
    values = form.cleaned_data if form.is_valid() else {"strategy": STRATEGIES[0], "limit": SUGGESTED_LIMIT}
    return render(
        request, "pipeline/correct.html", {"version": version, "estimate": estimate(version, **values), **values}
    )
