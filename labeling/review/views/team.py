from django.http import HttpResponse
from django.shortcuts import render

from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.review import team as figures


@project_view(Role.MANAGER)
def team(request: Request, project: Project) -> HttpResponse:
    daily = figures.by_day(project)
    context = {
        "days": figures.DAYS,
        "daily": daily,
        "today": list(daily.values())[-1],
        "busiest": max(daily.values()),
        "outlook": figures.outlook(project, daily),
        "people": figures.people(project),
        "agreement": figures.agreement(request.seat),
    }
    return render(request, "review/team.html", context)
