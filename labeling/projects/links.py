"""One-time links create the first account, invite colleagues and reset passwords."""

import hashlib
import secrets
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from labeling.projects.access import role_of
from labeling.projects.models import AccessLink, Project, Role
from weaksup.errors import WeaksupError

Purpose = AccessLink.Purpose
LIFETIME = timedelta(days=7)


def first_account_path() -> str | None:
    """Return the path of a new link that creates the first account, or None if an account exists."""
    if User.objects.exists():
        return None
    AccessLink.objects.filter(purpose=Purpose.FIRST_ACCOUNT).delete()
    return _issue(Purpose.FIRST_ACCOUNT)


def invitation_path(project: Project, *, role: Role, by: User) -> str:
    return _issue(Purpose.INVITATION, project=project, role=role, created_by=by)


def reset_path(user: User, *, by: User) -> str:
    if not may_reset(by, user):
        raise WeaksupError(
            "{user} has access beyond your projects, so only an administrator can reset the password.", user=user
        )
    AccessLink.objects.filter(user=user).delete()
    return _issue(Purpose.PASSWORD_RESET, user=user, created_by=by)


def may_reset(manager: User, user: User) -> bool:
    """Return whether `manager` may reset the password. A reset takes over the account, so it must grant nothing new."""
    if manager.is_superuser:
        return manager.is_active
    roles = {role_of(membership.project, manager) for membership in user.memberships.all()}
    return roles == {Role.MANAGER} and not (user.is_superuser or user.is_staff)


def find(token: str) -> AccessLink | None:
    """Return the link if it is unused, unexpired, and its creator still has the right to issue it."""
    link = AccessLink.objects.filter(token_hash=hash_token(token), expires_at__gt=timezone.now()).first()
    if link is None:
        return None
    if link.created_by is None:
        return None if User.objects.exists() else link
    if link.user:
        return link if link.user.is_active and may_reset(link.created_by, link.user) else None
    return link if link.project and role_of(link.project, link.created_by) == Role.MANAGER else None


@transaction.atomic
def redeem(link: AccessLink, save_user: Callable[[], User]) -> User:
    # Deleting is the claim: of two requests with one link, only one deletes a row.
    if not AccessLink.objects.filter(pk=link.pk).delete()[0]:
        raise WeaksupError("This link has just been used.")
    user = save_user()
    if link.purpose == Purpose.FIRST_ACCOUNT:
        user.is_superuser = user.is_staff = True
        user.save()
    if link.project and link.role:
        link.project.memberships.get_or_create(user=user, defaults={"role": link.role})
    return user


def _issue(purpose: str, **fields: Any) -> str:
    token = secrets.token_urlsafe(24)
    AccessLink.objects.create(
        token_hash=hash_token(token), purpose=purpose, expires_at=timezone.now() + LIFETIME, **fields
    )
    return reverse("link", args=[token])


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
