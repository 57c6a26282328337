"""Deleting a version or a whole project, with its files."""

import uuid

from django.db.models import QuerySet

from labeling import files
from labeling.corpus.models import DictionaryEntry, Query
from labeling.database import BATCH_ROWS, among
from labeling.jobs.dispatch import under_way
from labeling.jobs.models import UNFINISHED
from labeling.projects.models import AccessLink, Project
from labeling.registry import versions
from labeling.registry.models import ModelVersion
from labeling.review.models import Sample
from weaksup.errors import WeaksupError


def delete_version(version: ModelVersion) -> None:
    """Its row and its manifest stay, out of sight: samples and students still say where they came from."""
    project = version.project
    with project.locked():
        appointed = versions.appointment(project)
        if appointed and version in (appointed.active, appointed.pinned):
            raise WeaksupError("{version} is active or pinned. Put another in its place first.", version=version)
        if child := project.versions.filter(parent=version).last():
            raise WeaksupError(
                "{version} is the seed model of {child}. Delete that first.", version=version, child=child
            )
        _check_idle(project.jobs.filter(queue="models"))
        project.versions.filter(pk=version.pk).update(is_deleted=True)
    versions.remove_strays(project)


def delete_project(project: Project) -> None:
    """It is out of sight, and its name is free, before any of its rows go."""
    with project.locked():
        _check_idle(project.jobs.all())
        project.memberships.all().delete()
        AccessLink.objects.filter(project=project).delete()
        Project.objects.filter(pk=project.pk).update(is_deleted=True, name=uuid.uuid4().hex)
    _clear(project)


def finish_deletions() -> None:
    """Those that were cut short."""
    for project in Project.with_deleted.filter(is_deleted=True):
        _clear(project)


def _clear(project: Project) -> None:
    """The large tables go in short writes, so that other projects carry on."""
    for model in (Sample, DictionaryEntry, Query):
        rows: QuerySet = model._default_manager.filter(project=project).order_by()
        while ids := list(rows.values_list("pk", flat=True)[:BATCH_ROWS]):
            model._default_manager.filter(pk__in=among(ids)).delete()
    files.remove(project.folder)
    project.delete()


def _check_idle(jobs: QuerySet) -> None:
    if job := jobs.filter(state__in=UNFINISHED).first():
        raise under_way(job)
