"""The correction job: the active model reads the dictionary, and what it gets wrong becomes samples."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache
from itertools import islice, zip_longest
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from django.db.models import QuerySet

from labeling.common.database import BATCH_ROWS, insert_rows, refresh_statistics, sql_list
from labeling.corpus import counts, selectors
from labeling.corpus.counts import mean_entry_length
from labeling.corpus.models import DictionaryEntry
from labeling.corpus.selectors import EntryRow
from labeling.jobs import chunks
from labeling.jobs.kinds import JobSpec, UserJobKind, register
from labeling.jobs.models import Chunk
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.proposals.active_model import awaited_training, version_for
from labeling.registry import versions
from labeling.registry.loaded_model import LoadedModel, with_type_ids
from labeling.registry.models import ModelVersion
from labeling.review import queue, samples
from labeling.review.models import NO_TYPE, Origin, Sample, SampleState
from weaksup.correction import STRATEGIES, Correction, Strategy, correct
from weaksup.errors import WeaksupError
from weaksup.messages import Message
from weaksup.params import Params, param

if TYPE_CHECKING:
    from weaksup.engine import Engine

ENTRIES_PER_CHUNK = 2_000
LONGEST_STRETCH = 128_000
# An entry is short, so its two markers weigh more than a query's do.
MARKER_CHARACTERS = 2
# At a ratio of 1 the model is torn, but an entry has no context and so teaches less than a query does.
ENTRY_DOUBT = 0.4

Groups = dict[int, list[EntryRow]]


class _Fetched(NamedTuple):
    engine: "Engine"
    revision: int
    groups: Groups


@dataclass(frozen=True)
class Estimate:
    entries: int
    seconds: float


@dataclass(frozen=True)
class CorrectParams(Params):
    """Correct the active model's predictions for the dictionary, making samples to review."""

    strategy: Strategy = param("closest", Message("Strategy"))
    limit: int | None = param(None, Message("Most entries to read"), "Default: all.", minimum=1, maximum=10**12)


def correction_job(project: Project, params: CorrectParams) -> JobSpec:
    training = awaited_training(project)
    if not training:
        _check_version(versions.active_version(project))
    if not selectors.entries(project).exists():
        raise WeaksupError("The dictionary is empty. Load one first.")
    title = Message("Correct the dictionary ({strategy})", strategy=params.strategy)
    return JobSpec(project, "correct", title, asdict(params), after=training)


def _check_version(version: ModelVersion) -> None:
    if reason := version.design.spec.why_no_paths:
        raise WeaksupError("{version} cannot correct the dictionary: {reason}.", version=version, reason=reason)


def estimate(version: ModelVersion, params: CorrectParams) -> Estimate:
    due = counts.entries_not_held_out(version.project, not_corrected_with=[_mark(version, params.strategy)])
    count, length = min(due, params.limit or due), mean_entry_length(version.project)
    return Estimate(count, count * (length + MARKER_CHARACTERS) * version.seconds_per_character)


def unread_count(version: ModelVersion) -> int:
    """How many entries the version has read under no strategy at all, if it can read any."""
    if version.design.spec.why_no_paths:
        return 0
    marks = [_mark(version, strategy) for strategy in STRATEGIES]
    return counts.entries_not_held_out(version.project, not_corrected_with=marks)


def _mark(version: ModelVersion, strategy: str) -> str:
    return f"{version.number} {strategy}"


def _due(version: ModelVersion, strategy: str) -> QuerySet[DictionaryEntry]:
    """The entries that this version has not read in this way. The unseen slice never makes samples."""
    eligible = selectors.entries_not_held_out(version.project)
    return eligible.exclude(corrected_with=_mark(version, strategy)).order_by()


def _keys_in_order(due: QuerySet[DictionaryEntry], limit: int | None) -> Iterator[int]:
    """The types take turns, each with its most frequent entry first. The hash breaks ties, not the file's order."""
    by_type = [
        due.filter(type=type_id).order_by("-frequency", "key").values_list("key", "pk")[:limit]
        for type_id in sorted(due.values_list("type", flat=True).distinct())
    ]
    ordered = islice(dict(pair for turn in zip_longest(*by_type) for pair in turn if pair).items(), limit)
    # Ever longer stretches of that order go in the table's own, so that a chunk rewrites few of its pages.
    size = ENTRIES_PER_CHUNK
    while stretch := sorted(islice(ordered, size), key=itemgetter(1)):
        yield from map(itemgetter(0), stretch)
        size = min(2 * size, LONGEST_STRETCH)


def correct_dictionary(run: Run) -> None:
    run.stage(Message("Choosing entries"))
    version = version_for(run)
    _check_version(version)
    chunks.split(
        run, _keys_in_order(_due(version, run.params["strategy"]), run.params["limit"]), size=ENTRIES_PER_CHUNK
    )
    work_on_chunks(run, leading=True)
    read, made = chunks.totals(run)
    if made > BATCH_ROWS:
        refresh_statistics(Sample)
    summary = Message("{version} has already read every entry.", version=version)
    if read:
        summary = Message(
            "{version} read {read:,} entries and made {made:,} samples.", version=version, read=read, made=made
        )
    run.finish(summary, "review")


def work_on_chunks(run: Run, *, leading: bool = False) -> None:
    project, version, strategy = run.project, version_for(run), run.params["strategy"]
    engine = cache(LoadedModel(version).engine_on_ids)  # a worker that comes too late loads nothing

    def fetch(chunk: Chunk) -> _Fetched:
        return _Fetched(engine(), project.current_dictionary_revision(), _groups(project, chunk))

    def compute(given: _Fetched) -> dict[int, dict[str, Any]]:
        """A sample's row for each text that needs one."""
        groups = {group[0].text: group for group in given.groups.values()}
        entries = {text: {str(entry.type_id) for entry in group} for text, group in groups.items()}
        rows = (_sample_row(found, groups[found.text]) for found in correct(given.engine, entries, strategy=strategy))
        return {row["key"]: row for row in rows}

    def store(chunk: Chunk, given: _Fetched, rows: dict[int, dict[str, Any]]) -> int:
        groups = given.groups
        if (
            project.current_dictionary_revision() != given.revision
        ):  # what was edited meanwhile is left for the next run
            groups = {key: now for key, now in _groups(project, chunk).items() if now == groups.get(key)}
        return _store(version, strategy, groups, rows)

    chunks.work(
        run, fetch, compute, store, stage=Message("Correcting entries"), unit=Message("entries"), leading=leading
    )


def _groups(project: Project, chunk: Chunk) -> Groups:
    rows = selectors.entries(project).filter(key__in=sql_list(chunk.ids)).order_by().values_list(*EntryRow._fields)
    found = selectors.by_text(map(EntryRow._make, rows))
    return {key: found[key] for key in chunk.ids if key in found}


def _store(version: ModelVersion, strategy: str, groups: Groups, made: dict[int, dict[str, Any]]) -> int:
    """Supersede the texts' earlier samples with the new ones, where the rules of the loop allow it."""
    project = version.project
    earlier = samples.lock_current_samples(project, Origin.ENTRY, groups)
    read, superseded, rows = [], [], []
    for key, group in groups.items():
        row, old = made.get(key), earlier.get(key)
        if old and old.is_undecided and old.is_held:
            continue
        read += [entry.pk for entry in group]
        if old and not _gives_way(old, version, strategy, model_agrees=row is None):
            continue
        if old:
            superseded.append(old)
        if row:
            rows.append(row)
    samples.supersede(superseded)
    insert_rows(Sample, rows, project_id=project.pk, version_id=version.pk, strategy=strategy)
    DictionaryEntry.objects.filter(pk__in=sql_list(read)).update(corrected_with=_mark(version, strategy))
    return len(rows)


def _gives_way(old: Sample, version: ModelVersion, strategy: str, *, model_agrees: bool) -> bool:
    if not old.is_undecided or (old.version_id, old.strategy) == (version.pk, strategy):
        return False
    # A fine-tuned model agrees with the approvals that it learned from. The next fine-tune starts from
    # the seed model again, so dropping them would unlearn them.
    return not (model_agrees and old.state == SampleState.APPROVED)


def _sample_row(correction: Correction, group: list[EntryRow]) -> dict[str, Any]:
    chosen, proposal = correction.chosen, with_type_ids(correction.chosen.spans)
    entry = next(entry for entry in group if entry.type_id == int(chosen.type))
    return {
        "entry_id": entry.pk,
        "text": correction.text,
        "folded": entry.folded,
        "key": entry.key,
        "predicted_type": int(correction.replaced_label or NO_TYPE),
        "target_type": entry.type_id,
        "prediction": with_type_ids(correction.prediction),
        "proposal": proposal,
        "spans": proposal,
        "frequency": entry.frequency,
        "rank": queue.rank(doubt=ENTRY_DOUBT * math.exp(chosen.log_ratio or 0), frequency=entry.frequency),
        "log_ratio": chosen.log_ratio,
        "rivals": [[with_type_ids(rival.spans), rival.log_ratio] for rival in correction.rivals],
    }


CORRECT = UserJobKind(
    "correct",
    "models",
    correct_dictionary,
    lane="correction",
    assist=work_on_chunks,
    params=CorrectParams,
    prepare=correction_job,
)
register(CORRECT)
