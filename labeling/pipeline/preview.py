"""Looking through an uploaded file before anything of it is stored."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from labeling.corpus import reading
from labeling.corpus.contents import Contents, contents_of, readers_for
from labeling.corpus.loading import known_rows
from labeling.corpus.models import Kind, Upload, splits_of, text_fields
from labeling.database import batched
from labeling.files import on_disk
from labeling.jobs import dispatch
from labeling.jobs.models import Job
from labeling.jobs.run import Run
from labeling.pipeline.inputs import uploaded
from labeling.pipeline.left_out import excerpt, printable
from labeling.pipeline.loading import Plan, order_load
from labeling.projects.models import Project
from weaksup.errors import WeaksupError
from weaksup.formats.options import Options
from weaksup.formats.report import Fault, Report
from weaksup.formats.source import is_plain
from weaksup.phrases import Phrase, packed
from weaksup.spans import Entry

FAULTS_SHOWN = 50
KEPT_FOR = timedelta(days=1)
# A plain file this small is read while the person waits, which is quicker than starting a job.
BYTES_READ_AT_ONCE = 2 * 10**6


def receive(project: Project, file: UploadedFile, kind: str, *, by: User) -> Upload:
    for old in project.uploads.filter(created_at__lt=timezone.now() - KEPT_FOR):
        discard(old)
    stored = uploaded(project, file)
    upload = project.uploads.create(file=stored["upload"], name=stored["name"], kind=kind)
    look(upload, Options(), by=by)
    return upload


def look(upload: Upload, options: Options, *, by: User) -> None:
    """Read it with these options, here or in a job."""
    Plan(upload.kind, options)  # refuses faulty options
    if upload.job:
        dispatch.cancel(upload.job)
    upload.options, upload.survey, upload.job = asdict(options), None, None
    is_quick = default_storage.size(upload.file) <= BYTES_READ_AT_ONCE and is_plain(default_storage.open(upload.file))
    with transaction.atomic():
        if not is_quick:
            order = dispatch.Order(
                upload.project, "preview", Phrase("Check {name}", name=upload.name), {"upload": upload.pk}
            )
            upload.job = dispatch.start(order, by=by)
        upload.save()
    if upload.job is None:
        _unchanged(upload).update(survey=_survey(upload, lambda rows: None))


def _unchanged(upload: Upload) -> QuerySet[Upload]:
    """Unless the person has chosen other options meanwhile."""
    return Upload.objects.filter(pk=upload.pk, options=upload.options)


def look_in_job(run: Run) -> None:
    if upload := run.project.uploads.filter(pk=run.params["upload"]).first():
        survey = _survey(upload, lambda rows: run.progress(Phrase("Reading the file"), rows, 0, Phrase("rows")))
        _unchanged(upload).update(survey=survey)
    run.finish(Phrase("Checked the file."), "upload", run.params["upload"])


def _survey(upload: Upload, on_progress: Callable[[int], None]) -> dict[str, Any]:
    survey: dict[str, Any] = {"faults": [], "fault_count": 0, "rows": 0, "labels": []}

    def on_fault(fault: Fault) -> None:
        survey["fault_count"] += 1
        if survey["fault_count"] <= FAULTS_SHOWN:
            member = fault.file.removeprefix(upload.name).lstrip("/")
            survey["faults"].append([member, packed(fault.place), packed(fault.cause), excerpt(fault)])
        elif survey["fault_count"] % 10_000 == 0:
            on_progress(0)

    report = Report(on_fault)
    try:
        with on_disk(upload.file) as path:
            items = readers_for(upload.kind).stream(path, Options(**upload.options), name=upload.name, report=report)
            with contents_of(items, on_progress) as contents:
                survey |= _figures(upload, contents)
    except WeaksupError as error:
        survey["error"] = packed(error.phrase)
    columns = report.columns and report.columns._asdict() | {"names": list(map(printable, report.columns.names))}
    found = {"format": report.format, "encoding": report.encoding, "columns": columns}
    return survey | found | {"notes": list(map(packed, report.notes))}


def _figures(upload: Upload, contents: Contents) -> dict[str, Any]:
    project, known = upload.project, 0
    existing = (
        reading.entries(project)
        if upload.kind == Kind.DICTIONARY
        else reading.queries(project, *splits_of(upload.kind))
    )
    for batch in batched(text for text, _ in contents.grouped()) if existing.exists() else ():
        known += len(known_rows(existing, list(map(text_fields, batch))).keys() & set(batch))
    return {
        "rows": contents.rows,
        "repeats": contents.rows - contents.texts,
        "known": known,
        "labels": list(contents.labels.most_common()),
        "first": [
            {"text": item.text, "frequency": item.frequency}
            | (
                {"type": item.type, "attribute_pairs": list(item.attributes.items())}
                if isinstance(item, Entry)
                else {"spans": item.spans}
            )
            for item in contents.first
        ],
    }


def accept(upload: Upload, *, by: User, **choices: Any) -> Job:
    """Load it as it was previewed."""
    plan = Plan(upload.kind, Options(**upload.options), **choices)
    with transaction.atomic():
        if not Upload.objects.filter(pk=upload.pk).delete()[0]:
            raise WeaksupError("This file has just been loaded or discarded.")
        return dispatch.start(order_load(upload.project, {"name": upload.name, "upload": upload.file}, plan), by=by)


def discard(upload: Upload) -> None:
    if upload.job:
        dispatch.cancel(upload.job)
    if Upload.objects.filter(pk=upload.pk).delete()[0]:
        default_storage.delete(upload.file)
