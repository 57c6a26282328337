"""Database tests. Jobs run in this process; `tests/processes` has the real workers."""

import io
import shutil
import uuid
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.test import Client
from django.utils import translation

from labeling.jobs import dispatch
from labeling.jobs.models import Job
from labeling.projects.members import create_project
from labeling.projects.models import Role
from labeling.projects.types import ProjectTypes
from labeling.registry.versions import activate
from tests import toy
from weaksup.formats.objects import write_objects
from weaksup.training import auto, cold_start


@pytest.fixture(autouse=True)
def _database_and_short_recipes(db, monkeypatch):
    monkeypatch.setattr(auto, "DICTIONARY_STEPS", 10)
    monkeypatch.setattr(auto, "SELF_TRAINING_STEPS", 10)
    monkeypatch.setattr(cold_start, "STEPS", 10)


@pytest.fixture(autouse=True)
def _own_storage(settings, tmp_path_factory):
    """Project numbers are used again once a test has rolled back."""
    settings.MEDIA_ROOT = tmp_path_factory.mktemp("files")


@pytest.fixture(autouse=True)
def _english():
    """A request leaves its language active in the thread."""
    yield
    translation.deactivate()


@pytest.fixture
def weaksup():
    """Runs a command and returns its standard output."""

    def run(*arguments):
        output = io.StringIO()
        call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
        return output.getvalue()

    return run


@pytest.fixture
def project():
    return create_project("shop")


@pytest.fixture
def load(weaksup, project, file):
    return lambda kind, content, *options: weaksup("load", "shop", kind, file(content, f"{kind}.txt"), *options)


@pytest.fixture
def export(weaksup):
    return lambda kind: toy.parse_lines(weaksup("export", "shop", kind))


@pytest.fixture
def loaded(project, load):
    load("train", toy.jsonl(toy.gold()[:60]))
    load("dev", toy.jsonl(toy.gold()[60:]))
    load("dictionary", toy.dictionary_tsv())
    return project


@pytest.fixture
def add_version(loaded, seed_folder, encoder):
    """Makes the ready-trained toy model the active version, as a training would."""

    def add():
        folder = f"models/{uuid.uuid4().hex}"
        shutil.copytree(seed_folder, default_storage.path(folder))
        learned = ({"text": record.text, "source": "gold"} for record in toy.gold()[:60])
        Path(default_storage.path(folder), "manifest.jsonl").write_text("".join(write_objects(learned)))
        version = loaded.versions.create(
            number=loaded.versions.count() + 1,
            recipe="seed",
            settings={"tagger": "transformer", "encoder": encoder, "layers": None},
            random_seed=0,
            folder=folder,
            type_ids=[ProjectTypes(loaded).ids[name] for name in ("dish", "merchant", "place")],
            trained_on={"gold": 60},
            seconds_per_character=1e-4,
            promoted=True,
            evaluated=True,
        )
        activate(version)
        return version

    return add


@pytest.fixture
def seeded(loaded, add_version):
    add_version()
    return loaded


@pytest.fixture
def corrected(seeded, weaksup):
    weaksup("correct", "shop")
    return seeded


@pytest.fixture
def member(project):
    """A signed-in client of a new member, who is its `user`."""

    def join(role=Role.MANAGER):
        client = Client()
        client.user = User.objects.create_user(f"user{User.objects.count()}")
        if role:
            project.memberships.create(user=client.user, role=role)
        client.force_login(client.user)
        return client

    return join


@pytest.fixture
def work():
    """Does what a worker would, until no job is queued."""

    def drain():
        for job in Job.objects.filter(state="queued").order_by("pk"):
            call_command("run_job", job.pk, dispatch.claim(job.pk))

    return drain
