from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_not_required
from django.urls import path, reverse_lazy
from django.views.i18n import set_language

from labeling.projects.views import home, link, members, settings, types

site_patterns = [
    path("", home.projects, name="projects"),
    path("link/<str:token>/", link.link, name="link"),
    path("sign-in/", auth.LoginView.as_view(template_name="projects/sign_in.html"), name="sign-in"),
    path("language/", login_not_required(set_language), name="language"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign-out"),
    path(
        "password/",
        auth.PasswordChangeView.as_view(template_name="projects/password.html", success_url=reverse_lazy("projects")),
        name="password",
    ),
]

urlpatterns = [
    path("settings/", settings.settings, name="settings"),
    path("rename/", settings.rename, name="rename-project"),
    path("types/", types.types, name="types"),
    path("types/<int:type_id>/", types.change, name="change-type"),
    path("members/", members.members, name="members"),
    path("members/invite/", members.invite, name="invite"),
    path("members/<int:membership_id>/", members.change_member, name="change-member"),
    path("members/<int:membership_id>/reset/", members.reset_password, name="reset-password"),
]
