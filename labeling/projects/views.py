"""These views list projects, redeem one-time links, and serve a project's Settings, Types and Members pages."""

from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from labeling.common.forms import LinesField, about_field, clean_or_raise
from labeling.common.staleness import require_unchanged
from labeling.common.translation import flash, flash_secret, translate
from labeling.projects import links
from labeling.projects.access import Request, may_create_projects, project_view, projects_of, role_of
from labeling.projects.members import change_role, create_project, rename_project
from labeling.projects.models import COLOURS, Project, Role
from labeling.projects.types import MAX_DESCRIPTION_LENGTH, change_type, create_types
from weaksup.errors import WeaksupError, quoted
from weaksup.messages import Message, join_sentences
from weaksup.spans import MAX_LABEL_LENGTH

MAX_GUIDELINES_LENGTH = 20_000
LOCAL_LINK = Message(
    "This link opens only on this machine. To let colleagues in from theirs, start the server with WEAKSUP_URL set "
    "to the address that they reach it at."
)


class ProjectForm(forms.Form):
    name = forms.CharField(max_length=100)


class TypeForm(forms.Form):
    name = forms.CharField(max_length=MAX_LABEL_LENGTH)
    colour = forms.ChoiceField(choices=COLOURS, required=False)
    description = forms.CharField(max_length=MAX_DESCRIPTION_LENGTH, required=False)


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(choices=Role.choices, coerce=lambda value: Role(int(value)))


class SettingsForm(forms.Form):
    name = forms.CharField(max_length=100, required=False)
    guidelines = LinesField(label=_("Guidelines"), max_length=MAX_GUIDELINES_LENGTH, required=False)
    needs_second_approval = forms.BooleanField(required=False)
    double_annotation_percent = forms.IntegerField(label=_("Blind double annotation"), min_value=0, max_value=100)


def projects(request: Request) -> HttpResponse:
    may_create = may_create_projects(request.user)
    if request.method == "POST":
        if not may_create:
            raise PermissionDenied(translate(Message("Only managers can create projects.")))
        project = create_project(clean_or_raise(ProjectForm(request.POST))["name"], manager=request.user)
        return redirect("overview", project.pk)
    rows = projects_of(request.user).prefetch_related("types")
    return render(request, "projects/list.html", {"projects": rows, "may_create": may_create})


@login_not_required
def link(request: HttpRequest, token: str) -> HttpResponse:
    access_link = links.find(token)
    if access_link is None:
        if request.session.get("redeemed") == links.hash_token(token):  # a second click, or Back
            return redirect("projects")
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
    request.session["redeemed"] = links.hash_token(token)
    return redirect("overview", access_link.project.pk) if access_link.project else redirect("projects")


@project_view(Role.MANAGER)
def project_settings(request: Request, project: Project) -> HttpResponse:
    if request.method != "POST":
        return render(request, "projects/settings.html", {"max_length": MAX_GUIDELINES_LENGTH})
    values = clean_or_raise(SettingsForm(request.POST))
    with project.locked():
        require_unchanged(request, Project.objects.filter(pk=project.pk))
        with about_field("name"):
            rename_project(project, values.pop("name") or project.name)
        Project.objects.filter(pk=project.pk).update(**values)
    flash(request, "Saved the settings.")
    return redirect("settings", project.pk)


@project_view(Role.MANAGER)
def types(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        name = clean_or_raise(TypeForm(request.POST))["name"]
        if not create_types(project, [name]):
            raise WeaksupError("There is already a type {name}.", name=quoted(name))
        return redirect("types", project.pk)
    return render(request, "projects/types.html", {"colours": COLOURS, "max_length": MAX_DESCRIPTION_LENGTH})


@require_POST
@project_view(Role.MANAGER)
def edit_type(request: Request, project: Project, type_id: int) -> HttpResponse:
    with project.locked():
        entity_type = get_object_or_404(project.live_types, pk=type_id)
        values = clean_or_raise(TypeForm(request.POST))
        require_unchanged(request, [entity_type])
        with about_field("name"):
            change_type(entity_type, **values | {"colour": values["colour"] or entity_type.colour})
    flash(request, "Saved {name}.", name=values["name"])
    return redirect("types", project.pk)


@project_view(Role.MANAGER)
def members(request: Request, project: Project) -> HttpResponse:
    memberships = project.memberships.select_related("user").order_by("user__username")
    return render(request, "projects/members.html", {"memberships": memberships, "roles": Role.choices})


@require_POST
@project_view(Role.MANAGER)
def invite(request: Request, project: Project) -> HttpResponse:
    role = clean_or_raise(RoleForm(request.POST))["role"]
    advice = Message("Send this to one colleague, who gets the role {role}.", role=role.label)
    return _show_link(request, links.invitation_path(project, role=role, by=request.user), advice)


@require_POST
@project_view(Role.MANAGER)
def reset_password(request: Request, project: Project, membership_id: int) -> HttpResponse:
    user = get_object_or_404(project.memberships, pk=membership_id).user
    advice = Message("Send this to {user} to set a password.", user=user)
    return _show_link(request, links.reset_path(user, by=request.user), advice)


@require_POST
@project_view(Role.MANAGER)
def change_member(request: Request, project: Project, membership_id: int) -> HttpResponse:
    with project.locked():
        membership = get_object_or_404(project.memberships, pk=membership_id)
        role = None if "remove" in request.POST else clean_or_raise(RoleForm(request.POST))["role"]
        require_unchanged(request, [membership])
        change_role(membership, role)
    if role:
        flash(request, "{user} has the role {role}.", user=membership.user, role=role.label)
    else:
        flash(request, "{user} is no longer a member.", user=membership.user)
    return redirect("members", project.pk) if role_of(project, request.user) == Role.MANAGER else redirect("projects")


def _show_link(request: Request, path: str, advice: Message) -> HttpResponse:
    site = settings.WEAKSUP_URL or request.build_absolute_uri("/").rstrip("/")
    terms = Message("It works once, for seven days, and is not shown again.")
    flash_secret(request, site + path, join_sentences([advice, terms]))
    if urlsplit(site).hostname in ("localhost", "127.0.0.1", "::1"):
        messages.warning(request, translate(LOCAL_LINK))
    return redirect("members", request.access.project.pk)
