"""This module holds the access check that every project page and API route goes through."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from labeling.common.translation import translate
from labeling.projects.models import Membership, Project, Role
from labeling.projects.types import ProjectTypes
from weaksup.messages import Message

View = Callable[..., HttpResponseBase]


@dataclass(frozen=True)
class ProjectAccess:
    """This holds a user's role in a project, for the length of one request."""

    project: Project
    user: User
    role: Role

    @cached_property
    def types(self) -> ProjectTypes:
        return ProjectTypes(self.project)

    @property
    def is_reviewer(self) -> bool:
        return self.role >= Role.REVIEWER


class Request(HttpRequest):
    """This is the type of a signed-in request after `project_view` has checked it."""

    user: User
    access: ProjectAccess
    types: ProjectTypes


def role_of(project: Project, user: User) -> Role | None:
    """Return the user's role in the project, or None. Administrators manage every project."""
    if not user.is_active:
        return None
    if user.is_superuser:
        return Role.MANAGER
    role = Membership.objects.filter(project=project, user=user).values_list("role", flat=True).first()
    return None if role is None else Role(role)


def projects_of(user: User) -> QuerySet[Project]:
    return Project.objects.all() if user.is_superuser else Project.objects.filter(memberships__user=user)


def may_create_projects(user: User) -> bool:
    return user.is_superuser or user.memberships.filter(role=Role.MANAGER).exists()


def _get_access(project_id: int, user: User) -> ProjectAccess:
    """Fetch the project and the user's role in one query, since every request needs both. Outsiders get 404."""
    if user.is_superuser:
        return ProjectAccess(get_object_or_404(Project, pk=project_id), user, Role.MANAGER)
    membership = get_object_or_404(
        Membership.objects.select_related("project"), project__id=min(project_id, 2**63 - 1), user=user.pk
    )
    return ProjectAccess(membership.project, user, Role(membership.role))


def require_role(request: Request, project_id: int, min_role: Role) -> None:
    """Set `request.access`, and require at least `min_role`. To an outsider, the project does not exist."""
    request.access = _get_access(project_id, request.user)
    request.types = request.access.types
    if request.access.role < min_role:
        raise PermissionDenied(
            translate(Message("This needs the role {role}. Ask one of the project's managers.", role=min_role.label))
        )


def project_view(min_role: Role) -> Callable[[View], View]:
    """Decorate a view to require at least `min_role`, and to receive the project instead of its id."""

    def decorate(view: View) -> View:
        @wraps(view)
        def wrapper(request: Request, project_id: int, **kwargs: Any) -> HttpResponseBase:
            require_role(request, project_id, min_role)
            return view(request, request.access.project, **kwargs)

        return wrapper

    return decorate


def context(request: Request) -> dict[str, Any]:
    if not hasattr(request, "access"):
        return {}
    return {
        "project": request.access.project,
        "types": request.types,
        "is_reviewer": request.access.is_reviewer,
        "is_manager": request.access.role >= Role.MANAGER,
    }
