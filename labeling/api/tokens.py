"""Issuing tokens, and knowing a request by its token."""

import hashlib
import secrets
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.utils import timezone
from ninja.security import HttpBearer

from labeling.api.models import Token
from labeling.projects.access import require_role
from labeling.projects.models import Role

# Lets secret scanners, and people, tell what a leaked token is for.
PREFIX = "weaksup_"


def issue(user: User, name: str) -> str:
    secret = PREFIX + secrets.token_urlsafe(32)
    user.api_tokens.create(name=name, hash=_hash(secret))
    return secret


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Bearer(HttpBearer):
    """Also makes the pages' access check, so that an outsider learns nothing from how a request is validated."""

    def __init__(self, needs: Role = Role.ANNOTATOR) -> None:
        super().__init__()
        self.needs = needs

    def authenticate(self, request: Any, token: str) -> User | None:
        found = Token.objects.select_related("user").filter(hash=_hash(token), user__is_active=True).first()
        if found is None:
            return None
        if not found.used_at or timezone.now() - found.used_at > timedelta(minutes=1):
            Token.objects.filter(pk=found.pk).update(used_at=timezone.now())
        request.user = found.user
        if (project_id := request.resolver_match.kwargs.get("project_id")) is not None:
            require_role(request, project_id, self.needs)
        return found.user


ANNOTATOR, REVIEWER, MANAGER = map(Bearer, Role)
