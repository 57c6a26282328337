"""Loading, listing and exporting a project's queries and dictionary."""

import json
from datetime import datetime
from typing import Any, Literal

from django.db.models import Q
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from ninja import File, Form, Path, Query, Router, Schema, Status, UploadedFile
from pydantic import Field

from labeling.api.schemas import (
    Absent,
    Cursor,
    JobOut,
    Name,
    Page,
    Span,
    answers,
    file_answer,
    page_of,
    pairs,
    shown_spans,
    started,
)
from labeling.api.tokens import MANAGER
from labeling.corpus import reading
from labeling.corpus.models import Kind, Load, Split
from labeling.corpus.models import Query as StoredQuery
from labeling.paging import Merge
from labeling.pipeline import exporting, loading
from labeling.pipeline.inputs import uploaded
from labeling.projects.access import Request
from weaksup.errors import WeaksupError, quoted
from weaksup.formats.options import Empty, Offsets, Options
from weaksup.formats.reading import FORMATS
from weaksup.formats.report import Report

router = Router(tags=["Data"])


class LoadIn(Schema):
    """As the options of `weaksup load`."""

    kind: Kind
    format: Name | Absent = Field(None, description=", ".join(FORMATS))
    type: Name | Absent = None
    replace: bool = False
    skip_bad: bool = False
    rename: list[Name] = Field([], description="Each as OLD=NEW.")
    column: list[Name] = Field([], description="Each as ROLE=NAME.")
    header: bool | Absent = None
    sheet: Name | Absent = None
    encoding: Name | Absent = None
    tags: str = Field("", max_length=50_000, description="Separated by commas.")
    offsets: Offsets | Absent = None
    empty: Empty | Absent = None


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


@router.post("/loads", response=answers(JobOut, 202), auth=MANAGER)
def load(request: Request, project_id: Path[int], given: Form[LoadIn], file: File[UploadedFile]) -> Any:
    """The job's summary says what came of it."""
    if strange := request.POST.keys() - LoadIn.model_fields.keys():
        raise WeaksupError("There is no option {name}.", name=quoted(min(strange)))
    tags = [name.strip() for name in given.tags.split(",") if name.strip()]
    options = Options(
        columns=pairs(given.column),
        tags=tags,
        **given.dict(exclude={"kind", "replace", "skip_bad", "rename", "column", "tags"}),
    )
    plan = loading.Plan(given.kind, options, pairs(given.rename), given.skip_bad, given.replace)
    return started(request, loading.order_load(request.seat.project, uploaded(request.seat.project, file), plan))


@router.get("/loads", response=answers(Page[LoadOut]), auth=MANAGER)
def list_loads(request: Request, project_id: Path[int], at: Query[Cursor]) -> Any:
    return page_of(request.seat.project.loads.exclude(state=Load.State.STAGING), at)


@router.post("/loads/{int:load_id}/undo", response=answers(None, 204), auth=MANAGER)
def undo_load(request: Request, project_id: Path[int], load_id: int) -> Any:
    loading.undo_load(get_object_or_404(request.seat.project.loads, pk=load_id))
    return Status(204, None)


@router.get("/queries", response=answers(Page[QueryOut]))
def list_queries(request: Request, project_id: Path[int], at: Query[Cursor], split: Split | None = None) -> Any:
    def shown(row: StoredQuery) -> dict[str, Any]:
        return vars(row) | {"spans": shown_spans(request.types.spans(row.spans))}

    splits = Merge([Q(split=name) for name in ([split] if split else Split.values)])
    return page_of(StoredQuery.objects.visible(request.seat.project), at, shown, splits)


@router.get("/entries", response=answers(Page[EntryOut]))
def list_entries(request: Request, project_id: Path[int], at: Query[Cursor]) -> Any:
    rows = reading.entries(request.seat.project)
    return page_of(rows, at, lambda row: vars(row) | {"type": request.types.name(row.type_id)})


@router.get("/export", response=answers(None), auth=MANAGER, openapi_extra=file_answer("application/octet-stream"))
def export(
    request: Request, project_id: Path[int], kind: Kind | Literal["samples", "candidates"], format: Name = "jsonl"
) -> Any:
    """The header `Weaksup-Notes` has a JSON list of what the format could not hold."""
    report, name = Report(), kind + exporting.writer_for(kind, format).suffix
    file = exporting.export_file(request.seat.project, kind, format, report)
    headers = {"Weaksup-Notes": json.dumps(report.notes)}
    return FileResponse(
        file, as_attachment=True, filename=name, content_type="application/octet-stream", headers=headers
    )
