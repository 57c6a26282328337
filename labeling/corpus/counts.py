"""These functions count a project's queries and entries, mostly from the tallies."""

from collections.abc import Iterable

from django.db.models import Avg, Q, QuerySet
from django.db.models.functions import Length

from labeling.common.database import id_in
from labeling.common.tallies import total, totals
from labeling.corpus.models import DictionaryEntry, EntryTally, Query, QueryTally, Split, hidden_loads
from labeling.projects.models import Project
from weaksup.splits import KEY_RANGE


def _visible(tallies: QuerySet, project: Project) -> QuerySet:
    """Filter tallies as `LoadedRowQuerySet.visible` filters rows."""
    hidden = hidden_loads(project)
    not_replaced = Q(replaced_by_id=0) | Q(replaced_by_id__in=hidden)
    return tallies.filter(not_replaced, project_id=project.pk).exclude(load_id__in=hidden)


def splits(project: Project) -> dict[str, int]:
    by_split = totals(_visible(QueryTally.objects.all(), project), "split")
    return {split: by_split.get(split, 0) for split in Split.values}


def entries(project: Project, type_id: int | None = None) -> int:
    tallies = _visible(EntryTally.objects.all(), project)
    return total(tallies.filter(type_id=type_id) if type_id else tallies)


def entries_not_held_out(project: Project, *, not_corrected_with: Iterable[str]) -> int:
    tallies = _visible(EntryTally.objects.filter(is_unseen=False), project)
    return total(tallies.exclude(corrected_with__in=not_corrected_with))


# Estimates read this many rows. Keys are hashes, so the rows with the lowest keys are a random sample.
SAMPLE_SIZE = 500


def mean_entry_length(project: Project) -> float:
    sampled = DictionaryEntry.objects.filter(project=project).order_by("key")[:SAMPLE_SIZE]
    return float(sampled.aggregate(mean=Avg(Length("text"), default=0))["mean"])


def has_any(project: Project, raw: QuerySet[Query], *, raw_count: int) -> bool | None:
    """Return whether `raw`, a subset of `raw_count` raw queries, has a row, or None if sampling finds none."""
    if raw_count <= 2 * SAMPLE_SIZE:
        return raw.exists()
    newest = Query.objects.filter(project=project, split=Split.RAW).order_by("-pk")[:SAMPLE_SIZE]
    sampled = Query.objects.filter(project=project, key__lt=KEY_RANGE // raw_count * SAMPLE_SIZE)
    return any(raw.filter(id_in(rows.values_list("pk", flat=True))).exists() for rows in (newest, sampled)) or None
