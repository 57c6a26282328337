"""These functions merge a file's rows with a project's existing rows, and stage the result in a load."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from labeling.common.database import BATCH_ROWS, batched, insert_rows, refresh_statistics
from labeling.corpus import log_copies, selectors
from labeling.corpus.models import (
    GOLD_SPLITS,
    DictionaryEntry,
    Load,
    LoadKind,
    Proposal,
    Query,
    Split,
    text_fields,
)
from labeling.corpus.parsed_file import ParsedFile
from labeling.jobs.run import Run
from labeling.projects.types import ProjectTypes, create_types, near_duplicates
from weaksup.messages import Message, join_sentences, join_with_commas
from weaksup.spans import MAX_FREQUENCY, checked_label
from weaksup.splits import split_of, text_key

Row = dict[str, Any]
# A merge function takes a text's fields, the file's rows for that text, and the project's rows with its key.
# It returns the rows to add, and the ids of those that they replace.
MergeFunction = Callable[[Row, list[list[Any]], Sequence[Row]], tuple[list[Row], list[int]]]

NEW, UPDATED, SEEN_AGAIN, REMOVED = Message("new"), Message("updated"), Message("seen again"), Message("removed")
ALREADY_THERE, KEPT = Message("already there"), Message("kept as edited here")
REPEATED, ELSEWHERE = Message("repeated in the file"), Message("left in another split")


@dataclass
class LoadSummary:
    outcomes: Counter[Message] = field(default_factory=lambda: Counter({NEW: 0}))
    notes: list[Message] = field(default_factory=list)

    @property
    def message(self) -> Message:
        counted = [Message("{counts}.", counts=_format_counts(self.outcomes))] if self.outcomes.total() else []
        return join_sentences(counted + self.notes)


def _format_counts(counted: Mapping[Message, int]) -> Message:
    parts = (Message("{count:,} {things}", count=count, things=name) for name, count in counted.items() if count)
    return join_with_commas(parts)


def stage_entries(
    run: Run, load: Load, contents: ParsedFile, *, rename: Mapping[str, str], replace: bool, of_one_type: bool
) -> LoadSummary:
    """Stage entries. An existing one takes the frequency and attributes that the file gives; with `replace`, always."""
    # Rows that people removed, of a type that they then deleted, must bring neither back.
    orphans = set(load.project.discards.exclude(type_name="").values_list("text", "type_name"))
    for text, name in orphans:
        contents.labels -= Counter(row[0] for row in contents.rows_for(text) if row[0] == name)
    ids, summary = _type_ids(load, contents, rename)
    discarded = set(load.project.discards.values_list("text", "type"))

    def merge(fields: Row, file_rows: list[list[Any]], known: Sequence[Row]) -> tuple[list[Row], list[int]]:
        known, count = _spelt_as(fields, known), len(file_rows)
        file_rows = [row for row in file_rows if (fields["text"], row[0]) not in orphans]
        summary.outcomes[KEPT] += count - len(file_rows)
        by_type: dict[int, tuple[int, dict[str, Any]]] = {}
        for label, frequency, attributes in file_rows:
            highest, earlier = by_type.get(ids[label], (0, {}))
            by_type[ids[label]] = max(highest, frequency), earlier | attributes
        summary.outcomes[REPEATED] += len(file_rows) - len(by_type)
        rows, replaced = [], []
        for type_id, (frequency, attributes) in by_type.items():
            row = fields | {"type_id": type_id, "frequency": frequency, "attributes": attributes, "corrected_with": ""}
            if old := next((old for old in known if old["type_id"] == type_id), None):
                row["corrected_with"] = old["corrected_with"]
                if not replace:
                    row["frequency"] = old["frequency"] if frequency == 1 else frequency
                    row["attributes"] = old["attributes"] | attributes
                if not _replaces([row], [old], ("frequency", "attributes"), summary):
                    continue
                replaced.append(old["id"])
            elif (fields["text"], type_id) in discarded:
                summary.outcomes[KEPT] += 1
                continue
            else:
                summary.outcomes[NEW] += 1
            rows.append(row)
        return rows, replaced

    _stage_rows(run, load, contents, selectors.entries(load.project), merge)
    if replace:
        # One type's list says nothing of the other types.
        entries = selectors.entries(load.project)
        entries = entries.filter(type__in=ids.values()) if of_one_type else entries
        summary.outcomes[REMOVED] = _remove_absent(run, load, contents, ids, entries)
    return summary


def _remove_absent(run: Run, load: Load, contents: ParsedFile, ids: Mapping[str, int], entries: QuerySet) -> int:
    """Remove the loaded entries that this file lacks, and return how many. Entries that users added or edited stay."""
    loaded = entries.filter(replaced_by=None).exclude(load=None).values_list("pk", "text", "type")
    run.stage(Message("Removing entries that the file lacks"))
    last = removed = 0
    while batch := list(loaded.filter(pk__gt=last)[:BATCH_ROWS]):
        absent = [
            pk for pk, text, type_id in batch if all(ids.get(row[0]) != type_id for row in contents.rows_for(text))
        ]
        with transaction.atomic():
            run.update_or_stop()
            removed += DictionaryEntry.objects.filter(pk__in=absent).update(replaced_by=load)
        last = batch[-1][0]
    return removed


def stage_gold(run: Run, load: Load, contents: ParsedFile, *, rename: Mapping[str, str]) -> LoadSummary:
    """Stage labelled queries. The file's labels replace those that an earlier file gave the same text.

    A text has one place in the gold. A file that names no splits can move it towards test, but never back.
    """
    ids, summary = _type_ids(load, contents, rename)
    gold_count = max(contents.texts, selectors.queries(load.project, *GOLD_SPLITS).count())
    split_counts, conflicts = Counter[str](), 0
    newest_type_id = max([ProjectTypes(load.project).newest_id, *ids.values()])
    is_unsplit = load.kind == LoadKind.GOLD
    discarded = set(map(text_key, load.project.discards.exclude(split="").values_list("text", flat=True)))

    def merge(fields: Row, file_rows: list[list[Any]], known: Sequence[Row]) -> tuple[list[Row], list[int]]:
        nonlocal conflicts
        fields = fields | {"newest_type_id": newest_type_id}
        default_split = known[0]["split"] if known else split_of(fields["key"], gold_count=gold_count)
        labellings: dict[tuple[str, str], Row] = {}
        for spans, frequency, file_split in file_rows:
            stored = [[start, end, ids[label]] for start, end, label in spans]
            split = (file_split or default_split) if is_unsplit else load.kind
            new_row = fields | {"split": split, "spans": stored, "frequency": 0}
            row = labellings.setdefault((split, str(stored)), new_row)
            row["frequency"] = min(row["frequency"] + frequency, MAX_FREQUENCY)
        rows = list(labellings.values())
        if len(file_rows) > 1:
            summary.outcomes[REPEATED] += len(file_rows) - len(rows)
            conflicts += len({spans for _, spans in labellings}) > 1
        split = max((row["split"] for row in rows), key=GOLD_SPLITS.index)
        rows = [row for row in rows if row["split"] == split]
        elsewhere = [old for old in known if old["split"] != split]
        names_split = is_unsplit and any(file_split for *_, file_split in file_rows)
        if not names_split and any(GOLD_SPLITS.index(old["split"]) > GOLD_SPLITS.index(split) for old in elsewhere):
            summary.outcomes[ELSEWHERE] += len(rows)
            return [], []
        known = [old for old in known if old in elsewhere or old["text"] == fields["text"]]
        is_settled = fields["key"] in discarded
        if known or is_settled:
            is_newer = _replaces(rows, known, ("spans", "frequency", "split"), summary, is_settled=is_settled)
            return (rows, [old["id"] for old in known]) if is_newer else ([], [])
        split_counts[split] += len(rows)
        return rows, []

    _stage_rows(run, load, contents, selectors.queries(load.project, *GOLD_SPLITS), merge)
    summary.outcomes[NEW] = split_counts.total()
    if is_unsplit and split_counts:
        counts = _format_counts({Message(split.value): split_counts[split] for split in GOLD_SPLITS})
        summary.notes.append(Message("Split into {counts}.", counts=counts))
    if conflicts:
        summary.notes.append(
            Message("Texts that the file labels in more than one way, all kept: {count:,}.", count=conflicts)
        )
    return summary


def stage_queries(run: Run, load: Load, contents: ParsedFile) -> LoadSummary:
    """Stage raw queries. Repeats add up to a frequency, within a file and across files, but no file counts twice."""
    load.checksum = contents.checksum()
    visible = load.project.loads.filter(state=Load.State.VISIBLE)
    if earlier := visible.filter(checksum=load.checksum).first():
        note = Message("These queries were already loaded from {file}, so nothing changed.", file=earlier)
        return LoadSummary(notes=[note])
    checksums = visible.filter(kind=LoadKind.QUERIES).values_list("checksum", flat=True)
    if int(load.checksum, 16) == sum(int(checksum, 16) for checksum in checksums) != 0:
        return LoadSummary(notes=[Message("These are exactly the project's queries, so nothing changed.")])
    summary = LoadSummary(Counter({NEW: 0, SEEN_AGAIN: 0, REPEATED: contents.rows - contents.texts}))
    raw, load.repeats = Split.RAW.value, log_copies.earlier_copy(load.project, contents)
    if load.repeats:
        summary.notes.append(log_copies.explanation(load.repeats))
    copy_ids = log_copies.ids_of_copies(load.repeats)

    def merge(fields: Row, file_rows: list[list[Any]], known: Sequence[Row]) -> tuple[list[Row], list[int]]:
        known = _spelt_as(fields, known)
        summary.outcomes[SEEN_AGAIN if known else NEW] += 1
        before = sum(old["before"] if old["load_id"] in copy_ids else old["frequency"] for old in known)
        frequency = min(sum(row[1] for row in file_rows) + before, MAX_FREQUENCY)
        return [fields | {"split": raw, "frequency": frequency}], [old["id"] for old in known]

    existing = selectors.queries(load.project, Split.RAW)
    _stage_rows(run, load, contents, log_copies.with_frequency_before(existing, copy_ids), merge)
    return summary


def stage_proposals(run: Run, load: Load, contents: ParsedFile, *, rename: Mapping[str, str]) -> LoadSummary:
    """Stage the proposals of the load's source. They replace those that it had made for the same texts."""
    ids, summary = _type_ids(load, contents, rename)

    def merge(fields: Row, file_rows: list[list[Any]], known: Sequence[Row]) -> tuple[list[Row], list[int]]:
        (spans, frequency, _), known = file_rows[-1], _spelt_as(fields, known)
        stored = [[start, end, ids[label]] for start, end, label in spans]
        outcome = NEW if not known else ALREADY_THERE if known[-1]["spans"] == stored else UPDATED
        summary.outcomes.update({outcome: 1, REPEATED: len(file_rows) - 1})
        row = fields | {"source_id": load.source_id, "spans": stored, "frequency": frequency}
        return ([], []) if outcome == ALREADY_THERE else ([row], [old["id"] for old in known])

    _stage_rows(run, load, contents, Proposal.objects.visible(load.project).filter(source=load.source), merge)
    if load.source and not load.source.is_enabled:
        summary.notes.append(Message("The source is switched off, so it teaches nothing."))
    queries = Query.objects.visible(load.project).filter(key=OuterRef("key"))
    if strangers := Proposal.objects.filter(~Exists(queries), load=load).count():
        summary.notes.append(
            Message("Texts that are no queries here, and so teach but are not reviewed: {count:,}.", count=strangers)
        )
    return summary


def _type_ids(load: Load, contents: ParsedFile, rename: Mapping[str, str]) -> tuple[dict[str, int], LoadSummary]:
    """Map each of the file's labels to a type id, creating new types. A type's former name maps to that type."""
    former = ProjectTypes(load.project).former_names
    names = {label: checked_label(rename[label]) if label in rename else label for label in contents.labels}
    names = {label: former.get(name, name) for label, name in names.items()}
    created = [entity_type.name for entity_type in create_types(load.project, names.values(), staged=True)]
    types = ProjectTypes(load.project)
    notes = [Message("New types: {names}.", names=", ".join(created))] if created else []
    for label, name in names.items():
        if label != name:
            notes.append(Message("{label} was loaded as {name}.", label=label, name=name))
    for new, twin in near_duplicates(list(types.ids), created).items():
        notes.append(
            Message(
                "{new} and {twin} are now separate types; if they are one, merge them on the Types page.",
                new=new,
                twin=twin,
            )
        )
    return {label: types.ids[name] for label, name in names.items()}, LoadSummary(notes=notes)


def _replaces(
    rows: Sequence[Row],
    known: Sequence[Row],
    compared: Sequence[str],
    summary: LoadSummary,
    *,
    is_settled: bool = False,
) -> bool:
    def values(group: Sequence[Row]) -> list[list[Any]]:
        return [[row[name] for name in compared] for row in group]

    is_edited = is_settled or any(old["load_id"] is None for old in known)
    outcome = ALREADY_THERE if values(rows) == values(known) else KEPT if is_edited else UPDATED
    summary.outcomes[outcome] += len(rows)
    return outcome == UPDATED


def existing_rows_by_key(existing: QuerySet, incoming: Sequence[Row]) -> dict[int, list[Row]]:
    """Return the existing rows that match the incoming ones, grouped by key, oldest first."""
    known: dict[int, list[Row]] = {}
    matching = existing.filter(key__in=[fields["key"] for fields in incoming]).order_by().values()
    for old in sorted(matching, key=lambda old: old["id"]):
        known.setdefault(old["key"], []).append(old)
    return known


def _spelt_as(fields: Row, known: Sequence[Row]) -> list[Row]:
    return [old for old in known if old["text"] == fields["text"]]


def _stage_rows(run: Run, load: Load, contents: ParsedFile, existing: QuerySet, merge: MergeFunction) -> None:
    is_empty = not existing.exists()
    done = 0
    for batch in batched(contents.grouped(), 2 * BATCH_ROWS):
        run.progress(Message("Storing rows"), done, contents.texts, Message("texts"))
        incoming = [text_fields(text) for text, _ in batch]
        known = {} if is_empty else existing_rows_by_key(existing, incoming)
        merged = [
            merge(fields, file_rows, known.get(fields["key"], ()))
            for fields, (_, file_rows) in zip(incoming, batch, strict=True)
        ]
        with transaction.atomic():
            run.update_or_stop()
            load.rows.objects.filter(pk__in=[pk for _, replaced in merged for pk in replaced]).update(replaced_by=load)
            added = [row for rows, _ in merged for row in rows]
            insert_rows(load.rows, added, project_id=load.project_id, load_id=load.pk)
        done += len(batch)
    if done > BATCH_ROWS:
        refresh_statistics(load.rows)
