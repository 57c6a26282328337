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
    access_link = links.find(token)
    if access_link is None:
        return render(request, "projects/link_spent.html", status=410)
    visitor = request.user
    data = request.POST if request.method == "POST" else None
    form: SetPasswordForm | UserCreationForm | None = None
    if access_link.user:
        form = SetPasswordForm(access_link.user, data)
    elif not isinstance(visitor, User):
        form = UserCreationForm(data)
    if data is None or (form and not form.is_valid()):
        return render(request, "projects/link.html", {"link": access_link, "form": form})
    if form:
        login(request, links.redeem(access_link, form.save), settings.AUTHENTICATION_BACKENDS[-1])
    elif isinstance(visitor, User):
        links.redeem(access_link, lambda: visitor)
    return redirect("overview", access_link.project.pk) if access_link.project else redirect("projects")
