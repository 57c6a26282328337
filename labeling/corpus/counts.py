"""How many queries and entries a project has, from the tallies."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from labeling.corpus.models import EntryTally, QueryTally, Split, hidden_loads
from labeling.projects.models import Project
from labeling.tallies import total, totals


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


def teachable_entries(project: Project, *, not_corrected_with: Iterable[str]) -> int:
    tallies = _visible(EntryTally.objects.filter(is_unseen=False), project)
    return total(tallies.exclude(corrected_with__in=not_corrected_with))
