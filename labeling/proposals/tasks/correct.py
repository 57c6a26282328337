"""The correction job runs the active model over the dictionary and makes samples of what it gets wrong."""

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
from labeling.projects.types import ProjectTypes
from labeling.proposals.active_model import awaited_training, version_for
from labeling.proposals.whole_shares import whole_shares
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
MAX_SORT_WINDOW = 128_000
# An entry is short, so its start and end markers add more to its cost than a query's do.
MARKER_CHARACTERS = 2
# At a ratio of 1 the model is undecided, but an entry has no context and so teaches less than a query does.
ENTRY_DOUBT_WEIGHT = 0.4

EntriesByKey = dict[int, list[EntryRow]]


class _ChunkInput(NamedTuple):
    engine: "Engine"
    revision: int
    groups: EntriesByKey


@dataclass(frozen=True)
class Estimate:
    entries: int
    seconds: float


@dataclass(frozen=True)
class CorrectParams(Params):
    """Correct the active model's predictions for the dictionary, making samples to review."""

    strategy: Strategy = param("closest", Message("Strategy"))
    limit: int | None = param(None, Message("Maximum number of entries"), "Default: all.", minimum=1, maximum=10**12)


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
    remaining = counts.entries_not_held_out(version.project, not_corrected_with=[_stamp(version, params.strategy)])
    count, length = min(remaining, params.limit or remaining), mean_entry_length(version.project)
    return Estimate(count, count * (length + MARKER_CHARACTERS) * version.seconds_per_character)


def uncorrected_count(version: ModelVersion) -> int:
    """Count the entries that the version has not corrected with any strategy, or 0 if it cannot correct."""
    if version.design.spec.why_no_paths:
        return 0
    stamps = [_stamp(version, strategy) for strategy in STRATEGIES]
    return counts.entries_not_held_out(version.project, not_corrected_with=stamps)


def _stamp(version: ModelVersion, strategy: str) -> str:
    return f"{version.number} {strategy}"


def _uncorrected(version: ModelVersion, strategy: str) -> QuerySet[DictionaryEntry]:
    """Return the entries that this version has not corrected with this strategy, except the held-out ones."""
    eligible = selectors.entries_not_held_out(version.project)
    return eligible.exclude(corrected_with=_stamp(version, strategy)).order_by()


def _keys_in_order(entries: QuerySet[DictionaryEntry], limit: int | None) -> Iterator[int]:
    """Yield keys round-robin by type, the most frequent first. The hash breaks ties, not the file's order."""
    by_type = [
        entries.filter(type=type_id).order_by("-frequency", "key").values_list("key", "pk")[:limit]
        for type_id in sorted(entries.values_list("type", flat=True).distinct())
    ]
    ordered = islice(dict(pair for turn in zip_longest(*by_type) for pair in turn if pair).items(), limit)
    # Sort ever larger windows of that order by id, so that a chunk rewrites few of the table's pages.
    size = ENTRIES_PER_CHUNK
    while window := sorted(islice(ordered, size), key=itemgetter(1)):
        yield from map(itemgetter(0), window)
        size = min(2 * size, MAX_SORT_WINDOW)


def correct_dictionary(run: Run) -> None:
    run.stage(Message("Choosing entries"))
    version = version_for(run)
    _check_version(version)
    chunks.split(
        run, _keys_in_order(_uncorrected(version, run.params["strategy"]), run.params["limit"]), size=ENTRIES_PER_CHUNK
    )
    work_on_chunks(run, is_leader=True)
    read, made = chunks.totals(run)
    if made > BATCH_ROWS:
        refresh_statistics(Sample)
    summary = Message("{version} has already read every entry.", version=version)
    if read:
        summary = Message(
            "{version} read {read:,} entries and made {made:,} samples.", version=version, read=read, made=made
        )
    run.finish(summary, "review")


def work_on_chunks(run: Run, *, is_leader: bool = False) -> None:
    project, version, strategy = run.project, version_for(run), run.params["strategy"]
    engine = cache(LoadedModel(version).engine_on_ids)  # lazy: a worker that finds no chunk loads nothing
    shares = whole_shares(ProjectTypes(project))

    def fetch(chunk: Chunk) -> _ChunkInput:
        return _ChunkInput(engine(), project.current_dictionary_revision(), _entries_by_key(project, chunk))

    def compute(inputs: _ChunkInput) -> dict[int, dict[str, Any]]:
        """Return a sample row for each text that needs one, by key."""
        groups = {group[0].text: group for group in inputs.groups.values()}
        entries = {text: {str(entry.type_id) for entry in group} for text, group in groups.items()}
        corrections = correct(inputs.engine, entries, strategy=strategy, whole_shares=shares)
        rows = (_sample_row(result, groups[result.text]) for result in corrections)
        return {row["key"]: row for row in rows}

    def store(chunk: Chunk, inputs: _ChunkInput, rows: dict[int, dict[str, Any]]) -> int:
        groups = inputs.groups
        # Entries that were edited meanwhile are left for the next run.
        if project.current_dictionary_revision() != inputs.revision:
            groups = {key: group for key, group in _entries_by_key(project, chunk).items() if group == groups.get(key)}
        return _store(version, strategy, groups, rows)

    chunks.work(
        run, fetch, compute, store, stage=Message("Correcting entries"), unit=Message("entries"), is_leader=is_leader
    )


def _entries_by_key(project: Project, chunk: Chunk) -> EntriesByKey:
    rows = selectors.entries(project).filter(key__in=sql_list(chunk.ids)).order_by().values_list(*EntryRow._fields)
    groups = selectors.by_text(map(EntryRow._make, rows))
    return {key: groups[key] for key in chunk.ids if key in groups}


def _store(version: ModelVersion, strategy: str, groups: EntriesByKey, new_rows: dict[int, dict[str, Any]]) -> int:
    """Store the new samples, superseding the texts' earlier ones where `_can_supersede` allows it."""
    project = version.project
    earlier = samples.lock_current_samples(project, Origin.ENTRY, groups)
    corrected_ids, superseded, rows = [], [], []
    for key, group in groups.items():
        row, old = new_rows.get(key), earlier.get(key)
        corrected_ids += [entry.pk for entry in group]
        if old and (old.is_held or not _can_supersede(old, version, strategy, model_agrees=row is None)):
            continue
        if old:
            superseded.append(old)
        if row:
            rows.append(row)
    samples.supersede(superseded)
    insert_rows(Sample, rows, project_id=project.pk, version_id=version.pk, strategy=strategy)
    DictionaryEntry.objects.filter(pk__in=sql_list(corrected_ids)).update(corrected_with=_stamp(version, strategy))
    return len(rows)


def _can_supersede(old: Sample, version: ModelVersion, strategy: str, *, model_agrees: bool) -> bool:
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
        "rank": queue.rank(doubt=ENTRY_DOUBT_WEIGHT * math.exp(chosen.log_ratio or 0), frequency=entry.frequency),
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
