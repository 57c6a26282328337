"""The models page, and one version beside another."""

from typing import Any

from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from labeling.common.paging import PAGE_ROWS, int_param
from labeling.common.translation import flash
from labeling.corpus import selectors
from labeling.corpus.models import Query, Split
from labeling.jobs import dispatch
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.registry import versions
from labeling.registry.download import version_zip
from labeling.registry.summaries import VersionSummary, f1_chart, speed_chart, version_summaries
from labeling.registry.tasks.evaluate import evaluation_job

MEASURES = (
    (_("Dev F1"), "dev", "f1"),
    (_("Dev precision"), "dev", "precision"),
    (_("Dev recall"), "dev", "recall"),
    (_("Dev queries wholly right"), "dev", "query_accuracy"),
    (_("… weighted by frequency"), "dev", "weighted_query_accuracy"),
    (_("Unseen entries typed right"), "unseen", "accuracy"),
    (_("Test F1"), "test", "f1"),
    (_("Test precision"), "test", "precision"),
    (_("Test recall"), "test", "recall"),
    (_("Test queries wholly right"), "test", "query_accuracy"),
    (_("… weighted by frequency"), "test", "weighted_query_accuracy"),
)


@project_view(Role.ANNOTATOR)
def models(request: Request, project: Project) -> HttpResponse:
    listed = version_summaries(project)
    context = {
        "reports": listed[::-1],
        "chart": f1_chart(listed),
        "speed_chart": speed_chart(listed),
        "idle_megabytes": sum(one.version.megabytes for one in listed if one.can_be_deleted),
        "any_stale": any(report.is_stale for report in listed),
        "example": _example(project),
    }
    return render(request, "registry/models.html", context)


@project_view(Role.ANNOTATOR)
def version(request: Request, project: Project, number: int) -> HttpResponse:
    listed = {report.version.number: report for report in version_summaries(project)}
    if number not in listed:
        raise Http404
    shown = listed.pop(number)
    baseline = shown.version.baseline
    other = listed.get(int_param(request, "against") or (baseline.number if baseline else max(listed, default=0)))
    by_type = shown.scores.get("dev", {}).get("by_type", {})
    context = {
        "report": shown,
        "version": shown.version,
        "other": other,
        "others": listed.values(),
        "example": _example(project),
        "measures": [
            (name, _score(other, subject, measure), _score(shown, subject, measure))
            for name, subject, measure in MEASURES
            if subject in shown.scores
        ],
        "by_type": [
            (int(type_id), scores, _score(other, "dev", "by_type", type_id, "f1"))
            for type_id, scores in sorted(by_type.items(), key=lambda pair: -pair[1]["support"])
            if int(type_id) in request.types.by_id
        ],
    }
    return render(request, "registry/version.html", context)


@project_view(Role.ANNOTATOR)
def generated(request: Request, project: Project, number: int) -> HttpResponse:
    chosen = get_object_or_404(project.versions, number=number)
    page = Paginator(versions.generated(chosen), PAGE_ROWS).get_page(request.GET.get("page"))
    return render(request, "registry/generated.html", {"version": chosen, "page": page})


def _example(project: Project) -> Query | None:
    """For the playground: a dev query with much to show."""
    return max(selectors.queries(project, Split.DEV)[:30], key=lambda query: len(query.spans), default=None)


def _score(report: VersionSummary | None, *path: str) -> Any:
    found: Any = report.scores if report else None
    for key in path:
        found = found.get(key) if found else None
    return found


@require_POST
@project_view(Role.MANAGER)
def activate(request: Request, project: Project, number: int) -> HttpResponse:
    chosen = get_object_or_404(project.versions, number=number)
    versions.activate(chosen)
    flash(request, "{version} is now the active model.", version=chosen)
    return redirect("models", project.pk)


@require_POST
@project_view(Role.MANAGER)
def pin(request: Request, project: Project, number: int) -> HttpResponse:
    chosen = None if "unpin" in request.POST else get_object_or_404(project.versions, number=number)
    versions.pin(project, chosen)
    if chosen:
        flash(request, "{version} serves until you unpin it.", version=chosen)
    else:
        flash(request, "The active model serves again.")
    return redirect("models", project.pk)


@require_POST
@project_view(Role.MANAGER)
def rescore(request: Request, project: Project) -> HttpResponse:
    job = dispatch.start(evaluation_job(project, list(project.versions.all())), by=request.user)
    return redirect("job", project.pk, job.pk)


@project_view(Role.MANAGER)
def download(request: Request, project: Project, number: int) -> FileResponse:
    chosen = get_object_or_404(project.versions, number=number)
    return FileResponse(version_zip(chosen), as_attachment=True, filename=f"model-{chosen}.zip")


@require_POST
@project_view(Role.MANAGER)
def delete(request: Request, project: Project, number: int) -> HttpResponse:
    chosen = get_object_or_404(project.versions, number=number)
    versions.delete_version(chosen)
    flash(request, "Deleted {name}.", name=chosen)
    return redirect("models", project.pk)
