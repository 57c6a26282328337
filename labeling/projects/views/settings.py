from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from labeling.common.forms import clean_or_raise
from labeling.common.translation import flash
from labeling.projects.access import Request, project_view
from labeling.projects.forms import MAX_GUIDELINES_LENGTH, ProjectForm, SettingsForm
from labeling.projects.members import rename_project
from labeling.projects.models import Project, Role


@project_view(Role.MANAGER)
def settings(request: Request, project: Project) -> HttpResponse:
    form = SettingsForm(request.POST or None, initial=vars(project))
    if form.is_valid():
        Project.objects.filter(pk=project.pk).update(**form.cleaned_data)
        flash(request, "Saved the settings.")
        return redirect("settings", project.pk)
    return render(request, "projects/settings.html", {"form": form, "max_length": MAX_GUIDELINES_LENGTH})


@require_POST
@project_view(Role.MANAGER)
def rename(request: Request, project: Project) -> HttpResponse:
    rename_project(project, clean_or_raise(ProjectForm(request.POST))["name"])
    flash(request, "Saved the settings.")
    return redirect("settings", project.pk)
