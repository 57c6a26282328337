import re
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from labeling.projects import links
from labeling.projects.access import role_of
from labeling.projects.members import change_role, create_project
from labeling.projects.models import AccessLink, Role
from weaksup.errors import WeaksupError

PASSWORD = "correct horse battery"


def secret_on(page):
    return re.search(r'<input readonly value="([^"]+)"', page.text)[1]


def sign_up(path, name):
    return Client().post(path, {"username": name, "password1": PASSWORD, "password2": PASSWORD})


def test_the_first_link_makes_an_administrator_once():
    path = links.first_account_path()
    assert path.split("/")[-2] not in AccessLink.objects.get().token_hash
    assert [sign_up(path, name).status_code for name in ("first", "second")] == [302, 410]
    assert User.objects.get().is_superuser
    assert links.first_account_path() is None


def test_a_weak_password_does_not_spend_the_link():
    path = links.first_account_path()
    assert "too short" in Client().post(path, {"username": "a", "password1": "x", "password2": "x"}).text
    assert sign_up(path, "a").status_code == 302


def test_an_invitation_brings_in_a_new_colleague_or_an_existing_one(project, member):
    manager, outsider = member(), member(None)

    def invitation():
        return secret_on(manager.post(reverse("invite", args=[project.pk]), {"role": Role.REVIEWER}, follow=True))

    sign_up(invitation(), "new")
    outsider.post(invitation())
    new = User.objects.get(username="new")
    assert role_of(project, new) == role_of(project, outsider.user) == Role.REVIEWER
    assert not new.is_superuser


@pytest.mark.parametrize(("site", "warned"), [("http://127.0.0.1:8000", True), ("https://ner.example.com", False)])
def test_an_invitation_says_when_other_machines_cannot_open_it(project, member, settings, site, warned):
    settings.WEAKSUP_URL = site
    page = member().post(reverse("invite", args=[project.pk]), {"role": Role.REVIEWER}, follow=True)
    assert ("only on this machine" in page.text) == warned


def test_a_link_ends_with_its_time_or_its_makers_role(project, member):
    manager = member().user
    expired, orphaned = (links.invitation_path(project, role=Role.MANAGER, by=manager) for _ in range(2))
    AccessLink.objects.filter(pk=AccessLink.objects.first().pk).update(expires_at=timezone.now())
    assert [Client().get(path).status_code for path in (expired, orphaned)] == [410, 200]
    manager.memberships.all().delete()
    assert Client().get(orphaned).status_code == 410


def test_a_reset_link_sets_the_password_and_ends_old_sessions(project, member):
    colleague = member(Role.ANNOTATOR)
    path = links.reset_path(colleague.user, by=member().user)
    Client().post(path, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert (
        Client().post(reverse("sign-in"), {"username": colleague.user.username, "password": PASSWORD}).status_code
        == 302
    )
    assert colleague.get(reverse("projects")).status_code == 302


def test_a_manager_cannot_take_an_account_that_reaches_beyond_their_projects(project, member):
    manager, colleague, administrator = member().user, member(Role.ANNOTATOR).user, member(Role.ANNOTATOR).user
    earlier = links.reset_path(colleague, by=manager)
    create_project("secret", manager=colleague)
    administrator.is_superuser = True
    for user in (colleague, administrator):
        with pytest.raises(WeaksupError, match="only an administrator"):
            links.reset_path(user, by=manager)
    assert Client().get(earlier).status_code == 410


def test_the_only_manager_cannot_step_down(project, member):
    with pytest.raises(WeaksupError, match="only manager"):
        change_role(member().user.memberships.get(), Role.ANNOTATOR)


def test_annotators_neither_create_projects_nor_see_others(project, member):
    create_project("secret")
    annotator = member(Role.ANNOTATOR)
    assert annotator.post(reverse("projects"), {"name": "mine"}).status_code == 403
    assert list(annotator.get(reverse("projects")).context["projects"]) == [project]


def test_only_an_administrator_names_a_folder_as_the_encoder(loaded, member, encoder):
    page = member().post(reverse("train", args=[loaded.pk]), {"encoder": encoder}, follow=True)
    assert "Only an administrator" in page.text
    assert not loaded.jobs.filter(kind="train").exists()


def test_a_name_that_is_a_folder_only_where_the_worker_runs_is_refused(loaded, member, encoder, work, monkeypatch):
    member().post(reverse("train", args=[loaded.pk]), {"encoder": Path(encoder).name})
    monkeypatch.chdir(Path(encoder).parent)
    work()
    assert "Only an administrator" in loaded.jobs.first().summary
