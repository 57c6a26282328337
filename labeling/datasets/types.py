"""This module merges and deletes types, which gold, entries, samples and models all refer to."""

from collections.abc import Iterable

from django.db.models import Q

from labeling.corpus import editing, sources, staging
from labeling.corpus.models import DictionaryEntry, Query, Split
from labeling.jobs.models import JobState
from labeling.projects.models import EntityType, Project
from labeling.projects.types import ProjectTypes
from labeling.review import relabelling
from labeling.review.models import UNDECIDED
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
    with project.locked():
        if _is_busy(project):
            return 0
        types = ProjectTypes(project)
        families = {pk: set(types.ids_including_merged(pk)) for pk in type_ids if pk in types.ids.values()}
        unused = set().union(*families.values())
        unused -= set(DictionaryEntry.objects.filter(type__in=unused).values_list("type", flat=True).distinct())
        unused -= set(project.rules.values_list("type", flat=True))
        unused -= {type_id for ids in project.versions.values_list("type_ids", flat=True) for type_id in ids}
        for spans in Query.objects.filter(project=project).exclude(split=Split.RAW).values_list("spans", flat=True):
            unused -= {type_id for _, _, type_id in spans}
        if unused:
            for spans in sources.outside_proposals(project).values_list("spans", flat=True).iterator():
                unused -= {type_id for _, _, type_id in spans or ()}
            rows = project.samples.values_list("proposal", "old_spans", "decisions__spans", "rivals")
            for *labellings, rivals in rows.iterator():
                labellings += [spans for spans, _ in rivals]
                unused -= {type_id for spans in labellings for _, _, type_id in spans or ()}
        return project.types.filter(pk__in=[pk for pk, ids in families.items() if ids <= unused]).delete()[0]
