"""This job loads a file and updates the samples that it affects."""

from collections.abc import Mapping
from dataclasses import MISSING, asdict, dataclass, replace

from django.db.models import Exists, OuterRef

from labeling.common.database import batched
from labeling.corpus import loading, sources, staging
from labeling.corpus.models import GOLD_KINDS, DictionaryEntry, Load, LoadKind
from labeling.corpus.parsed_file import ParsedFile, parse_file, readers_for
from labeling.datasets.bad_rows import BadRowsWriter
from labeling.datasets.entries import reopen
from labeling.datasets.loads import keys_changed_by
from labeling.jobs.inputs import JobInput, open_inputs
from labeling.jobs.kinds import JobKind, JobSpec, register
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.proposals.tasks.rank import rank_queries
from labeling.review import relabelling
from labeling.review.samples import retire_stale_queries
from weaksup.errors import WeaksupError
from weaksup.formats.options import Options
from weaksup.formats.readers import FORMATS, for_format
from weaksup.formats.report import FileReport, raise_bad_row
from weaksup.messages import Message, join_sentences
from weaksup.params import param
from weaksup.spans import checked_label


@dataclass(frozen=True, kw_only=True)
class LoadParams(Options):
    """Load labelled queries, raw queries, a dictionary or another tool's proposals, and create their types."""

    kind: str = param(
        MISSING,
        "What the file holds",
        "Gold is split for you.",
        choices=LoadKind.values,
        is_literal=True,
        metavar="KIND",
    )
    format: str | None = param(
        None, "The file's format", "Default: it is recognised.", choices=FORMATS.keys(), metavar="F"
    )
    rename: Mapping[str, str] = param({}, "Load a type as another", metavar="OLD=NEW")
    skip_bad: bool = param(False, "Load the good rows, and report the others")
    replace: bool = param(False, "Also remove the loaded entries that this dictionary file lacks")
    source: str | None = param(
        None, "The label source that proposals come from", "Default: the file's name.", metavar="NAME"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.format:
            for_format(readers_for(self.kind).by_format, self.format)
        for name in filter(None, [self.type, *self.rename.values()]):
            checked_label(name)
        if self.source and self.kind != LoadKind.PROPOSALS:
            raise WeaksupError("Only proposals have a source.")
        if self.replace and self.kind != LoadKind.DICTIONARY:
            raise WeaksupError("Only a dictionary can be replaced.")
        if self.replace and self.skip_bad:
            raise WeaksupError(
                "A dictionary is replaced only by a whole file, or the bad rows' entries would be removed."
            )


def load_job(project: Project, file: JobInput, params: LoadParams) -> JobSpec:
    if params.kind == LoadKind.PROPOSALS:
        params = replace(params, source=sources.checked_name(params.source or sources.name_for_file(file["name"])))
    return JobSpec(project, "load", Message("Load {name}", name=file["name"]), {"plan": asdict(params), **file})


def load_file(run: Run) -> None:
    with open_inputs(run, run.params) as [path]:
        _load(run, path, LoadParams(**run.params["plan"]))


def _load(run: Run, path: str, params: LoadParams) -> None:
    name = run.params["name"]

    def on_progress(rows: int) -> None:
        run.progress(Message("Reading the file"), rows, 0, Message("rows"))

    on_progress(0)
    with BadRowsWriter() as bad_rows:
        report = FileReport(bad_rows.add if params.skip_bad else raise_bad_row)
        items = readers_for(params.kind).stream(path, params, name=name, report=report)
        with parse_file(items, on_progress) as contents, staging.staging(run, kind=params.kind, file_name=name) as load:
            summary = _stage(run, load, contents, params)
            summary.notes += report.notes
            if bad_rows.count:
                bad_rows.keep(run.job)
                run.update_or_stop(params=run.params)
                summary.notes.append(Message("Bad rows that were left out: {count:,}.", count=bad_rows.count))
            _publish(run, load, summary.message)
    if load.source:
        rank_queries(run.project)


def _stage(run: Run, load: Load, contents: ParsedFile, params: LoadParams) -> loading.LoadSummary:
    if params.kind == LoadKind.DICTIONARY:
        return loading.stage_entries(
            run,
            load,
            contents,
            rename=params.rename,
            replace=params.replace,
            of_one_type=bool(params.type) and len(contents.labels) == 1,
        )
    if params.kind == LoadKind.QUERIES:
        return loading.stage_queries(run, load, contents)
    if params.kind == LoadKind.PROPOSALS:
        load.source = sources.named(run.project, str(params.source))
        return loading.stage_proposals(run, load, contents, rename=params.rename)
    return loading.stage_gold(run, load, contents, rename=params.rename)


def _publish(run: Run, load: Load, summary: Message) -> None:
    project, rows = run.project, load.rows.objects
    # Find these before taking the lock, which blocks reviewers. No entry changes while a load is staged.
    reopened = _known_keys_changed_by(load) if load.kind == LoadKind.DICTIONARY and project.versions.exists() else []
    matches = {}
    if load.kind == LoadKind.DICTIONARY:
        matches = relabelling.find_matches(project, DictionaryEntry.objects.filter(load=load))
    with project.locked():
        if rows.filter(load=load).exists() or rows.filter(replaced_by=load).exists():
            staging.publish(load, summary)
            for keys in batched(reopened):
                reopen(project, keys, keep_decided=True)
            if load.kind == LoadKind.DICTIONARY:
                if count := relabelling.offer(project, matches):
                    note = Message("Gold queries that hold a new type and wait for review: {count:,}.", count=count)
                    summary = join_sentences([summary, note])
                relabelling.withdraw_offers(project)
            if load.kind in GOLD_KINDS:
                retire_stale_queries(project)
        page = "sources" if load.source else "overview"
        run.finish(Message("Loaded {name}: {tally}", name=load.file_name, tally=summary), page)


def _known_keys_changed_by(load: Load) -> list[int]:
    """Return the changed keys that the dictionary already had. A new text has no sample or correction to reset."""
    others = DictionaryEntry.objects.filter(project=load.project, key=OuterRef("key")).exclude(load=load)
    return list(keys_changed_by(load).filter(Exists(others)).values_list("key", flat=True))


register(JobKind("load", "files", load_file))
