from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from labeling.common.forms import clean_or_raise
from labeling.common.translation import flash, translate
from labeling.projects import links
from labeling.projects.access import Request, project_view, role_of
from labeling.projects.forms import RoleForm
from labeling.projects.members import change_role
from labeling.projects.models import Project, Role
from weaksup.messages import Message


@project_view(Role.MANAGER)
def members(request: Request, project: Project) -> HttpResponse:
    return _render_members(request, project)


@require_POST
@project_view(Role.MANAGER)
def invite(request: Request, project: Project) -> HttpResponse:
    role = clean_or_raise(RoleForm(request.POST))["role"]
    path = links.invitation_path(project, role=role, by=request.user)
    return _render_members(
        request, project, path, Message("Send this to one colleague, who gets the role {role}.", role=role.label)
    )


@require_POST
@project_view(Role.MANAGER)
def reset_password(request: Request, project: Project, membership_id: int) -> HttpResponse:
    user = get_object_or_404(project.memberships, pk=membership_id).user
    return _render_members(
        request,
        project,
        links.reset_path(user, by=request.user),
        Message("Send this to {user} to set a password.", user=user),
    )


@require_POST
@project_view(Role.MANAGER)
def change_member(request: Request, project: Project, membership_id: int) -> HttpResponse:
    membership = get_object_or_404(project.memberships, pk=membership_id)
    role = None if "remove" in request.POST else clean_or_raise(RoleForm(request.POST))["role"]
    change_role(membership, role)
    if role:
        flash(request, "{user} has the role {role}.", user=membership.user, role=role.label)
    else:
        flash(request, "{user} is no longer a member.", user=membership.user)
    return redirect("members", project.pk) if role_of(project, request.user) == Role.MANAGER else redirect("projects")


def _render_members(request: Request, project: Project, link_path: str = "", advice: str = "") -> HttpResponse:
    site = settings.WEAKSUP_URL or request.build_absolute_uri("/").rstrip("/")
    context = {
        "memberships": project.memberships.select_related("user").order_by("user__username"),
        "roles": Role.choices,
        "link": site + link_path if link_path else "",
        "is_local": urlsplit(site).hostname in ("localhost", "127.0.0.1", "::1"),
        "advice": translate(advice),
    }
    return render(request, "projects/members.html", context)
