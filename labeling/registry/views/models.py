"""These views show the Models page and a version's page, and act on versions."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from labeling.common.paging import PAGE_ROWS, int_param
from labeling.common.translation import flash, translate
from labeling.corpus import selectors
from labeling.corpus.models import Query, Split
from labeling.jobs import dispatch
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.registry import versions
from labeling.registry.download import version_zip
from labeling.registry.models import ModelVersion
from labeling.registry.summaries import comparable_scores, f1_chart, speed_chart, version_summaries
from labeling.registry.tasks.evaluate import evaluation_job
from weaksup.messages import Message

MEASURES = (
    (_("Dev F1"), "dev", "f1"),
    (_("Dev precision"), "dev", "precision"),
    (_("Dev recall"), "dev", "recall"),
    (_("Dev exact match"), "dev", "query_accuracy"),
    (_("… weighted by frequency"), "dev", "weighted_query_accuracy"),
    (_("Unseen entry accuracy"), "unseen", "accuracy"),
    (_("Test F1"), "test", "f1"),
    (_("Test precision"), "test", "precision"),
    (_("Test recall"), "test", "recall"),
    (_("Test exact match"), "test", "query_accuracy"),
    (_("… weighted by frequency"), "test", "weighted_query_accuracy"),
)


@project_view(Role.ANNOTATOR)
def models(request: Request, project: Project) -> HttpResponse:
    summaries = version_summaries(project)
    context = {
        "summaries": summaries[::-1],
        "chart": f1_chart(summaries),
        "speed_chart": speed_chart(summaries),
        "idle_megabytes": sum(
            summary.version.megabytes for summary in summaries if summary.can_be_deleted and not summary.is_seed
        ),
        "any_stale": any(summary.is_stale for summary in summaries),
        "example": _example(project),
    }
    return render(request, "registry/models.html", context)


@project_view(Role.ANNOTATOR)
def version(request: Request, project: Project, number: int) -> HttpResponse:
    summaries = {row.version.number: row for row in version_summaries(project)}
    if number not in summaries:  # jobs and other versions go on linking to a deleted one
        deleted = get_object_or_404(ModelVersion.with_deleted, project=project, number=min(number, 2**31 - 1))
        messages.info(request, translate(Message("{version} has been deleted.", version=deleted)))
        return redirect("models", project.pk)
    summary = summaries.pop(number)
    baseline = summary.version.baseline
    other = summaries.get(int_param(request, "against") or (baseline.number if baseline else max(summaries, default=0)))
    ours, theirs = comparable_scores(summary, other, request.types) if other else (summary.scores, {})
    is_dev_shared = other and "dev" in ours and any(row.left_out.get("dev") for row in (summary, other))
    by_type = ours.get("dev", {}).get("by_type", {})
    context = {
        "summary": summary,
        "version": summary.version,
        "other": other,
        "compared_queries": _score(theirs, "dev", "queries") if is_dev_shared else None,
        "is_test_apart": other and "test" in ours and "test" in other.scores and "test" not in theirs,
        "others": summaries.values(),
        "example": _example(project),
        "measures": [
            (name, _score(theirs, subject, measure), _score(ours, subject, measure))
            for name, subject, measure in MEASURES
            if subject in ours
        ],
        "by_type": [
            (int(type_id), scores, _score(theirs, "dev", "by_type", type_id, "f1"))
            for type_id, scores in sorted(by_type.items(), key=lambda pair: -pair[1]["support"])
            if int(type_id) in request.types.by_id
        ],
    }
    return render(request, "registry/version.html", context)


@project_view(Role.ANNOTATOR)
def generated(request: Request, project: Project, number: int) -> HttpResponse:
    version = get_object_or_404(project.versions, number=number)
    page = Paginator(versions.generated(version), PAGE_ROWS).get_page(request.GET.get("page"))
    return render(request, "registry/generated.html", {"version": version, "page": page})


def _example(project: Project) -> Query | None:
    """Return a dev query with many spans, as the playground's example."""
    return max(selectors.queries(project, Split.DEV)[:30], key=lambda query: len(query.spans), default=None)


def _score(scores: dict[str, Any], *path: str) -> Any:
    value: Any = scores
    for key in path:
        value = value.get(key) if value else None
    return value


@require_POST
@project_view(Role.MANAGER)
def activate(request: Request, project: Project, number: int) -> HttpResponse:
    version = get_object_or_404(project.versions, number=number)
    seed = versions.starting_seed(project)
    versions.activate(version)
    flash(request, "{version} is now the active model.", version=version)
    _flash_new_seed(request, project, earlier=seed)
    return redirect("models", project.pk)


@require_POST
@project_view(Role.MANAGER)
def pin(request: Request, project: Project, number: int) -> HttpResponse:
    version = None if "unpin" in request.POST else get_object_or_404(project.versions, number=number)
    versions.pin(project, version)
    if version:
        flash(request, "{version} serves until you unpin it.", version=version)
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
    version = get_object_or_404(project.versions, number=number)
    return FileResponse(version_zip(version), as_attachment=True, filename=f"model-{version}.zip")


@require_POST
@project_view(Role.MANAGER)
def delete(request: Request, project: Project, number: int) -> HttpResponse:
    version = get_object_or_404(project.versions, number=number)
    seed = versions.starting_seed(project)
    versions.delete_version(version)
    flash(request, "Deleted {name}.", name=version)
    _flash_new_seed(request, project, earlier=seed)
    return redirect("models", project.pk)


def _flash_new_seed(request: Request, project: Project, *, earlier: ModelVersion) -> None:
    if (seed := versions.starting_seed(project)) != earlier:
        flash(request, "Fine-tunes now start from {version}.", version=seed)
