"""How many queries and entries a project has, from the tallies."""

from collections.abc import Iterable

from django.db.models import Avg, Q, QuerySet
from django.db.models.functions import Length

from labeling.common.database import id_in
from labeling.common.tallies import total, totals
from labeling.corpus.models import DictionaryEntry, EntryTally, Query, QueryTally, Split, hidden_loads
from labeling.projects.models import Project
from weaksup.splits import KEY_RANGE


def _visible(tallies: QuerySet, project: Project) -> QuerySet:
    """As `LoadedRows.visible`."""
    hidden = hidden_loads(project)
    still_stands = Q(replaced_by_id=0) | Q(replaced_by_id__in=hidden)
    return tallies.filter(still_stands, project_id=project.pk).exclude(load_id__in=hidden)


def splits(project: Project) -> dict[str, int]:
    counted = totals(_visible(QueryTally.objects.all(), project), "split")
    return {split: counted.get(split, 0) for split in Split.values}


def entries(project: Project, type_id: int | None = None) -> int:
    tallies = _visible(EntryTally.objects.all(), project)
    return total(tallies.filter(type_id=type_id) if type_id else tallies)


def entries_not_held_out(project: Project, *, not_corrected_with: Iterable[str]) -> int:
    tallies = _visible(EntryTally.objects.filter(is_unseen=False), project)
    return total(tallies.exclude(corrected_with__in=not_corrected_with))


# Rows that stand for all the others. Keys are hashes, so the lowest are a random draw.
PROBED = 500


def mean_entry_length(project: Project) -> float:
    drawn = DictionaryEntry.objects.filter(project=project).order_by("key")[:PROBED]
    return float(drawn.aggregate(mean=Avg(Length("text"), default=0))["mean"])


def has_any(project: Project, raw: QuerySet[Query], *, among: int) -> bool | None:
    """Whether `raw`, a part of `among` raw queries, has a row. None if that is not known, but it has hardly any."""
    if among <= 2 * PROBED:
        return raw.exists()
    newest = Query.objects.filter(project=project, split=Split.RAW).order_by("-pk")[:PROBED]
    drawn = Query.objects.filter(project=project, key__lt=KEY_RANGE // among * PROBED)
    return any(raw.filter(id_in(some.values_list("pk", flat=True))).exists() for some in (newest, drawn)) or None
