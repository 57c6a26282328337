"""Changes to entries and types, with what they mean for samples and models."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import QuerySet

from labeling.corpus import editing
from labeling.corpus.models import DictionaryEntry, Query, Split
from labeling.jobs.models import State
from labeling.projects.models import EntityType, Project
from labeling.review.models import UNDECIDED, Origin
from labeling.review.samples import retire
from weaksup.errors import WeaksupError


@transaction.atomic
def save_entry(project: Project, entry: DictionaryEntry | None, *, text: str, type: EntityType, frequency: int) -> None:
    saved = editing.save_entry(project, entry, text=text, type=type, frequency=frequency)
    if entry is None:
        reopen(project, [saved.key], keep_decided=True)
    elif (entry.text, entry.type_id) != (saved.text, saved.type_id):
        reopen(project, [entry.key, saved.key])


@transaction.atomic
def delete_entry(entry: DictionaryEntry) -> None:
    editing.delete_row(entry)
    reopen(entry.project, [entry.key])


def reopen(project: Project, keys: list[int] | QuerySet, *, keep_decided: bool = False) -> None:
    """The dictionary now says something else of these texts: retire their samples, and have them corrected again."""
    samples = project.samples.filter(origin=Origin.ENTRY, key__in=keys)
    retire(samples.filter(UNDECIDED) if keep_decided else samples)
    DictionaryEntry.objects.filter(project=project, key__in=keys).exclude(corrected_with="").update(corrected_with="")


def delete_type(entity_type: EntityType) -> None:
    if not drop_unused_types(entity_type.project, [entity_type.pk]):
        raise WeaksupError(
            f"{entity_type} cannot be deleted: labels, entries, rules, samples, a model or a running job use it."
        )


def drop_unused_types(project: Project, type_ids: Iterable[int]) -> int:
    with project.locked():
        if project.jobs.filter(queue="models", state=State.RUNNING).exists():  # it may be about to store any type
            return 0
        unused = set(type_ids)
        unused -= set(DictionaryEntry.objects.filter(type__in=unused).values_list("type", flat=True).distinct())
        unused -= set(project.rules.values_list("type", flat=True))
        unused -= {type_id for known in project.versions.values_list("type_ids", flat=True) for type_id in known}
        for spans in Query.objects.filter(project=project).exclude(split=Split.RAW).values_list("spans", flat=True):
            unused -= {type_id for _, _, type_id in spans}
        if unused:
            for *readings, rivals in project.samples.values_list("proposal", "decisions__spans", "rivals").iterator():
                readings += [spans for spans, _ in rivals]
                unused -= {type_id for spans in readings for _, _, type_id in spans or ()}
        return project.types.filter(pk__in=unused).delete()[0]
