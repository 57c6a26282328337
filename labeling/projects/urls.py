from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_not_required
from django.urls import path, reverse_lazy
from django.views.i18n import set_language

from labeling.projects import views

password = auth.PasswordChangeView.as_view(template_name="projects/password.html", success_url=reverse_lazy("projects"))

site_patterns = [
    path("", views.projects, name="projects"),
    path("link/<str:token>/", views.link, name="link"),
    path("sign-in/", auth.LoginView.as_view(template_name="projects/sign_in.html"), name="sign-in"),
    path("language/", login_not_required(set_language), name="language"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign-out"),
    path("password/", password, name="password"),
]

urlpatterns = [
    path("settings/", views.project_settings, name="settings"),
    path("types/", views.types, name="types"),
    path("types/<int:type_id>/", views.edit_type, name="change-type"),
    path("members/", views.members, name="members"),
    path("members/invite/", views.invite, name="invite"),
    path("members/<int:membership_id>/", views.change_member, name="change-member"),
    path("members/<int:membership_id>/reset/", views.reset_password, name="reset-password"),
]
