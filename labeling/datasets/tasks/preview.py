"""This module previews an uploaded file before any of it is loaded."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from datetime import timedelta
from itertools import chain
from typing import Any

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from labeling.common.database import batched
from labeling.common.files import local_path
from labeling.corpus import log_copies, selectors
from labeling.corpus.loading import Row, existing_rows_by_key
from labeling.corpus.models import GOLD_SPLITS, LoadKind, Split, Upload, text_fields
from labeling.corpus.parsed_file import ParsedFile, parse_file, readers_for
from labeling.datasets.bad_rows import excerpt, printable
from labeling.datasets.tasks.load import LoadParams, load_job
from labeling.jobs import dispatch
from labeling.jobs.inputs import store_upload
from labeling.jobs.kinds import JobKind, JobSpec, register
from labeling.jobs.models import Job
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from weaksup.errors import WeaksupError
from weaksup.formats.input_file import is_uncompressed
from weaksup.formats.options import Options
from weaksup.formats.report import BadRow, FileReport
from weaksup.messages import Message, message_to_json
from weaksup.spans import Entry, Record

MAX_BAD_ROWS_SHOWN = 50
UPLOAD_LIFETIME = timedelta(days=1)
# A plain file this small is read while the person waits, which is quicker than starting a job.
MAX_INLINE_BYTES = 2 * 10**6


def receive(project: Project, file: UploadedFile, kind: str, *, by: User) -> Upload:
    for old in project.uploads.filter(created_at__lt=timezone.now() - UPLOAD_LIFETIME):
        discard(old)
    stored = store_upload(project, file)
    upload = project.uploads.create(file=stored["upload"], name=stored["name"], kind=kind)
    refresh(upload, Options(), by=by)
    return upload


def refresh(upload: Upload, options: Options, *, by: User) -> None:
    """Preview the upload with these options, at once if it is small and otherwise in a job."""
    LoadParams(kind=upload.kind, **asdict(options))  # raises on invalid options
    if upload.job:
        dispatch.cancel(upload.job)
    upload.options, upload.preview, upload.job = asdict(options), None, None
    is_small = default_storage.size(upload.file) <= MAX_INLINE_BYTES
    is_quick = is_small and is_uncompressed(default_storage.open(upload.file))
    with transaction.atomic():
        if not is_quick:
            spec = JobSpec(upload.project, "preview", Message("Check {name}", name=upload.name), {"upload": upload.pk})
            upload.job = dispatch.start(spec, by=by)
        upload.save()
    if upload.job is None:
        _unchanged(upload).update(preview=_preview(upload, lambda rows: None))


def _unchanged(upload: Upload) -> QuerySet[Upload]:
    """Select the upload, unless the person has chosen other options meanwhile."""
    return Upload.objects.filter(pk=upload.pk, options=upload.options)


def preview_in_job(run: Run) -> None:
    if upload := run.project.uploads.filter(pk=run.params["upload"]).first():
        preview = _preview(upload, lambda rows: run.progress(Message("Reading the file"), rows, 0, Message("rows")))
        _unchanged(upload).update(preview=preview)
    run.finish(Message("Checked the file."), "upload", run.params["upload"])


def _preview(upload: Upload, on_progress: Callable[[int], None]) -> dict[str, Any]:
    preview: dict[str, Any] = {"faults": [], "fault_count": 0, "rows": 0, "labels": []}

    def on_bad_row(bad_row: BadRow) -> None:
        preview["fault_count"] += 1
        if preview["fault_count"] <= MAX_BAD_ROWS_SHOWN:
            member = bad_row.file.removeprefix(upload.name).lstrip("/")
            place, cause = message_to_json(bad_row.place), message_to_json(bad_row.cause)
            preview["faults"].append([member, place, cause, excerpt(bad_row)])
        elif preview["fault_count"] % 10_000 == 0:
            on_progress(0)

    report = FileReport(on_bad_row)
    try:
        with local_path(upload.file) as path:
            items = readers_for(upload.kind).stream(path, Options(**upload.options), name=upload.name, report=report)
            with parse_file(items, on_progress) as contents:
                preview |= _summarise(upload, contents)
    except WeaksupError as error:
        preview["error"] = message_to_json(error.message)
    columns = report.columns and report.columns._asdict() | {"names": list(map(printable, report.columns.names))}
    detected = {"format": report.format, "encoding": report.encoding, "columns": columns}
    return preview | detected | {"notes": list(map(message_to_json, report.notes))}


def _summarise(upload: Upload, contents: ParsedFile) -> dict[str, Any]:
    project = upload.project
    summary: dict[str, Any] = {
        "rows": contents.rows,
        "repeats": contents.rows - contents.texts,
        "labels": list(contents.labels.most_common()),
        "first": [_as_shown(item) for item in contents.first],
    }
    if upload.kind == LoadKind.DICTIONARY:
        return summary | _count_entries(upload, contents)
    if upload.kind == LoadKind.PROPOSALS:  # their source is not chosen yet
        return summary
    is_log = upload.kind == LoadKind.QUERIES
    if is_log and (copy := log_copies.earlier_copy(project, contents)):
        summary["warning"] = message_to_json(log_copies.explanation(copy))
    existing = selectors.queries(project, *([Split.RAW] if is_log else GOLD_SPLITS))
    return summary | {"known": sum(bool(rows) for _, rows in _with_existing(contents, existing))}


def _count_entries(upload: Upload, contents: ParsedFile) -> dict[str, int]:
    """Count as the load will: an entry is a text with one type. `absent` ones are those that a replace removes."""
    types, entries = ProjectTypes(upload.project), selectors.entries(upload.project)
    ids = {label: types.ids.get(types.former_names.get(label, label), label) for label in contents.labels}
    distinct = known = still_loaded = 0
    for file_rows, rows in _with_existing(contents, entries):
        type_ids = {ids[label] for label, *_ in file_rows}
        same = [row for row in rows if row["type_id"] in type_ids]
        distinct, known = distinct + len(type_ids), known + len(same)
        still_loaded += sum(row["load_id"] is not None for row in same)
    if upload.options["type"] and len(ids) == 1:
        entries = entries.filter(type__in=[pk for pk in ids.values() if isinstance(pk, int)])
    absent = entries.exclude(load=None).count() - still_loaded
    return {"repeats": contents.rows - distinct, "known": known, "absent": absent}


def _with_existing(contents: ParsedFile, existing: QuerySet) -> Iterator[tuple[list[list[Any]], list[Row]]]:
    """Yield each text's rows in the file, and the project's rows with exactly that text."""
    is_empty = not existing.exists()
    for batch in batched(contents.grouped()):
        incoming = [] if is_empty else [text_fields(text) for text, _ in batch]
        by_text: dict[str, list[Row]] = {}
        for row in chain.from_iterable(existing_rows_by_key(existing, incoming).values()):
            by_text.setdefault(row["text"], []).append(row)
        yield from ((file_rows, by_text.get(text, [])) for text, file_rows in batch)


def _as_shown(item: Entry | Record) -> dict[str, Any]:
    shown = {"text": item.text, "frequency": item.frequency}
    if isinstance(item, Entry):
        return shown | {"type": item.type, "attribute_pairs": list(item.attributes.items())}
    return shown | {"spans": item.spans}


def accept(upload: Upload, *, by: User, **choices: Any) -> Job:
    """Start loading the upload with the options that it was previewed with."""
    params = LoadParams(kind=upload.kind, **upload.options, **choices)
    with transaction.atomic():
        if not Upload.objects.filter(pk=upload.pk).delete()[0]:
            raise WeaksupError("This file has just been loaded or discarded.")
        file = {"name": upload.name, "upload": upload.file, "upload_id": f"#{upload.pk}"}
        return dispatch.start(load_job(upload.project, file, params), by=by)


def discard(upload: Upload) -> None:
    if upload.job:
        dispatch.cancel(upload.job)
    if Upload.objects.filter(pk=upload.pk).delete()[0]:
        default_storage.delete(upload.file)


register(JobKind("preview", "files", preview_in_job))
