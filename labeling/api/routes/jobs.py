"""Starting the loop's jobs, and following any job."""

from typing import Any

from django.http import FileResponse, Http404
from django.shortcuts import get_object_or_404
from ninja import Path, Query, Router, Status
from pydantic import Field

from labeling.api.schemas import Cursor, Given, JobOut, Name, Page, answers, file_answer, page_of, started
from labeling.api.tokens import MANAGER
from labeling.jobs import dispatch
from labeling.jobs.models import Job
from labeling.pipeline.comparing import order_comparison, start_comparison
from labeling.pipeline.correcting import order_correction
from labeling.pipeline.designs import check_places
from labeling.pipeline.distilling import DEFAULT_STUDENT, order_distillation
from labeling.pipeline.labelling import DEFAULT_LIMIT, order_labelling
from labeling.pipeline.left_out import report_of
from labeling.pipeline.training import MAX_SEED, order_finetuning, order_training
from labeling.projects.access import Request
from weaksup.correction import Strategy
from weaksup.taggers.design import ARCHITECTURES, DEFAULT_ARCHITECTURE, Head, Scheme
from weaksup.training.distillation import Objective
from weaksup.training.recipes import DEFAULT_RECIPE, RECIPES

router = Router(tags=["Jobs"])


class NewModel(Given):
    encoder: Name | None = None
    seed: int = Field(0, ge=0, le=MAX_SEED)


class TrainIn(NewModel):
    """As the options of `weaksup train`."""

    tagger: Name = Field(DEFAULT_ARCHITECTURE, description=", ".join(ARCHITECTURES))
    layers: int | None = Field(None, ge=1, le=1_000)
    head: Head = "linear"
    frozen: bool = False
    scheme: Scheme = "bio"
    vectors: Name = "encoder"
    characters: bool = True
    pipeline: Name | None = None
    augment: bool = False


class CompareIn(NewModel):
    taggers: list[Name] | None = Field(None, max_length=100, description="Default: all.")


class CorrectIn(Given):
    strategy: Strategy = "closest"
    limit: int | None = Field(None, ge=1, le=10**12)


class LabelIn(Given):
    limit: int = Field(DEFAULT_LIMIT, ge=1, le=10**12)


class FinetuneIn(Given):
    recipe: Name = Field(DEFAULT_RECIPE, description=", ".join(RECIPES))
    augment: bool = False
    seed: int = Field(0, ge=0, le=MAX_SEED)


class DistillIn(NewModel):
    layers: int | None = Field(None, ge=1, le=1_000)
    tagger: Name = DEFAULT_STUDENT
    objective: Objective | None = Field(None, description="Default: by how many queries there are.")
    serve: bool = Field(False, description="Pin the student for serving.")


@router.post("/train", response=answers(JobOut, 202), auth=MANAGER)
def train(request: Request, project_id: Path[int], given: TrainIn) -> Any:
    check_places(request.user, dict(given))
    return started(request, order_training(request.seat.project, **dict(given)))


@router.post("/compare", response=answers(list[JobOut], 202), auth=MANAGER)
def compare(request: Request, project_id: Path[int], given: CompareIn) -> Any:
    """A job for each tagger. Each makes a model, which does not take over."""
    check_places(request.user, dict(given))
    return Status(202, start_comparison(order_comparison(request.seat.project, **dict(given)), by=request.user))


@router.post("/correct", response=answers(JobOut, 202), auth=MANAGER)
def correct(request: Request, project_id: Path[int], given: CorrectIn) -> Any:
    return started(request, order_correction(request.seat.project, **dict(given)))


@router.post("/label", response=answers(JobOut, 202), auth=MANAGER)
def label(request: Request, project_id: Path[int], given: LabelIn) -> Any:
    return started(request, order_labelling(request.seat.project, **dict(given)))


@router.post("/finetune", response=answers(JobOut, 202), auth=MANAGER)
def finetune(request: Request, project_id: Path[int], given: FinetuneIn) -> Any:
    return started(request, order_finetuning(request.seat.project, **dict(given)))


@router.post("/distill", response=answers(JobOut, 202), auth=MANAGER)
def distill(request: Request, project_id: Path[int], given: DistillIn) -> Any:
    check_places(request.user, dict(given))
    return started(request, order_distillation(request.seat.project, **dict(given)))


def _job(request: Request, job_id: int) -> Job:
    dispatch.release_silent()
    return get_object_or_404(request.seat.project.jobs, pk=job_id)


@router.get("/jobs", response=answers(Page[JobOut]))
def list_jobs(request: Request, project_id: Path[int], at: Query[Cursor]) -> Any:
    return page_of(request.seat.project.jobs.defer("log", "losses"), at)


@router.get("/jobs/{int:job_id}", response=answers(JobOut))
def get_job(request: Request, project_id: Path[int], job_id: int) -> Any:
    """Ask again until its state is done, failed or cancelled."""
    return _job(request, job_id)


@router.post("/jobs/{int:job_id}/cancel", response=answers(JobOut), auth=MANAGER)
def cancel_job(request: Request, project_id: Path[int], job_id: int) -> Any:
    dispatch.cancel(_job(request, job_id))
    return _job(request, job_id)


@router.post("/jobs/{int:job_id}/retry", response=answers(JobOut, 202), auth=MANAGER)
def retry_job(request: Request, project_id: Path[int], job_id: int) -> Any:
    return Status(202, dispatch.retry(_job(request, job_id), by=request.user))


@router.get("/jobs/{int:job_id}/left-out", response=answers(None), auth=MANAGER, openapi_extra=file_answer("text/csv"))
def left_out(request: Request, project_id: Path[int], job_id: int) -> Any:
    """The bad rows that a load with `skip_bad` left out."""
    if report := report_of(_job(request, job_id)):
        return FileResponse(report, as_attachment=True, filename="left-out.csv")
    raise Http404
