from django.http import HttpResponse
from django.shortcuts import render

from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.review import team as figures


@project_view(Role.MANAGER)
def team(request: Request, project: Project) -> HttpResponse:
    stints = figures.work(project)
    daily = figures.by_day(stints)
    context = {
        "days": figures.DAYS,
        "daily": daily,
        "today": list(daily.values())[-1],
        "busiest": max(daily.values()),
        "outlook": figures.outlook(project, stints),
        "people": figures.people(stints),
        "agreement": figures.agreement(request.seat),
    }
    return render(request, "review/team.html", context)
