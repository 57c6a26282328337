"""These views list the dev queries whose labels may be wrong, and send them to be labelled again."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from labeling.common.forms import IdsField, clean_or_raise
from labeling.common.middleware import redirect_back
from labeling.common.translation import flash
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.registry.error_analysis import MAX_ROWS, cases, doubtful_gold
from labeling.review import relabelling


class SendForm(forms.Form):
    queries = IdsField()


@project_view(Role.ANNOTATOR)
def suspects(request: Request, project: Project, number: int) -> HttpResponse:
    """Render the last card of a version's error analysis. It shows no labels, as its reader may label them again."""
    version = get_object_or_404(project.versions, number=number)
    rows = relabelling.unsent(project, doubtful_gold(cases(version, None, request.types)))[:MAX_ROWS]
    return render(request, "review/_suspects.html", {"rows": rows, "relabelling": relabelling.waiting_counts(project)})


@require_POST
@project_view(Role.REVIEWER)
def send(request: Request, project: Project) -> HttpResponse:
    count = relabelling.send_suspects(project, clean_or_raise(SendForm(request.POST))["queries"])
    flash(request, "Sent {count:,} to the Label again queue on the Review page.", count=count)
    return redirect_back(request)
