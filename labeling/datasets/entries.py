"""This module changes dictionary entries and updates the samples that depend on them."""

from django.db import transaction
from django.db.models import QuerySet

from labeling.corpus import editing
from labeling.corpus.models import DictionaryEntry
from labeling.projects.access import ProjectAccess
from labeling.projects.models import EntityType, Project
from labeling.review import decisions, relabelling
from labeling.review.models import UNDECIDED, Origin, Sample
from labeling.review.samples import retire
from weaksup.errors import WeaksupError


@transaction.atomic
def save_entry(project: Project, entry: DictionaryEntry | None, *, text: str, type: EntityType, frequency: int) -> None:
    saved = editing.save_entry(project, entry, text=text, type=type, frequency=frequency)
    if entry is None:
        reopen(project, [saved.key], keep_decided=True)
    elif (entry.text, entry.type_id) != (saved.text, saved.type_id):
        reopen(project, [entry.key, saved.key])
    relabelling.offer(project, relabelling.find_matches(project, DictionaryEntry.objects.filter(pk=saved.pk)))
    relabelling.withdraw_offers(project)


@transaction.atomic
def delete_entry(entry: DictionaryEntry) -> None:
    editing.delete_row(entry)
    reopen(entry.project, [entry.key])
    relabelling.withdraw_offers(entry.project)


def reopen(project: Project, keys: list[int] | QuerySet, *, keep_decided: bool = False) -> None:
    """Retire the samples of texts whose entries changed, and mark those entries to be corrected again."""
    samples = project.samples.filter(origin=Origin.ENTRY, key__in=keys)
    retire(samples.filter(UNDECIDED) if keep_decided else samples)
    DictionaryEntry.objects.filter(project=project, key__in=keys).exclude(corrected_with="").update(corrected_with="")


def fix_entry(
    access: ProjectAccess, sample: Sample, entry: DictionaryEntry, *, text: str, type: EntityType | None
) -> None:
    """Edit an entry from the Review page, or delete it if `type` is None. This retires the entry's own sample."""
    if type and (text.strip(), type.pk) == (entry.text, entry.type_id):
        raise WeaksupError("Change the entry's text or type, or delete it.")
    with access.project.locked():
        if sample.origin == Origin.ENTRY:
            decisions.note_fix(access, sample.pk)
        if type:
            save_entry(access.project, entry, text=text, type=type, frequency=entry.frequency)
        else:
            delete_entry(entry)
