"""This module issues API tokens, authenticates requests by them, and serves the page that lists and revokes them."""

import secrets
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST
from ninja.security import HttpBearer

from labeling.api.models import Token
from labeling.common.forms import clean_or_raise
from labeling.common.translation import flash, flash_secret
from labeling.projects.access import Request, require_role
from labeling.projects.links import hash_token
from labeling.projects.models import Role
from weaksup.messages import Message

# The prefix lets people and secret scanners tell what a leaked token is for.
PREFIX = "weaksup_"


def issue(user: User, name: str) -> str:
    secret = PREFIX + secrets.token_urlsafe(32)
    user.api_tokens.create(name=name, hash=hash_token(secret))
    return secret


class Bearer(HttpBearer):
    """This also checks project access, before validation, so that an outsider learns nothing from validation errors."""

    def __init__(self, min_role: Role = Role.ANNOTATOR) -> None:
        super().__init__()
        self.min_role = min_role

    def authenticate(self, request: Any, token: str) -> User | None:
        api_token = Token.objects.select_related("user").filter(hash=hash_token(token), user__is_active=True).first()
        if api_token is None:
            return None
        if not api_token.used_at or timezone.now() - api_token.used_at > timedelta(minutes=1):
            Token.objects.filter(pk=api_token.pk).update(used_at=timezone.now())
        request.user = api_token.user
        if (project_id := request.resolver_match.kwargs.get("project_id")) is not None:
            require_role(request, project_id, self.min_role)
        return api_token.user


ANNOTATOR, REVIEWER, MANAGER = map(Bearer, Role)


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100)


def token_list(request: Request) -> HttpResponse:
    if request.method != "POST":
        return render(request, "api/tokens.html", {"tokens": request.user.api_tokens.all()})
    secret = issue(request.user, clean_or_raise(TokenForm(request.POST))["name"])
    flash_secret(request, secret, Message("Copy it now: it is not shown again."))
    return redirect("tokens")


@require_POST
def revoke(request: Request, token_id: int) -> HttpResponse:
    token = get_object_or_404(request.user.api_tokens, pk=token_id)
    token.delete()
    flash(request, "Revoked {name}.", name=token.name)
    return redirect("tokens")
