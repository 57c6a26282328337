import json
import secrets
import sys
import urllib.error
import urllib.request
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests import toy
from tests.processes import services
from tests.processes.installation import Site, Visitor
from tests.processes.services import free_port, is_listening, wait_until

RELEASES = Path(__file__).parents[1] / "releases"
KINDS = ("gold", "queries", "dictionary", "samples", "candidates")


def probe(url):
    """As a load balancer asks: by an address that is not the site's."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return json.load(opener.open(urllib.request.Request(url, headers={"Host": "balancer"})))
    except urllib.error.HTTPError as error:
        return error.code


@pytest.mark.services
def test_the_loop_runs_on_machines_that_share_no_disk(deployed, encoder, tmp_path):
    web_port, predictor_port = free_port(), free_port()
    with services.s3() as bucket, ExitStack() as running:
        shared = (
            deployed.environment
            | bucket
            | {
                "WEAKSUP_SECRET_KEY": secrets.token_hex(30),
                "WEAKSUP_URL": f"http://127.0.0.1:{web_port}",
                "WEAKSUP_PREDICTOR_URL": f"http://127.0.0.1:{predictor_port}",
            }
        )
        admin = Site(tmp_path, **shared)
        link = admin.run("link", check=True).stdout.strip()
        worker = "celery -A labeling worker --pool threads --concurrency 1 --queues "
        commands = {
            "web": f"gunicorn labeling.wsgi --bind 127.0.0.1:{web_port} --threads 4",
            "predictor": f"labeling predictor --port {predictor_port}",
            "files": worker + "files",
            "first": worker + "models",
            "second": worker + "models",
        }
        for name, command in commands.items():
            machine = Site(tmp_path, **shared | {"WEAKSUP_HOME": str(tmp_path / name)})
            running.enter_context(machine.running(sys.executable, "-m", *command.split()))
        wait_until(lambda: is_listening(web_port) and is_listening(predictor_port))
        ready = {"database": True, "files": True, "workers": {"files": 1, "models": 2}}
        wait_until(lambda: probe(f"{shared['WEAKSUP_URL']}/readyz") == ready)

        Visitor(link).post("/", name="shop")
        api = admin.api(link)
        for kind, content in (("gold", toy.jsonl(toy.gold())), ("dictionary", toy.large_dictionary(60_000))):
            assert api.ended(api.upload(kind, content))["state"] == "done"
        assert "Made v1" in api.ended(api.post("train", encoder=encoder))["summary"]
        assert "v1 read" in api.ended(api.post("correct"))["summary"]
        assert all(list(tmp_path.glob(f"{name}/cache/*/tagger.json")) for name in ("first", "second"))
        assert len(api.post("predict", texts=["joes in soho"])["predictions"][0]["spans"]) == 2
        assert not [*tmp_path.glob("*/files/*"), *tmp_path.glob("*/cache/*/manifest.jsonl")]

        admin.run("backup", "all.zip", check=True)
        embedded = Site(tmp_path, WEAKSUP_HOME=str(tmp_path / "embedded"))
        embedded.run("restore", "all.zip", check=True)
        assert embedded.export("samples") == admin.export("samples")
        assert "merchant" in embedded.run("predict", "shop", "-", input="joes in soho").stdout

        mistyped = Site(tmp_path, **shared | {"WEAKSUP_FILES_URL": "s3://no-such-bucket"})
        assert mistyped.ask("__import__('django.test').test.Client().get('/readyz').json()['files']") == "False"
        deployed.database.stop()
        assert (probe(f"{shared['WEAKSUP_URL']}/readyz"), probe(f"{shared['WEAKSUP_URL']}/healthz")) == (
            503,
            {"alive": True},
        )


@pytest.mark.parametrize("release", sorted(RELEASES.glob("*.zip")), ids=lambda path: path.stem)
def test_what_a_release_stored_opens_whole_and_moves_through_a_backup(release, site, tmp_path):
    """The zip has a data folder, a backup of it, and what that release exported and predicted."""
    with zipfile.ZipFile(release) as archive:
        archive.extractall(tmp_path / "release")
    expected = json.loads((tmp_path / "release/expected.json").read_bytes())

    def contents(one):
        predicted = toy.parse_lines(one.run("predict", "shop", "-", input="\n".join(toy.MISREAD), check=True).stdout)
        spans = [[[span["start"], span["end"], span["label"]] for span in record["spans"]] for record in predicted]
        return {kind: one.export(kind) for kind in KINDS} | {"predicted": spans}

    if "DATABASE_URL" in site.environment:
        old = Site(tmp_path, WEAKSUP_HOME=str(tmp_path / "release/home"))
        with old.serving():
            old.run("backup", "release/backup.zip", check=True)
        assert contents(old) == expected
    assert site.run("restore", "release/backup.zip").stdout == "Restored the projects: shop.\n"
    assert contents(site) == expected
    assert (
        site.ask("Decision.objects.get().user.check_password('kept password'), Project.objects.create().pk") == "True 2"
    )
    assert "is in use" in site.run("restore", "release/backup.zip").stderr


def test_a_restored_site_finds_new_rows_and_finishes_deletions(tmp_path):
    """Its server had started before, and its libraries are newer than the backup's."""
    old, new = (Site(tmp_path, WEAKSUP_HOME=str(tmp_path / name)) for name in ("old", "new"))
    for name, content in (
        ("small", "ramen\tdish\n"),
        ("large", toy.large_dictionary(9_000)),
        ("later", "udon\tdish\n"),
    ):
        (tmp_path / name).write_text(content)
    old.run("load", "shop", "dictionary", "small", check=True)
    old.run("load", "other", "dictionary", "large", check=True)
    old.ask("__import__('labeling.datasets.deleting').pipeline.deleting.delete_project(Project.objects.get(pk=2))")
    for site in (old, new):
        site.run("link", check=True)
    old.run("backup", "all.zip", check=True)
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    contents = json.loads(members["backup.json"])
    contents["migrations"].append(["axes", "0001_initial"])
    (tmp_path / "all.zip").write_bytes(toy.zipped(members | {"backup.json": json.dumps(contents)}))

    assert new.run("restore", "all.zip").stdout == "Restored the projects: shop.\n"
    new.run("load", "shop", "dictionary", "later", check=True)
    new.ask("Project.objects.create(name='half gone', is_deleted=True)")
    with new.serving() as link:
        wait_until(lambda: new.ask("Project.with_deleted.count()") == "1")
        assert "udon</span>" in Visitor(link).get("/projects/1/dictionary/?q=udo")


def test_the_deployment_check_is_clean_behind_tls(tmp_path):
    result = Site(tmp_path, WEAKSUP_URL="https://ner.example.com").run("check", "--deploy", "--fail-level", "WARNING")
    assert (result.returncode, result.stderr) == (0, "")
