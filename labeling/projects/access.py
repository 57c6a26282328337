"""The one access check."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from labeling.projects.models import Membership, Project, Role
from labeling.projects.types import Types

View = Callable[..., HttpResponseBase]


class Request(HttpRequest):
    """A signed-in request, as `project_view` hands it on."""

    user: User
    project: Project
    role: Role
    types: Types


def role_in(project: Project, user: User) -> Role | None:
    """Administrators manage every project."""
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


def project_view(needs: Role) -> Callable[[View], View]:
    """Calls the view with its project. To an outsider, the project does not exist."""

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: Request, project_id: int, **arguments: Any) -> HttpResponseBase:
            project = get_object_or_404(Project, pk=project_id)
            role = role_in(project, request.user)
            if role is None:
                raise Http404
            request.project, request.role, request.types = project, role, Types(project)
            if role < needs:
                raise PermissionDenied(f"This is for {needs.label.lower()}s. Ask one of the project's managers.")
            return view(request, project, **arguments)

        return checked

    return decorate


def context(request: Request) -> dict[str, Any]:
    if not hasattr(request, "project"):
        return {}
    return {
        "project": request.project,
        "types": request.types,
        "is_reviewer": request.role >= Role.REVIEWER,
        "is_manager": request.role >= Role.MANAGER,
    }
