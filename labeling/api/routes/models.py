"""These routes manage model versions, and return their scores and predictions."""

from datetime import datetime
from typing import Any

import msgspec
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Path, Query, Router, Schema, Status
from pydantic import Field

from labeling.api.routes.jobs import JobOut, start_job
from labeling.api.schemas import Absent, Cursor, Id, Page, Span, StrictInput, Text, file_route, paginate, responses
from labeling.api.tokens import MANAGER
from labeling.corpus import selectors
from labeling.projects.access import Request
from labeling.registry import versions
from labeling.registry.download import version_zip
from labeling.registry.summaries import version_summaries, with_type_names
from labeling.registry.tasks.evaluate import evaluation_job
from labeling.serving import client
from labeling.serving.tagging import Matching
from weaksup.dictionary.fusion import SpanSource
from weaksup.mining.structured import structured_query

router = Router(tags=["Models"])
MAX_TEXTS = 1_000


class ModelOut(Schema):
    number: int
    recipe: str
    design_name: str
    encoder_name: str
    megabytes: int
    uses_dictionary: bool
    precision: str
    verdict: str
    job_id: int | None
    created_at: datetime


class ModelDetail(Schema):
    version: ModelOut
    is_active: bool
    is_serving: bool
    scores: dict[str, dict[str, Any]] = Field(description="On dev, test and unseen entries, from 0 to 1.")
    queries_per_second: int | None = Field(description="In batches, on the machine that made it.")
    is_stale: bool = Field(description="The data has changed since; evaluate it again.")


class PredictIn(StrictInput):
    texts: list[Text] = Field(max_length=MAX_TEXTS)
    model: Id | None = Field(None, description="Default: the serving version.")
    matching: Matching | None = Field(None, description="Tag with the dictionary alone.")


class FoundSpan(Span):
    source: SpanSource
    confidence: float | None


class Clause(Schema):
    text: str
    label: str
    fields: list[str]


class StructuredQuery(Schema):
    clauses: list[Clause]
    rest: str = Field(description="What no clause took.")


class Prediction(Schema):
    text: str
    spans: list[FoundSpan]
    query: StructuredQuery | Absent = Field(None, description="Once a field has a type: which span searches where.")


class PredictOut(Schema):
    model: int | None
    predictions: list[Prediction]


@router.get("/models", response=responses(Page[ModelOut]))
def list_models(request: Request, project_id: Path[int], paging: Query[Cursor]) -> Any:
    return paginate(request.access.project.versions.all(), paging)


@router.get("/models/{int:number}", response=responses(ModelDetail))
def get_model(request: Request, project_id: Path[int], number: int) -> Any:
    for summary in version_summaries(request.access.project):
        if summary.version.number == number:
            scores = {subject: with_type_names(score, request.types) for subject, score in summary.scores.items()}
            return vars(summary) | {"scores": scores}
    raise Http404


@router.post("/models/{int:number}/evaluate", response=responses(JobOut, 202), auth=MANAGER)
def evaluate(request: Request, project_id: Path[int], number: int) -> Any:
    """Start a job that scores the model on the current data."""
    project = request.access.project
    return start_job(request, evaluation_job(project, [get_object_or_404(project.versions, number=number)]))


@router.post("/models/{int:number}/activate", response=responses(None, 204), auth=MANAGER)
def activate(request: Request, project_id: Path[int], number: int) -> Any:
    versions.activate(get_object_or_404(request.access.project.versions, number=number))
    return Status(204, None)


@router.put("/models/{int:number}/pin", response=responses(None, 204), auth=MANAGER)
def pin(request: Request, project_id: Path[int], number: int) -> Any:
    """Serve this version, whichever version is active."""
    versions.pin(request.access.project, get_object_or_404(request.access.project.versions, number=number))
    return Status(204, None)


@router.delete("/models/{int:number}/pin", response=responses(None, 204), auth=MANAGER)
def unpin(request: Request, project_id: Path[int], number: int) -> Any:
    if versions.get_version(request.access.project, None).number == number:
        versions.pin(request.access.project, None)
    return Status(204, None)


@router.get("/models/{int:number}/download", auth=MANAGER, **file_route("application/zip"))
def download(request: Request, project_id: Path[int], number: int) -> Any:
    """Download the version as a zip that `weaksup.load` opens."""
    version = get_object_or_404(request.access.project.versions, number=number)
    return FileResponse(version_zip(version), as_attachment=True, filename=f"model-{version}.zip")


@router.post("/predict", response=responses(PredictOut))
def predict(request: Request, project_id: Path[int], given: PredictIn) -> Any:
    project, type_name = request.access.project, request.types.name
    version = None if given.matching == "plain" else versions.get_version(project, given.model)
    results = client.predict(request.types, version, given.texts, matching=given.matching)
    predictions: list[dict[str, Any]] = [
        {
            "text": text,
            "spans": [
                {"start": start, "end": end, "label": type_name(type_id), "source": source, "confidence": confidence}
                for start, end, type_id, source, confidence in spans
            ],
        }
        for text, spans in zip(given.texts, results, strict=True)
    ]
    if field_types := selectors.field_types(request.types):
        for prediction, text, spans in zip(predictions, given.texts, results, strict=True):
            named = request.types.from_stored([span[:3] for span in spans])
            prediction["query"] = structured_query(text, named, field_types)
    # Skip ninja's validation of the response, which would take longer than the prediction.
    body = msgspec.json.encode({"model": version and version.number, "predictions": predictions})
    return HttpResponse(body, content_type="application/json")
