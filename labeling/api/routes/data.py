"""These routes load, list and export a project's queries, dictionary and label sources."""

import json
from datetime import datetime
from typing import Any, Literal

from django.db.models import Q
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from ninja import File, Form, Path, Query, Router, Schema, Status, UploadedFile

from labeling.api.routes.jobs import JobOut, start_job
from labeling.api.schemas import (
    Cursor,
    Name,
    Page,
    Span,
    StrictInput,
    file_route,
    form_schema,
    paginate,
    params_from,
    responses,
)
from labeling.api.tokens import MANAGER
from labeling.corpus import selectors
from labeling.corpus.models import Load, LoadKind, Split
from labeling.corpus.models import Query as StoredQuery
from labeling.datasets import exporting, loads
from labeling.datasets.sources import remove_source, switch_source
from labeling.datasets.tasks.load import LoadParams, load_job
from labeling.jobs.inputs import store_upload
from labeling.projects.access import Request
from labeling.proposals.source_scores import summaries
from weaksup.errors import WeaksupError, quoted
from weaksup.formats.report import FileReport
from weaksup.metrics import Scores

router = Router(tags=["Data"])
BINARY = "application/octet-stream"
LoadIn: Any = form_schema(LoadParams)


class LoadOut(Schema):
    id: int
    kind: str
    file_name: str
    state: str
    summary: str
    job_id: int | None
    created_at: datetime


class QueryOut(Schema):
    id: int
    text: str
    spans: list[Span]
    split: Split
    frequency: int


class EntryOut(Schema):
    id: int
    text: str
    type: str
    frequency: int
    attributes: dict[str, Any]


class SourceIn(StrictInput):
    is_enabled: bool


class SourceOut(Schema):
    id: int
    name: str
    is_enabled: bool
    coverage: float | None
    conflicts: float | None
    scores: Scores | None


@router.post("/loads", response=responses(JobOut, 202), auth=MANAGER)
def load(request: Request, project_id: Path[int], given: Form[LoadIn], file: File[UploadedFile]) -> Any:
    """Start a job that loads the file. The job's summary gives the result."""
    if unknown := request.POST.keys() - LoadIn.model_fields.keys():
        raise WeaksupError("There is no option {name}.", name=quoted(min(unknown)))
    project, params = request.access.project, params_from(LoadParams, given, request.user)
    return start_job(request, load_job(project, store_upload(project, file), params))


@router.get("/loads", response=responses(Page[LoadOut]), auth=MANAGER)
def list_loads(request: Request, project_id: Path[int], paging: Query[Cursor]) -> Any:
    return paginate(request.access.project.loads.exclude(state=Load.State.STAGING), paging)


@router.post("/loads/{int:load_id}/undo", response=responses(None, 204), auth=MANAGER)
def undo_load(request: Request, project_id: Path[int], load_id: int) -> Any:
    loads.undo_load(get_object_or_404(request.access.project.loads, pk=load_id))
    return Status(204, None)


@router.get("/queries", response=responses(Page[QueryOut]))
def list_queries(request: Request, project_id: Path[int], paging: Query[Cursor], split: Split | None = None) -> Any:
    def serialize(row: StoredQuery) -> dict[str, Any]:
        return vars(row) | {"spans": request.types.as_objects(row.spans)}

    parts = [Q(split=name) for name in ([split] if split else Split.values)]
    return paginate(StoredQuery.objects.visible(request.access.project), paging, serialize, parts)


@router.get("/entries", response=responses(Page[EntryOut]))
def list_entries(request: Request, project_id: Path[int], paging: Query[Cursor]) -> Any:
    rows = selectors.entries(request.access.project)
    return paginate(rows, paging, lambda row: vars(row) | {"type": request.types.name(row.type_id)})


@router.get("/sources", response=responses(list[SourceOut]), auth=MANAGER)
def list_sources(request: Request, project_id: Path[int]) -> Any:
    """List the label sources, with the figures of the Sources page."""
    return [vars(row.source) | vars(row) for row in summaries(request.types)]


@router.patch("/sources/{int:source_id}", response=responses(None, 204), auth=MANAGER)
def change_source(request: Request, project_id: Path[int], source_id: int, given: SourceIn) -> Any:
    switch_source(get_object_or_404(request.access.project.sources, pk=source_id), is_enabled=given.is_enabled)
    return Status(204, None)


@router.delete("/sources/{int:source_id}", response=responses(None, 204), auth=MANAGER)
def delete_source(request: Request, project_id: Path[int], source_id: int) -> Any:
    remove_source(get_object_or_404(request.access.project.sources, pk=source_id))
    return Status(204, None)


@router.get("/export", auth=MANAGER, **file_route(BINARY))
def export(
    request: Request, project_id: Path[int], kind: LoadKind | Literal["samples", "candidates"], format: Name = "jsonl"
) -> Any:
    """Export data as a file. The `Weaksup-Notes` header has a JSON list of what the format could not hold."""
    report, name = FileReport(), kind + exporting.writer_for(kind, format).suffix
    file = exporting.export_file(request.access.project, kind, format, report)
    headers = {"Weaksup-Notes": json.dumps(report.notes)}
    return FileResponse(file, as_attachment=True, filename=name, content_type=BINARY, headers=headers)
