from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.registry import predictor, versions
from weaksup.errors import WeaksupError
from weaksup.spans import checked_text


@require_POST
@project_view(Role.ANNOTATOR)
def playground(request: Request, project: Project) -> HttpResponse:
    """The text as each of the chosen versions reads it, or the serving one."""
    text = request.POST.get("text", "")
    numbers: list[int | None] = [int(number) for number in request.POST.getlist("version")[:2] if number.isdecimal()]
    try:
        chosen = [versions.version_numbered(project, number) for number in numbers or [None]]
        readings = [(version, predictor.predict(version, checked_text(text))) for version in chosen if text.strip()]
    except WeaksupError as error:
        return render(request, "registry/_readings.html", {"error": str(error)})
    return render(request, "registry/_readings.html", {"text": text, "readings": readings})
