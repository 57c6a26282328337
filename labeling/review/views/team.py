from django.http import HttpResponse
from django.shortcuts import render

from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.review import team as figures


@project_view(Role.MANAGER)
def team(request: Request, project: Project) -> HttpResponse:
    work_days = figures.work(project)
    daily = figures.by_day(work_days)
    context = {
        "days": figures.DAYS,
        "daily": daily,
        "today": list(daily.values())[-1],
        "busiest": max(daily.values()),
        "backlog": figures.backlog(project, work_days),
        "people": figures.people(work_days),
        "agreement": figures.agreement(request.access),
    }
    return render(request, "review/team.html", context)
