"""This module merges and deletes types, which gold, entries, samples and models all refer to."""

from collections.abc import Iterable, Iterator
from itertools import chain

from django.db.models import Q, QuerySet

from labeling.corpus import editing, selectors, sources, staging
from labeling.corpus.models import GOLD_SPLITS, DictionaryEntry, Load, Query
from labeling.jobs.models import JobState
from labeling.projects.models import EntityType, Project
from labeling.projects.types import ProjectTypes
from labeling.review import relabelling
from labeling.review.models import CURRENT, UNDECIDED
from labeling.review.samples import retire
from weaksup.errors import WeaksupError


def merge_types(absorbed: EntityType, survivor: EntityType) -> None:
    """Merge two types. Samples, decisions and models keep the absorbed id, which now resolves to the survivor."""
    project = survivor.project
    with staging.edit_transaction(project):
        if project.live_types.filter(pk__in=[absorbed.pk, survivor.pk]).count() != 2:
            raise WeaksupError("Choose two different types to merge.")
        if _is_busy(project):
            raise WeaksupError("A job is using the types. Merge them when it is done.")
        project.types.filter(Q(pk=absorbed.pk) | Q(merged_into=absorbed)).update(merged_into=survivor)
        editing.retype_all(absorbed, survivor, ProjectTypes(project))
        confused = Q(predicted_type=absorbed.pk, target_type=survivor.pk)
        confused |= Q(predicted_type=survivor.pk, target_type=absorbed.pk)
        retire(project.samples.filter(UNDECIDED, confused))  # the model now agrees with these entries
        project.samples.filter(predicted_type=absorbed.pk).update(predicted_type=survivor.pk)
        project.samples.filter(target_type=absorbed.pk).update(target_type=survivor.pk)
        relabelling.merge_offers(absorbed, survivor)


def _is_busy(project: Project) -> bool:
    """Return whether a model job is running, as it may be about to store any type."""
    return project.jobs.filter(queue="models", state=JobState.RUNNING).exists()


def delete_type(entity_type: EntityType) -> None:
    if not drop_unused_types(entity_type.project, [entity_type.pk]):
        raise WeaksupError(
            "{type} cannot be deleted: labels, entries, rules, samples, proposals, a model or a running job use it.",
            type=entity_type,
        )


def drop_unused_types(project: Project, type_ids: Iterable[int]) -> int:
    """Delete those of the types that nothing in sight uses. Hidden rows lose them, and discards keep their names."""
    with project.locked():
        if _is_busy(project) or project.loads.filter(state=Load.State.STAGING).exists():
            return 0
        types = ProjectTypes(project)
        families = {pk: set(types.ids_including_merged(pk)) for pk in type_ids if pk in types.ids.values()}
        unused = _unused(project, set().union(*families.values()))
        dropped = {pk: ids for pk, ids in families.items() if ids <= unused}
        for pk in dropped:
            project.discards.filter(type=pk).update(type=None, type_name=types.name(pk))
        if dropped:
            _remove_from_hidden_rows(project, set().union(*dropped.values()))
        return project.types.filter(pk__in=dropped).delete()[0]


def _unused(project: Project, ids: set[int]) -> set[int]:
    ids = ids - set(
        selectors.entries(project).filter(type__in=ids).order_by().values_list("type", flat=True).distinct()
    )
    ids -= set(project.rules.values_list("type", flat=True))
    ids -= {type_id for type_ids in project.versions.values_list("type_ids", flat=True) for type_id in type_ids}
    current = project.samples.filter(state__in=CURRENT)
    tables: list[QuerySet] = [
        selectors.queries(project, *GOLD_SPLITS).values_list("spans"),
        sources.outside_proposals(project).values_list("spans"),
        current.values_list("prediction", "proposal", "old_spans", "decisions__spans"),
    ]
    labellings = chain(
        (spans for table in tables for row in table.iterator() for spans in row),
        (spans for rivals in current.values_list("rivals", flat=True).iterator() for spans, _ in rivals),
    )
    for spans in labellings if ids else ():
        ids -= {type_id for _, _, type_id in spans or ()}
        if not ids:
            break
    return ids


def _remove_from_hidden_rows(project: Project, ids: set[int]) -> None:
    """Clear the types from rows that a load replaced and samples that are history, which an undo or a page may show."""

    def strip(rows: QuerySet, *columns: str) -> None:
        for pk, *labellings in list(_holding(rows.values_list("pk", *columns), ids)):
            kept = [spans and [span for span in spans if span[2] not in ids] for spans in labellings]
            rows.filter(pk=pk).update(**{name: one for name, one in zip(columns, kept, strict=True) if one is not None})

    DictionaryEntry.objects.filter(type__in=ids).delete()
    strip(Query.objects.filter(project=project, split__in=GOLD_SPLITS).exclude(replaced_by=None), "spans")
    past = project.samples.exclude(state__in=CURRENT)
    strip(past, "prediction", "proposal", "spans", "old_spans")
    strip(project.decisions.filter(sample__in=past), "spans")
    past.exclude(rivals=[]).update(rivals=[])


def _holding(rows: QuerySet, ids: set[int]) -> Iterator[tuple]:
    return (row for row in rows.iterator() if any(span[2] in ids for spans in row[1:] for span in spans or ()))
