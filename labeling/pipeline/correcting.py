"""The correction job: the active model reads the dictionary, and what it gets wrong becomes samples."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

from django.db.models import QuerySet

from labeling.corpus import counts, reading
from labeling.corpus.models import DictionaryEntry
from labeling.database import insert_rows
from labeling.jobs import chunks
from labeling.jobs.dispatch import Order
from labeling.jobs.models import Chunk
from labeling.jobs.run import Run
from labeling.pipeline.counting import mean_entry_length
from labeling.projects.models import Project
from labeling.projects.types import Types
from labeling.registry import versions
from labeling.registry.models import ModelVersion
from labeling.registry.reader import Reader
from labeling.review import queue, samples
from labeling.review.models import NO_TYPE, Origin, Sample, State
from weaksup.correction import STRATEGIES, Correction, correct
from weaksup.errors import WeaksupError
from weaksup.phrases import Phrase

ENTRIES_PER_CHUNK = 1_000
# An entry is short, so its two markers weigh more than a query's do.
MARKER_CHARACTERS = 2
# At a ratio of 1 the model is torn, but an entry has no context and so teaches less than a query does.
ENTRY_DOUBT = 0.4

Groups = dict[int, list[DictionaryEntry]]


@dataclass(frozen=True)
class Estimate:
    entries: int
    seconds: float


def order_correction(project: Project, *, strategy: str = "closest", limit: int | None = None) -> Order:
    if limit is not None and limit < 1:
        raise WeaksupError("The limit must be 1 or more.")
    if not reading.entries(project).exists():
        raise WeaksupError(
            "The dictionary is empty. Load one on the Load page or with `weaksup load PROJECT dictionary FILE`."
        )
    return Order(
        project,
        "correct",
        Phrase("Correct the dictionary ({strategy})", strategy=strategy),
        {"strategy": strategy, "limit": limit},
    )


def estimate(version: ModelVersion, *, strategy: str = "closest", limit: int | None = None) -> Estimate:
    due = counts.teachable_entries(version.project, not_corrected_with=[_mark(version, strategy)])
    count, length = min(due, limit or due), mean_entry_length(version.project)
    return Estimate(count, count * (length + MARKER_CHARACTERS) * version.seconds_per_character)


def unread_count(version: ModelVersion) -> int:
    """How many entries the version has read under no strategy at all."""
    marks = [_mark(version, strategy) for strategy in STRATEGIES]
    return counts.teachable_entries(version.project, not_corrected_with=marks)


def _mark(version: ModelVersion, strategy: str) -> str:
    return f"{version.number} {strategy}"


def _due(version: ModelVersion, strategy: str) -> QuerySet[DictionaryEntry]:
    """The entries that this version has not read in this way. The unseen slice never makes samples."""
    eligible = reading.teachable_entries(version.project)
    return eligible.exclude(corrected_with=_mark(version, strategy)).order_by()


def _keys_in_order(due: QuerySet[DictionaryEntry], limit: int | None) -> Iterator[int]:
    """The types take turns, each with its most frequent entry first. The hash breaks ties, not the file's order."""
    by_type = [
        list(due.filter(type=type_id).order_by("-frequency", "key").values_list("key", flat=True)[:limit])
        for type_id in sorted(due.values_list("type", flat=True).distinct())
    ]
    return islice(dict.fromkeys(key for turn in zip_longest(*by_type) for key in turn if key is not None), limit)


def version_for(run: Run) -> ModelVersion:
    """The active one, kept with the chunks so that every worker and attempt uses it even if another is activated."""
    if not run.job.chunks.exists():
        run.params["version"] = versions.active_version(run.project).number
        run.confirm(params=run.params)
    return versions.version_numbered(run.project, run.params["version"])


def correct_dictionary(run: Run) -> None:
    run.stage(Phrase("Choosing entries"))
    version = version_for(run)
    chunks.split(
        run, _keys_in_order(_due(version, run.params["strategy"]), run.params["limit"]), size=ENTRIES_PER_CHUNK
    )
    work_on_chunks(run, leading=True)
    read, made = chunks.totals(run)
    summary = Phrase("{version} has already read every entry.", version=version)
    if read:
        summary = Phrase(
            "{version} read {read:,} entries and made {made:,} samples.", version=version, read=read, made=made
        )
    run.finish(summary, "review")


def work_on_chunks(run: Run, *, leading: bool = False) -> None:
    version, strategy = version_for(run), run.params["strategy"]

    reader = Reader(version)
    for chunk in chunks.take(run, stage=Phrase("Correcting entries"), unit=Phrase("entries"), leading=leading):
        types = Types(run.project)
        revision = run.project.current_dictionary_revision()
        groups = _groups(run.project, chunk)
        entries = {group[0].text: {types.name(entry.type_id) for entry in group} for group in groups.values()}
        tagger = reader.tagger(list(entries))
        corrections = {correction.text: correction for correction in correct(tagger, entries, strategy=strategy)}
        with run.project.locked():
            # An entry that was edited meanwhile is left for the next run.
            now = groups if run.project.current_dictionary_revision() == revision else _groups(run.project, chunk)
            unchanged = {
                key: now[key] for key in chunk.ids if key in now and _facts(now[key]) == _facts(groups.get(key, []))
            }
            chunks.complete(run, chunk, made=_store(version, strategy, unchanged, corrections, types))


def _groups(project: Project, chunk: Chunk) -> Groups:
    return reading.by_text(reading.entries(project).filter(key__in=chunk.ids).order_by().defer("attributes"))


def _facts(group: list[DictionaryEntry]) -> list[tuple[str, int]]:
    return [(entry.text, entry.type_id) for entry in group]


def _store(
    version: ModelVersion, strategy: str, groups: Groups, corrections: dict[str, Correction], types: Types
) -> int:
    """Supersede the texts' earlier samples with the new ones, where the rules of the loop allow it."""
    project = version.project
    earlier = samples.standing_for(project, Origin.ENTRY, groups)
    read, superseded, rows = [], [], []
    for key, group in groups.items():
        correction, old = corrections.get(group[0].text), earlier.get(key)
        if old and old.is_undecided and old.is_held:
            continue
        read += [entry.pk for entry in group]
        if old and not _gives_way(old, version, strategy, model_agrees=correction is None):
            continue
        if old:
            superseded.append(old)
        if correction:
            rows.append(_sample_row(correction, group, types))
    samples.supersede(superseded)
    insert_rows(Sample, rows, project_id=project.pk, version_id=version.pk, strategy=strategy)
    DictionaryEntry.objects.filter(pk__in=read).update(corrected_with=_mark(version, strategy))
    return len(rows)


def _gives_way(old: Sample, version: ModelVersion, strategy: str, *, model_agrees: bool) -> bool:
    if not old.is_undecided or (old.version_id, old.strategy) == (version.pk, strategy):
        return False
    # A fine-tuned model agrees with the approvals that it learned from. The next fine-tune starts from
    # the seed model again, so dropping them would unlearn them.
    return not (model_agrees and old.state == State.APPROVED)


def _sample_row(correction: Correction, group: list[DictionaryEntry], types: Types) -> dict[str, Any]:
    chosen = correction.chosen
    entry = next(entry for entry in group if entry.type_id == types.ids[chosen.type])
    return {
        "entry_id": entry.pk,
        "text": correction.text,
        "folded": entry.folded,
        "key": entry.key,
        "said": types.ids[correction.displaced] if correction.displaced else NO_TYPE,
        "wanted": entry.type_id,
        "prediction": types.store(correction.prediction),
        "proposal": types.store(chosen.spans),
        "spans": types.store(chosen.spans),
        "frequency": entry.frequency,
        "rank": queue.rank(doubt=ENTRY_DOUBT * math.exp(chosen.log_ratio or 0), frequency=entry.frequency),
        "log_ratio": chosen.log_ratio,
        "rivals": [[types.store(rival.spans), rival.log_ratio] for rival in correction.rivals],
    }
