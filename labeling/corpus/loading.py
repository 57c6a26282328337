"""Staging a file's rows against the ones that a project already has."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from labeling.corpus import reading
from labeling.corpus.models import GOLD_SPLITS, Kind, Load, Split, splits_of, text_fields
from labeling.database import BATCH_ROWS, batched, insert_rows, refresh_statistics
from labeling.jobs.run import Run
from labeling.projects.types import Types, create_types
from weaksup.phrases import Phrase, in_turn, listed
from weaksup.spans import MAX_FREQUENCY, Entry, Record, Span
from weaksup.splits import split_of
from weaksup.tokens import fold

Row = dict[str, Any]
# Given a text's fields and the project's rows with that text: the rows to add, and the ids of those they replace.
Merge = Callable[[Row, list[Row]], tuple[list[Row], list[int]]]

NEW, UPDATED, SEEN_AGAIN = Phrase("new"), Phrase("updated"), Phrase("seen again")
ALREADY_THERE, KEPT, REPEATED = Phrase("already there"), Phrase("kept as edited here"), Phrase("repeated in the file")


@dataclass
class Tally:
    outcomes: Counter[Phrase] = field(default_factory=Counter)
    notes: list[Phrase] = field(default_factory=list)

    @property
    def summary(self) -> Phrase:
        counted = [Phrase("{counts}.", counts=_counts(self.outcomes))] if self.outcomes.total() else []
        return in_turn(counted + self.notes)


def _counts(counted: Mapping[Phrase, int]) -> Phrase:
    return listed(Phrase("{count:,} {things}", count=count, things=name) for name, count in counted.items() if count)


def stage_entries(run: Run, load: Load, entries: Sequence[Entry]) -> Tally:
    """A known entry takes the file's frequency and attributes, where the file gives them."""
    types, tally = _types_with(load, {entry.type for entry in entries})
    by_text: dict[str, list[Entry]] = {}
    for entry in entries:
        by_text.setdefault(entry.text, []).append(entry)

    def merge(fields: Row, known: list[Row]) -> tuple[list[Row], list[int]]:
        given: dict[int, tuple[int, dict[str, Any]]] = {}
        for entry in by_text[fields["text"]]:
            frequency, attributes = given.get(types.ids[entry.type], (0, {}))
            given[types.ids[entry.type]] = max(frequency, entry.frequency), {**attributes, **entry.attributes}
        tally.outcomes[REPEATED] += len(by_text[fields["text"]]) - len(given)
        rows, replaced = [], []
        for type_id, (frequency, attributes) in given.items():
            row = fields | {"type_id": type_id, "frequency": frequency, "attributes": attributes, "corrected_with": ""}
            if old := next((old for old in known if old["type_id"] == type_id), None):
                row["frequency"] = old["frequency"] if frequency == 1 else frequency
                row["attributes"], row["corrected_with"] = old["attributes"] | attributes, old["corrected_with"]
                if not _replaces([row], [old], ("frequency", "attributes"), tally):
                    continue
                replaced.append(old["id"])
            else:
                tally.outcomes[NEW] += 1
            rows.append(row)
        return rows, replaced

    _stage(run, load, list(by_text), reading.entries(load.project), merge)
    return tally


def stage_gold(run: Run, load: Load, records: Sequence[Record]) -> Tally:
    """The file's labels replace those that an earlier file gave the same text."""
    types, tally = _types_with(load, {span.label for record in records for span in record.spans})
    labellings: dict[str, Counter[tuple[Span, ...]]] = {}
    for record in records:
        labellings.setdefault(record.text, Counter())[record.spans] += record.frequency
    gold_count = max(len(labellings), reading.queries(load.project, *GOLD_SPLITS).count())
    stated = {record.text: record.split for record in records}
    placed = Counter[str]()

    def merge(fields: Row, known: list[Row]) -> tuple[list[Row], list[int]]:
        split = load.kind
        if load.kind == Kind.GOLD:
            usual = known[0]["split"] if known else split_of(fields["key"], gold_count=gold_count)
            split = stated[fields["text"]] or usual
        known = [old for old in known if old["split"] == split]
        rows = [
            fields | {"split": split, "spans": types.store(spans), "frequency": min(frequency, MAX_FREQUENCY)}
            for spans, frequency in labellings[fields["text"]].items()
        ]
        if not known:
            tally.outcomes[NEW] += len(rows)
            placed[split] += len(rows)
        elif not _replaces(rows, known, ("spans", "frequency"), tally):
            return [], []
        return rows, [old["id"] for old in known]

    _stage(run, load, list(labellings), reading.queries(load.project, *splits_of(load.kind)), merge)
    tally.outcomes[REPEATED] = len(records) - sum(map(len, labellings.values()))
    if load.kind == Kind.GOLD and placed:
        tally.notes.append(
            Phrase("Split into {counts}.", counts=_counts({Phrase(s.value): placed[s] for s in GOLD_SPLITS}))
        )
    if disputed := sum(len(ways) > 1 for ways in labellings.values()):
        tally.notes.append(
            Phrase("Texts that the file labels in more than one way, all kept: {count:,}.", count=disputed)
        )
    return tally


def stage_queries(run: Run, load: Load, records: Sequence[Record]) -> Tally:
    """Repeated queries add up to a frequency, within a file and across files, but no file counts twice."""
    frequencies = Counter[str]()
    for record in records:
        frequencies[record.text] += record.frequency
    load.checksum = hashlib.sha256(ascii(sorted(frequencies.items())).encode()).hexdigest()
    if earlier := load.project.loads.filter(state=Load.State.VISIBLE, checksum=load.checksum).first():
        return Tally(notes=[Phrase("These queries were already loaded from {file}, so nothing changed.", file=earlier)])
    tally = Tally(Counter({NEW: 0, SEEN_AGAIN: 0, REPEATED: len(records) - len(frequencies)}))

    def merge(fields: Row, known: list[Row]) -> tuple[list[Row], list[int]]:
        tally.outcomes[SEEN_AGAIN if known else NEW] += 1
        frequency = min(frequencies[fields["text"]] + sum(old["frequency"] for old in known), MAX_FREQUENCY)
        return [fields | {"split": Split.RAW.value, "frequency": frequency}], [old["id"] for old in known]

    _stage(run, load, list(frequencies), reading.queries(load.project, Split.RAW), merge)
    return tally


def _types_with(load: Load, names: Iterable[str]) -> tuple[Types, Tally]:
    created = create_types(load.project, names, staged=True)
    notes = [Phrase("New types: {names}.", names=", ".join(map(str, created)))] if created else []
    types = Types(load.project)
    first_spelling = {fold(name): name for name in reversed(types.ids)}
    for new in created:
        if (twin := first_spelling[fold(new.name)]) != new.name:
            notes.append(
                Phrase(
                    "{new} and {twin} are now separate types; if they are one, merge them on the Types page.",
                    new=new,
                    twin=twin,
                )
            )
    return types, Tally(Counter({NEW: 0}), notes)


def _replaces(rows: list[Row], known: list[Row], compared: Sequence[str], tally: Tally) -> bool:
    def values(some: list[Row]) -> list[list[Any]]:
        return [[row[name] for name in compared] for row in some]

    is_edited = any(old["load_id"] is None for old in known)
    outcome = ALREADY_THERE if values(rows) == values(known) else KEPT if is_edited else UPDATED
    tally.outcomes[outcome] += len(rows)
    return outcome == UPDATED


def _stage(run: Run, load: Load, texts: Sequence[str], existing: QuerySet, merge: Merge) -> None:
    is_first = not existing.exists()
    done = 0
    for batch in batched(texts):
        run.progress(Phrase("Storing rows"), done, len(texts), Phrase("texts"))
        incoming = [text_fields(text) for text in batch]
        known: dict[str, list[Row]] = {}
        if not is_first:
            matching = existing.filter(key__in=[fields["key"] for fields in incoming]).order_by().values()
            for old in sorted(matching, key=lambda old: old["id"]):
                known.setdefault(old["text"], []).append(old)
        merged = [merge(fields, known.get(fields["text"], [])) for fields in incoming]
        with transaction.atomic():
            run.confirm()
            load.rows.objects.filter(pk__in=[pk for _, replaced in merged for pk in replaced]).update(replaced_by=load)
            insert_rows(
                load.rows, [row for rows, _ in merged for row in rows], project_id=load.project_id, load_id=load.pk
            )
        done += len(batch)
    if done > BATCH_ROWS:
        refresh_statistics(load.rows)
