from django.http import HttpResponse
from django.shortcuts import render

from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.review import team as stats


@project_view(Role.MANAGER)
def team(request: Request, project: Project) -> HttpResponse:
    daily_work = stats.recent_work(project)
    daily = stats.by_day(daily_work)
    context = {
        "days": stats.DAYS,
        "daily": daily,
        "today": list(daily.values())[-1],
        "busiest": max(daily.values()),
        "backlog": stats.backlog(project, daily_work),
        "people": stats.people(daily_work),
        "agreement": stats.agreement(request.access),
    }
    return render(request, "review/team.html", context)
