"""These functions create and rename projects, and change their members."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from labeling.projects.models import Membership, Project, Role
from weaksup.errors import WeaksupError, quoted
from weaksup.spans import UNSTORABLE


def create_project(name: str, *, manager: User | None = None) -> Project:
    with _unique_name(name) as clean_name:
        project = Project.objects.create(name=clean_name)
        if manager:
            project.memberships.create(user=manager, role=Role.MANAGER)
    return project


def rename_project(project: Project, name: str) -> None:
    with _unique_name(name) as clean_name:
        Project.objects.filter(pk=project.pk).update(name=clean_name)


@contextmanager
def _unique_name(name: str) -> Iterator[str]:
    name = name.strip()
    if not 1 <= len(name) <= 100 or UNSTORABLE.search(name):
        raise WeaksupError("A project's name must be 1 to 100 characters of text.")
    try:
        with transaction.atomic():
            yield name
    except IntegrityError:
        raise WeaksupError("There is already a project {name}.", name=quoted(name)) from None


def change_role(membership: Membership, role: Role | None) -> None:
    """Change a member's role. With None, the member leaves the project, and their decisions stay."""
    project = membership.project
    with project.locked():
        managers = list(project.memberships.filter(role=Role.MANAGER))
        if role != Role.MANAGER and managers == [membership] and not membership.user.is_superuser:
            raise WeaksupError("{user} is the only manager. Make someone else a manager first.", user=membership.user)
        if role is None:
            membership.delete()
        else:
            project.memberships.filter(pk=membership.pk).update(role=role)
