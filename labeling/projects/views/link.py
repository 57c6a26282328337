from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from labeling.projects import links


@login_not_required
def link(request: HttpRequest, token: str) -> HttpResponse:
    found = links.find(token)
    if found is None:
        return render(request, "projects/link_spent.html", status=410)
    visitor = request.user
    posted = request.POST if request.method == "POST" else None
    form: SetPasswordForm | UserCreationForm | None = None
    if found.user:
        form = SetPasswordForm(found.user, posted)
    elif not isinstance(visitor, User):
        form = UserCreationForm(posted)
    if posted is None or (form and not form.is_valid()):
        return render(request, "projects/link.html", {"link": found, "form": form})
    if form:
        login(request, links.redeem(found, form.save), settings.AUTHENTICATION_BACKENDS[-1])
    elif isinstance(visitor, User):
        links.redeem(found, lambda: visitor)
    return redirect("overview", found.project.pk) if found.project else redirect("projects")
