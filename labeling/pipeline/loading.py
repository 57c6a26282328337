"""Loading a file and undoing a load, with what that means for samples and types."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from labeling.corpus import loading, reading, staging
from labeling.corpus.contents import Contents, contents_of, readers_for
from labeling.corpus.models import GOLD_KINDS, DictionaryEntry, Kind, Load
from labeling.database import batched
from labeling.jobs.dispatch import Order
from labeling.jobs.run import Run
from labeling.pipeline.dictionary import reopen
from labeling.pipeline.inputs import Input, opened
from labeling.pipeline.left_out import LeftOut
from labeling.pipeline.types import drop_unused_types
from labeling.projects.models import Project
from labeling.review.models import Origin
from labeling.review.samples import retire, retire_stale_queries
from weaksup.errors import WeaksupError
from weaksup.formats.options import Options
from weaksup.formats.reading import choose
from weaksup.formats.report import Report, refuse
from weaksup.phrases import Phrase
from weaksup.spans import checked_label, is_storable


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


def order_load(project: Project, file: Input, plan: Plan) -> Order:
    return Order(project, "load", Phrase("Load {name}", name=file["name"]), {"plan": asdict(plan), **file})


def load_file(run: Run) -> None:
    with opened(run, run.params) as [path]:
        _load(run, path, Plan.of(run.params))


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
