from django.http import HttpResponse
from django.shortcuts import render

from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.proposals.source_scores import MAX_RAW, summaries
from labeling.registry.versions import get_deployment


@project_view(Role.REVIEWER)
def overview(request: Request, project: Project) -> HttpResponse:
    rows = summaries(request.types)
    judged = [(row.source, row.scores.by_type) for row in rows if row.scores]
    context = {
        "rows": rows,
        "judged": [source for source, _ in judged],
        "by_type": [(one, [by_type.get(one.name) for _, by_type in judged]) for one in request.types],
        "max_raw": MAX_RAW,
        "may_label": get_deployment(project) and not any(row.source.is_built_in for row in rows),
    }
    return render(request, "proposals/sources.html", context)
