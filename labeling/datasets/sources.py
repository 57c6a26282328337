"""This module switches a label source on or off, or removes it with its proposals and the types that only it used."""

from labeling.common.database import delete_in_batches
from labeling.corpus import staging
from labeling.corpus.models import LabelSource
from labeling.datasets.types import drop_unused_types
from labeling.jobs.dispatch import require_idle
from labeling.proposals.tasks.rank import start_ranking
from weaksup.errors import WeaksupError


def switch_source(source: LabelSource, *, is_enabled: bool) -> None:
    if source.is_built_in:
        raise WeaksupError("The model, the dictionary and the rules are changed on their own pages.")
    if LabelSource.objects.filter(pk=source.pk).exclude(is_enabled=is_enabled).update(is_enabled=is_enabled):
        start_ranking(source.project)


def remove_source(source: LabelSource) -> None:
    project = source.project
    with staging.edit_transaction(project):
        require_idle(project.jobs.filter(kind="llm", params__model=source.name))
        switch_source(source, is_enabled=False)  # first, so that nothing learns from what is half deleted
    new_type_ids = [pk for ids in source.loads.values_list("new_type_ids", flat=True) for pk in ids]
    delete_in_batches(source.proposals.all())
    source.delete()
    drop_unused_types(project, new_type_ids)
    kept = set(project.types.filter(pk__in=new_type_ids).values_list("pk", flat=True))
    for load in project.loads.exclude(source=None) if kept else ():  # they go with the last source that uses them
        project.loads.filter(pk=load.pk).update(new_type_ids=sorted(kept.union(load.new_type_ids)))
