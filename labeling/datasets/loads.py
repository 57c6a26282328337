"""This module undoes a load and updates the samples and types that depend on it."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from labeling.corpus import selectors, staging
from labeling.corpus.models import DictionaryEntry, Load, LoadKind
from labeling.datasets.entries import reopen
from labeling.datasets.types import drop_unused_types
from labeling.proposals.tasks.rank import start_ranking
from labeling.review import relabelling
from labeling.review.models import Origin
from labeling.review.samples import retire, retire_stale_queries


def undo_load(load: Load) -> None:
    with transaction.atomic():
        staging.hide(load)
        if load.kind == LoadKind.DICTIONARY:
            _reopen_after_undo(load)
            relabelling.withdraw_offers(load.project)
        elif load.kind == LoadKind.PROPOSALS:
            start_ranking(load.project)
        else:
            retire_stale_queries(load.project)
    staging.clear_rows(load)
    drop_unused_types(load.project, load.new_type_ids)


def _reopen_after_undo(load: Load) -> None:
    """Retire the affected samples. A decided one goes only if its own entry does, not another of the same text."""
    project, keys = load.project, keys_changed_by(load)
    reopen(project, keys, keep_decided=True)
    samples = project.samples.filter(origin=Origin.ENTRY, key__in=keys)
    retire(samples.filter(entry__in=DictionaryEntry.objects.filter(load=load).values("pk")))
    retire(samples.exclude(key__in=selectors.entries(project).order_by().values("key")))


def keys_changed_by(load: Load) -> QuerySet:
    """Return the keys of the entries that the load added or removed, not those with a new frequency or attribute."""
    same = DictionaryEntry.objects.filter(project=load.project, key=OuterRef("key"), type=OuterRef("type"))
    added = Q(~Exists(same.filter(replaced_by=load)), load=load)
    removed = Q(~Exists(same.filter(load=load)), replaced_by=load)
    return DictionaryEntry.objects.filter(added | removed).values("key")
