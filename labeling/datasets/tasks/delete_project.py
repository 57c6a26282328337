"""This module deletes a project and its files."""

import uuid

from django.db.models import QuerySet

from labeling.common import files
from labeling.common.database import BATCH_ROWS, sql_list
from labeling.corpus.models import DictionaryEntry, Query
from labeling.jobs.dispatch import require_idle
from labeling.jobs.kinds import startup_tasks
from labeling.projects.models import AccessLink, Project
from labeling.review.models import Sample


def delete_project(project: Project) -> None:
    """Hide the project and free its name, then delete its rows and files."""
    with project.locked():
        require_idle(project.jobs.all())
        project.memberships.all().delete()
        AccessLink.objects.filter(project=project).delete()
        Project.objects.filter(pk=project.pk).update(is_deleted=True, name=uuid.uuid4().hex)
    _purge(project)


def finish_deletions() -> None:
    """Finish the deletions that were interrupted."""
    for project in Project.with_deleted.filter(is_deleted=True):
        _purge(project)


def _purge(project: Project) -> None:
    """Delete the project's data, the large tables in short transactions so that other projects are not blocked."""
    for model in (Sample, DictionaryEntry, Query):
        rows: QuerySet = model._default_manager.filter(project=project).order_by()
        while ids := list(rows.values_list("pk", flat=True)[:BATCH_ROWS]):
            model._default_manager.filter(pk__in=sql_list(ids)).delete()
    files.delete_folder(project.folder)
    project.delete()


startup_tasks.append(finish_deletions)
