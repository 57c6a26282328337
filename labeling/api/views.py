"""These views let users create and revoke their API tokens."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from labeling.api.tokens import issue
from labeling.common.forms import clean_or_raise
from labeling.common.translation import flash
from labeling.projects.access import Request


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100)


@never_cache
def tokens(request: Request) -> HttpResponse:
    secret = issue(request.user, clean_or_raise(TokenForm(request.POST))["name"]) if request.method == "POST" else ""
    return render(request, "api/tokens.html", {"tokens": request.user.api_tokens.all(), "secret": secret})


@require_POST
def revoke(request: Request, token_id: int) -> HttpResponse:
    token = get_object_or_404(request.user.api_tokens, pk=token_id)
    token.delete()
    flash(request, "Revoked {name}.", name=token.name)
    return redirect("tokens")
