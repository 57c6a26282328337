"""Loading a file and undoing a load, with what that means for samples and types."""

import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from labeling.corpus import loading, reading, staging
from labeling.corpus.contents import Contents, contents_of, readers_for
from labeling.corpus.models import GOLD_KINDS, DictionaryEntry, Kind, Load
from labeling.database import batched
from labeling.jobs.dispatch import Order
from labeling.jobs.models import Job
from labeling.jobs.run import Run
from labeling.pipeline.dictionary import reopen
from labeling.pipeline.left_out import LeftOut
from labeling.pipeline.types import drop_unused_types
from labeling.projects.models import Project
from labeling.review.models import Origin
from labeling.review.samples import retire, retire_stale_queries
from weaksup.errors import WeaksupError
from weaksup.formats.options import Options
from weaksup.formats.reading import choose
from weaksup.formats.report import Report, refuse
from weaksup.formats.source import check_size
from weaksup.phrases import Phrase
from weaksup.spans import UNSTORABLE, checked_label, is_storable


@dataclass(frozen=True)
class Plan:
    """How to load a file. `rename` is from the file's type names to the project's."""

    kind: str
    options: Options = field(default_factory=Options)
    rename: Mapping[str, str] = field(default_factory=dict)
    skip_bad: bool = False
    replace: bool = False

    def __post_init__(self) -> None:
        if self.options.format:
            choose(readers_for(self.kind).by_format, self.options.format)
        if not is_storable(asdict(self)):
            raise WeaksupError("An option holds U+0000 or half a character.")
        for name in filter(None, [self.options.type, *self.rename.values()]):
            checked_label(name)
        if self.replace and self.kind != Kind.DICTIONARY:
            raise WeaksupError("Only a dictionary can be replaced.")
        if self.replace and self.skip_bad:
            raise WeaksupError(
                "A dictionary is replaced only by a whole file, or the bad rows' entries would be removed."
            )

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> "Plan":
        return cls(**params["plan"] | {"options": Options(**params["plan"]["options"])})


def order_load(project: Project, path: str, plan: Plan) -> Order:
    """For a file on this machine."""
    if UNSTORABLE.search(path):
        raise WeaksupError("The file's name is not valid UTF-8; rename it.")
    return _order(project, Path(path).name, plan, path=str(Path(path).absolute()))


def store_upload(project: Project, upload: UploadedFile) -> str:
    """Under a name of our own."""
    check_size(upload.name or "", upload.size or 0)
    return default_storage.save(f"{project.folder}/uploads/{uuid.uuid4().hex}", upload)


def order_upload(project: Project, stored: str, name: str, plan: Plan) -> Order:
    return _order(project, name, plan, upload=stored)


def _order(project: Project, name: str, plan: Plan, **source: str) -> Order:
    return Order(project, "load", Phrase("Load {name}", name=name), {"name": name, "plan": asdict(plan), **source})


def load_file(run: Run) -> None:
    upload = run.params.get("upload")
    try:
        _load(run, default_storage.path(upload) if upload else run.params["path"], Plan.of(run.params))
    except WeaksupError:
        if upload:  # the same bytes would fail the same way
            Job.objects.filter(pk=run.job.pk).update(retryable=False)
            default_storage.delete(upload)
        raise
    if upload:
        default_storage.delete(upload)


def _load(run: Run, path: str, plan: Plan) -> None:
    name = run.params["name"]

    def show(rows: int) -> None:
        run.progress(Phrase("Reading the file"), rows, 0, Phrase("rows"))

    show(0)
    with LeftOut() as left_out:
        report = Report(left_out.add if plan.skip_bad else refuse)
        items = readers_for(plan.kind).stream(path, plan.options, name=name, report=report)
        with contents_of(items, show) as contents, staging.staging(run, kind=plan.kind, file_name=name) as load:
            tally = _stage(run, load, contents, plan)
            tally.notes += report.notes
            if left_out.count:
                left_out.keep(run.job)
                run.confirm(params=run.params)
                tally.notes.append(Phrase("Bad rows that were left out: {count:,}.", count=left_out.count))
            _publish(run, load, tally.summary)


def _stage(run: Run, load: Load, contents: Contents, plan: Plan) -> loading.Tally:
    if plan.kind == Kind.DICTIONARY:
        return loading.stage_entries(
            run,
            load,
            contents,
            rename=plan.rename,
            replace=plan.replace,
            of_one_type=bool(plan.options.type) and len(contents.labels) == 1,
        )
    if plan.kind == Kind.QUERIES:
        return loading.stage_queries(run, load, contents)
    return loading.stage_gold(run, load, contents, rename=plan.rename)


def _publish(run: Run, load: Load, summary: Phrase) -> None:
    project, rows = run.project, load.rows.objects
    # Found before the lock is taken, which reviewers would wait for. No entry changes while a load is staged.
    reopened = _known_keys_changed_by(load) if load.kind == Kind.DICTIONARY and project.versions.exists() else []
    with project.locked():
        if rows.filter(load=load).exists() or rows.filter(replaced_by=load).exists():
            staging.publish(load, summary)
            for keys in batched(reopened):
                reopen(project, keys, keep_decided=True)
            if load.kind in GOLD_KINDS:
                retire_stale_queries(project)
        run.finish(Phrase("Loaded {name}: {tally}", name=load.file_name, tally=summary), "overview")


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
    project, keys = load.project, _keys_changed_by(load)
    reopen(project, keys, keep_decided=True)
    samples = project.samples.filter(origin=Origin.ENTRY, key__in=keys)
    retire(samples.filter(entry__in=DictionaryEntry.objects.filter(load=load).values("pk")))
    retire(samples.exclude(key__in=reading.entries(project).order_by().values("key")))


def _known_keys_changed_by(load: Load) -> list[int]:
    """A text that is new to the dictionary has no sample yet, and no model has read it."""
    others = DictionaryEntry.objects.filter(project=load.project, key=OuterRef("key")).exclude(load=load)
    return list(_keys_changed_by(load).filter(Exists(others)).values_list("key", flat=True))


def _keys_changed_by(load: Load) -> QuerySet:
    """Of the entries that the load brought or removed, rather than gave a new frequency or attribute."""
    same = DictionaryEntry.objects.filter(project=load.project, key=OuterRef("key"), type=OuterRef("type"))
    brought = Q(~Exists(same.filter(replaced_by=load)), load=load)
    removed = Q(~Exists(same.filter(load=load)), replaced_by=load)
    return DictionaryEntry.objects.filter(brought | removed).values("key")
