"""Loading a file and undoing a load, with what that means for samples and types."""

import uuid
from pathlib import Path

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.urls import reverse

from labeling.corpus import loading, reading, staging
from labeling.corpus.models import GOLD_KINDS, DictionaryEntry, Kind, Load
from labeling.jobs.dispatch import Order
from labeling.jobs.models import Job
from labeling.jobs.run import Run
from labeling.pipeline.dictionary import reopen
from labeling.pipeline.types import drop_unused_types
from labeling.projects.models import Project
from labeling.review.models import Origin
from labeling.review.samples import retire, retire_stale_queries
from weaksup import formats
from weaksup.errors import WeaksupError
from weaksup.phrases import Phrase
from weaksup.spans import UNSTORABLE, checked_label


def order_load(project: Project, *, kind: str, path: str, format: str | None = None, type: str | None = None) -> Order:
    """For a file on this machine."""
    if UNSTORABLE.search(path):
        raise WeaksupError("The file's name is not valid UTF-8; rename it.")
    return _order(project, kind, Path(path).name, type, path=str(Path(path).absolute()), format=format)


def order_upload(project: Project, *, kind: str, upload: UploadedFile, type: str | None = None) -> Order:
    name = upload.name or "upload"
    formats.check_size(name, upload.size or 0)
    return _order(
        project, kind, name, type, upload=default_storage.save(f"{project.folder}/uploads/{uuid.uuid4().hex}", upload)
    )


def _order(project: Project, kind: str, name: str, type: str | None, **source: str | None) -> Order:
    params = {"kind": kind, "name": name, "type": checked_label(type) if type else None, **source}
    return Order(project, "load", Phrase("Load {name}", name=name), params)


def load_file(run: Run) -> None:
    upload = run.params.get("upload")
    try:
        _load(run, default_storage.path(upload) if upload else run.params["path"])
    except WeaksupError:
        if upload:  # the same bytes would fail the same way
            Job.objects.filter(pk=run.job.pk).update(retryable=False)
            default_storage.delete(upload)
        raise
    if upload:
        default_storage.delete(upload)


def _load(run: Run, path: str) -> None:
    kind, name, format = run.params["kind"], run.params["name"], run.params.get("format")
    with staging.staging(run, kind=kind, file_name=name) as load:
        run.stage(Phrase("Reading the file"))
        if kind == Kind.DICTIONARY:
            entries = formats.read_entries(path, name=name, format=format, type=run.params["type"])
            tally = loading.stage_entries(run, load, entries)
        elif kind == Kind.QUERIES:
            tally = loading.stage_queries(run, load, formats.read_queries(path, name=name, format=format))
        else:
            tally = loading.stage_gold(run, load, formats.read_gold(path, name=name, format=format))
        with run.project.locked():
            if load.rows.objects.filter(load=load).exists():
                staging.publish(load, tally.summary)
                if kind == Kind.DICTIONARY and run.project.versions.exists():
                    reopen(run.project, _keys_added_by(load), keep_decided=True)
                elif kind in GOLD_KINDS:
                    retire_stale_queries(run.project)
            run.finish(
                Phrase("Loaded {name}: {tally}", name=name, tally=tally.summary),
                reverse("overview", args=[run.project.pk]),
            )


def undo_load(load: Load) -> None:
    with transaction.atomic():
        staging.hide(load)
        if load.kind == Kind.DICTIONARY:
            _reopen_after_undo(load)
        else:
            retire_stale_queries(load.project)
    staging.clear_rows(load)
    drop_unused_types(load.project, load.new_type_ids)


def _reopen_after_undo(load: Load) -> None:
    """A person's decision goes only with the entry that it was about, not with another type of the same text."""
    project, keys = load.project, _keys_added_by(load)
    reopen(project, keys, keep_decided=True)
    samples = project.samples.filter(origin=Origin.ENTRY, key__in=keys)
    retire(samples.filter(entry__in=DictionaryEntry.objects.filter(load=load).values("pk")))
    retire(samples.exclude(key__in=reading.entries(project).order_by().values("key")))


def _keys_added_by(load: Load) -> QuerySet:
    """Of the entries that the load brought, rather than gave a new frequency or attribute."""
    earlier = DictionaryEntry.objects.filter(
        project=load.project, key=OuterRef("key"), type=OuterRef("type"), replaced_by=load
    )
    return DictionaryEntry.objects.filter(~Exists(earlier), load=load).values("key")
