"""This module deletes a project and its files."""

import uuid

from labeling.common import files
from labeling.common.database import delete_in_batches
from labeling.corpus.models import DictionaryEntry, Proposal, Query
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
    """Delete the project's data, the large tables first."""
    for model in (Sample, Proposal, DictionaryEntry, Query):
        delete_in_batches(model._default_manager.filter(project=project))
    files.delete_folder(project.folder)
    project.delete()


startup_tasks.append(finish_deletions)
