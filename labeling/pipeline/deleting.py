"""Deleting a version or a whole project, with its files."""

from django.core.files.storage import default_storage
from django.db.models import QuerySet

from labeling import files
from labeling.corpus.models import DictionaryEntry, Query
from labeling.database import BATCH_ROWS, among
from labeling.jobs.models import UNFINISHED
from labeling.projects.models import Project
from labeling.registry import versions
from labeling.registry.models import ModelVersion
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
    for name in files.names_under(version.folder):
        if not name.endswith(versions.MANIFEST_FILE):
            default_storage.delete(name)


def delete_project(project: Project) -> None:
    """The large tables go in short writes, so that other projects carry on. If it is cut short, it can be repeated."""
    _check_idle(project.jobs.all())
    folder = project.folder
    for rows in (
        project.samples.all(),
        DictionaryEntry.objects.filter(project=project),
        Query.objects.filter(project=project),
    ):
        while ids := list(rows.order_by().values_list("pk", flat=True)[:BATCH_ROWS]):
            rows.model.objects.filter(pk__in=among(ids)).delete()
    project.delete()
    files.remove(folder)


def _check_idle(jobs: QuerySet) -> None:
    if job := jobs.filter(state__in=UNFINISHED).first():
        raise WeaksupError(
            "“{other}” is already under way. Wait for it, or cancel it on the Jobs page.", other=job.title
        )
