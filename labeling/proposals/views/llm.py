from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render

from labeling.corpus import selectors
from labeling.jobs.views import start_job_from_form, worker_health
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.projects.types import ProjectTypes
from labeling.proposals.source_scores import judged_gold, scores_of
from labeling.proposals.tasks import llm
from labeling.proposals.tasks.label import LABEL
from weaksup.llm.asking import Usage
from weaksup.sources import MODEL

PREVIEW_QUERIES = 5
# Counting the queries that are left stops here, so that a long log is no slower than a short one.
MAX_COUNT = 100_000


@project_view(Role.MANAGER)
def ask(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        start_job_from_form(request, LABEL)
        return redirect("llm", project.pk)
    endpoint = llm.configured_endpoint()
    context: dict[str, Any] = {"job": project.jobs.filter(kind="llm").defer("log", "losses").first()}
    if endpoint:
        usage = llm.latest_usage(project, endpoint.model)
        context |= {"host": endpoint.host, "model": endpoint.model, "usage": usage, **worker_health()}
        context |= _estimate(request, endpoint.model, usage) if usage else {}
    return render(request, "proposals/llm.html", context)


def _estimate(request: Request, model: str, usage: Usage) -> dict[str, Any]:
    project, typed = request.access.project, request.GET.get("limit", "")
    left = llm.unasked_queries(project, model).order_by()[:MAX_COUNT].count()
    limit = min(left, int(typed[:12]) if typed.isdecimal() else llm.DEFAULT_LIMIT)
    judged = judged_gold(request.types, project.sources.filter(name__in=[model, MODEL]), only_dev=True)
    return {
        "scores": scores_of(model, judged),
        "model_scores": scores_of(MODEL, judged),
        "left": left,
        "is_more": left == MAX_COUNT,
        "limit": limit,
        "tokens": usage.tokens_for(limit),
        "all_tokens": usage.tokens_for(left),
    }


@project_view(Role.MANAGER)
def prompt(request: Request, project: Project) -> HttpResponse:
    """Show the prompt as it would be sent now, with a few of the log's queries. This sends nothing."""
    types = ProjectTypes(project)
    texts = list(selectors.unlabelled_queries(project).values_list("text", flat=True)[:PREVIEW_QUERIES])
    built = llm.build_prompt(types, selectors.dictionary(project, types.name, within=" ".join(texts)))
    return render(request, "proposals/_prompt.html", {"system": built.system, "question": built.question(texts)})
