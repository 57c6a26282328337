import errno
import gzip
import random
import re
import signal
import zipfile
from datetime import timedelta
from pathlib import Path
from unittest.mock import Mock

import pytest
from axes.models import AccessAttempt
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.db.models import F
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from labeling.common import files
from labeling.common.output import output_file
from labeling.corpus.models import DictionaryEntry
from labeling.datasets.bad_rows import BadRowsWriter, open_bad_rows
from labeling.datasets.tasks import delete_project
from labeling.jobs import dispatch, inputs
from labeling.projects.members import create_project
from labeling.projects.models import Project, Role
from labeling.registry import evaluation, versions
from tests import toy
from tests.labeling.test_pages import urls_of
from weaksup import formats
from weaksup.errors import WeaksupError

# Who may ask for each route outside a project. `test_pages` and `test_api` walk the projects' own.
PUBLIC = {"link/<str:token>/", "sign-in/", "language/", "api/", "api/docs", "api/openapi.json", "admin/login/"}
SIGNED_IN = {"", "sign-out/", "password/", "tokens/", "tokens/<int:token_id>/revoke/"}


def routes(patterns, prefix=""):
    for pattern in patterns:
        route = prefix + str(pattern.pattern)
        yield from routes(pattern.url_patterns, route) if isinstance(pattern, URLResolver) else [route]


def test_every_other_route_is_known_and_asks_for_what_it_should(member):
    visitors = {"anonymous": Client()} | {role: member(role) for role in (None, *Role)}
    for route in routes(get_resolver().url_patterns):
        if route.startswith("projects/<int:project_id>/") or route.startswith("api/projects/<int:project_id>"):
            continue
        url = "/" + re.sub(r"\(\?P<.*\)|<[^>]+>", "auth" if "app_label" in route else "1", route)
        url = url.replace("^", "").replace("$", "")
        for who, visitor in visitors.items():
            answer = visitor.get(url)
            sent_to = answer.get("Location", "")
            if route == "api/projects":
                assert answer.status_code == 401
            elif route.startswith("admin/") and route not in PUBLIC:
                assert sent_to.startswith(("/admin/login/", "/sign-in/")) or sent_to == "/admin/", (route, who)
            else:
                assert route in PUBLIC | SIGNED_IN, route
                assert sent_to.startswith("/sign-in/") == (route in SIGNED_IN and who == "anonymous"), (route, who)


def test_sign_in_is_refused_for_a_while_after_ten_wrong_passwords(client, django_user_model):
    django_user_model.objects.create_user("user", password="right")

    def sign_in(password):
        return client.post(reverse("sign-in"), {"username": "user", "password": password}).status_code

    assert [*map(sign_in, ["wrong"] * 10), sign_in("right")] == [200] * 9 + [429] * 2
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=6))
    assert sign_in("right") == 302


def test_the_policy_allows_no_inline_script(client):
    policy = client.get(reverse("sign-in"))["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy


def test_a_deleted_version_frees_its_files_and_keeps_its_samples_and_its_number(corrected, weaksup, member, export):
    manager = member()

    def delete(number):
        return manager.post(reverse("delete-version", args=[corrected.pk, number]), follow=True).text

    weaksup("finetune", "shop")
    first, second = corrected.versions.all()
    versions.activate(second)
    weaksup("correct", "shop")
    samples = export("samples")
    assert "v2 is active or pinned" in delete(2)
    assert "v1 is the seed model of v2" in delete(1)
    versions.activate(first)
    assert "nothing depends on take 1 MB" in manager.get(reverse("models", args=[corrected.pk])).text
    assert "Deleted v2" in delete(2)
    assert list(files.list_files(second.folder)) == [f"{second.folder}/manifest.jsonl"]
    assert export("samples") == samples
    with pytest.raises(CommandError, match="no model 2"):
        weaksup("evaluate", "shop", "--model", 2)
    assert "Made v3" in weaksup("finetune", "shop")


def test_a_project_is_deleted_with_its_files_only_when_its_name_is_typed(corrected, member, weaksup):
    manager, url = member(Role.MANAGER), reverse("delete-project", args=[corrected.pk])
    weaksup("finetune", "shop")
    urls_of(corrected, manager.user)
    assert "nothing was deleted" in manager.post(url, {"name": "other"}, follow=True).text
    assert default_storage.exists(corrected.folder)
    manager.post(url, {"name": "shop"})
    assert Project.objects.count() == DictionaryEntry.objects.count() == 0
    assert not default_storage.exists(corrected.folder)


def test_a_deletion_that_is_cut_short_shows_nothing_and_is_finished_later(corrected, monkeypatch):
    default_storage.save(f"{corrected.folder}/uploads/one", ContentFile(b"text"))
    with monkeypatch.context() as killed:
        killed.setattr(files, "delete_folder", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            delete_project.delete_project(corrected)
    assert not Project.objects.exists()
    create_project("shop")
    delete_project.finish_deletions()
    assert list(Project.with_deleted.values_list("name", flat=True)) == ["shop"]
    assert not default_storage.exists(corrected.folder)


def test_the_files_of_a_training_that_was_killed_go_with_the_next(corrected, weaksup, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr(files, "delete_folder", Mock())
        killed.setattr(evaluation, "evaluate", Mock(side_effect=MemoryError))
        with pytest.raises(CommandError, match="MemoryError"):
            weaksup("finetune", "shop")
    models = f"{corrected.folder}/models"
    assert len(default_storage.listdir(models)[0]) == 1
    weaksup("finetune", "shop")
    assert [f"{models}/{name}" for name in default_storage.listdir(models)[0]] == [corrected.versions.last().folder]


def test_an_upload_outlives_a_fault_of_the_disk_and_loads_on_a_retry(project, member, work, monkeypatch):
    manager, upload = member(), SimpleUploadedFile("a.csv", b"text,type\nudon,dish\ntacos\n")
    preview = manager.post(reverse("load", args=[project.pk]), {"kind": "dictionary", "upload": upload}).url
    manager.post(preview, {"action": "load-good"})
    with monkeypatch.context() as full:
        full.setattr(BadRowsWriter, "add", Mock(side_effect=OSError(errno.ENOSPC, "No space left on device")))
        work()
    assert "No space left" in project.jobs.get().summary
    manager.post(reverse("retry-job", args=[project.pk, project.jobs.get().pk]))
    work()
    assert DictionaryEntry.objects.get().text == "udon"


def test_a_damaged_gzip_is_not_kept_for_a_retry(project):
    packed = gzip.compress(b"text,type\nudon,dish\n")[:-8] + bytes(8)
    file = inputs.store_upload(project, SimpleUploadedFile("a.csv.gz", packed))
    job = project.jobs.create(kind="load", queue="files", title="Load", state="failed")
    with pytest.raises(WeaksupError, match="CRC"), inputs.open_inputs(Mock(job=job), file) as [path]:
        formats.read_entries(path)
    assert not default_storage.exists(file["upload"])


def test_a_retry_does_not_offer_the_report_of_the_job_before(project, member):
    job = project.jobs.create(kind="load", queue="files", title="Load", state="failed", params={"left_out": 2})
    assert open_bad_rows(dispatch.retry(job, by=member().user)) is None


def test_a_damaged_backup_replaces_no_stored_file(weaksup, file):
    name = default_storage.save("projects/kept", ContentFile(b"whole"))
    backup = toy.zipped(
        {"backup.json": '{"format": 1, "migrations": []}', f"files/{name}": random.Random(0).randbytes(256)}
    )
    with pytest.raises(CommandError, match="is damaged"):
        weaksup("restore", file(backup.replace(random.Random(0).randbytes(256)[:8], bytes(8))))
    assert default_storage.open(name).read() == b"whole"


@pytest.mark.parametrize(
    ("members", "message"),
    [({"other": ""}, "not a Weaksup backup"), ({"backup.json": '{"format": 2, "migrations": []}'}, "newer Weaksup")],
)
def test_what_is_no_backup_of_this_release_is_refused(weaksup, file, members, message):
    with pytest.raises(CommandError, match=message):
        weaksup("restore", file(toy.zipped(members)))


def test_an_output_that_is_interrupted_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "model.zip"
    path.write_text("earlier")

    def write():
        with output_file(str(path)) as file:
            file.write(b"half")
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(KeyboardInterrupt):
        write()
    assert [(one.name, one.read_text()) for one in tmp_path.iterdir()] == [("model.zip", "earlier")]


@pytest.mark.django_db(transaction=True)
def test_a_damaged_model_is_named_and_a_backup_saves_all_the_rest(loaded, weaksup, encoder, tmp_path, file):
    weaksup("train", "shop", "--encoder", encoder)
    backup = tmp_path / "nightly.zip"
    weaksup("backup", backup)
    good, weights = backup.read_bytes(), Path(default_storage.path(loaded.versions.get().folder), "weights.safetensors")
    for damage in (lambda: weights.write_bytes(weights.read_bytes()[:-1] + b"!"), weights.unlink):
        damage()
        for command in (["predict", "shop", file("ramen")], ["download", "shop", "-o", tmp_path / "model.zip"]):
            with pytest.raises(CommandError, match="v1 is damaged"):
                weaksup(*command)
        with pytest.raises(CommandError, match="damaged or missing: v1 of shop"):
            weaksup("backup", backup)
    assert "tables/corpus_query.jsonl" in zipfile.ZipFile(backup).namelist()
    assert Path(f"{backup}.before-damage").read_bytes() == good != backup.read_bytes()
