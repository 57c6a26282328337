"""These routes start, list, cancel and retry jobs."""

from datetime import datetime
from typing import Any, Literal

from django.http import FileResponse, Http404
from django.shortcuts import get_object_or_404
from ninja import Path, Query, Router, Schema, Status

from labeling.api.schemas import Cursor, Page, file_route, json_schema, paginate, params_from, responses
from labeling.api.tokens import MANAGER
from labeling.datasets.bad_rows import open_bad_rows
from labeling.jobs import dispatch
from labeling.jobs.kinds import JobSpec, UserJobKind, user_kinds
from labeling.jobs.models import Job
from labeling.projects.access import Request
from labeling.training.tasks.compare import CompareParams, comparison_jobs, start_comparison

router = Router(tags=["Jobs"])
CompareIn: Any = json_schema(CompareParams)


class JobOut(Schema):
    id: int
    kind: str
    title: str
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    stage: str
    done: int
    total: int
    summary: str
    created_at: datetime
    finished_at: datetime | None


def start_job(request: Request, spec: JobSpec) -> Status[Job]:
    return Status(202, dispatch.start(spec, by=request.user))


def _add_start_route(kind: UserJobKind) -> None:
    schema = json_schema(kind.params)

    def start(request: Request, project_id: Path[int], given: schema) -> Any:  # type: ignore[valid-type]
        return start_job(request, kind.prepare(request.access.project, params_from(kind.params, given, request.user)))

    start.__name__, start.__doc__ = kind.name, kind.params.__doc__
    router.post(f"/{kind.name}", response=responses(JobOut, 202), auth=MANAGER)(start)


for _kind in user_kinds().values():
    _add_start_route(_kind)


@router.post("/compare", response=responses(list[JobOut], 202), auth=MANAGER)
def compare(request: Request, project_id: Path[int], given: CompareIn) -> Any:
    """Start a job for each tagger. Each makes a model version, which is not activated."""
    specs = comparison_jobs(request.access.project, params_from(CompareParams, given, request.user))
    return Status(202, start_comparison(specs, by=request.user))


def _get_job(request: Request, job_id: int) -> Job:
    dispatch.requeue_stalled()
    return get_object_or_404(request.access.project.jobs, pk=job_id)


@router.get("/jobs", response=responses(Page[JobOut]))
def list_jobs(request: Request, project_id: Path[int], paging: Query[Cursor]) -> Any:
    return paginate(request.access.project.jobs.defer("log", "losses"), paging)


@router.get("/jobs/{int:job_id}", response=responses(JobOut))
def get_job(request: Request, project_id: Path[int], job_id: int) -> Any:
    """Return the job. Poll until its state is done, failed or cancelled."""
    return _get_job(request, job_id)


@router.post("/jobs/{int:job_id}/cancel", response=responses(JobOut), auth=MANAGER)
def cancel_job(request: Request, project_id: Path[int], job_id: int) -> Any:
    dispatch.cancel(_get_job(request, job_id))
    return _get_job(request, job_id)


@router.post("/jobs/{int:job_id}/retry", response=responses(JobOut, 202), auth=MANAGER)
def retry_job(request: Request, project_id: Path[int], job_id: int) -> Any:
    return Status(202, dispatch.retry(_get_job(request, job_id), by=request.user))


@router.get("/jobs/{int:job_id}/left-out", auth=MANAGER, **file_route("text/csv"))
def left_out(request: Request, project_id: Path[int], job_id: int) -> Any:
    """Download the bad rows that a load with `skip_bad` left out."""
    if bad_rows := open_bad_rows(_get_job(request, job_id)):
        return FileResponse(bad_rows, as_attachment=True, filename="left-out.csv")
    raise Http404
