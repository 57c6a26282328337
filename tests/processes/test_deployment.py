import json
import secrets
import sqlite3
import sys
import urllib.error
import urllib.request
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path

import psycopg2
import pytest

from tests import toy
from tests.processes import services
from tests.processes.installation import Api, Site, Visitor
from tests.processes.services import free_port, is_listening, wait_until

RELEASES = Path(__file__).parents[1] / "releases"
KINDS = ("gold", "queries", "dictionary", "samples", "candidates")
# Left alone, one worker may finish a job before the other has started up. This refuses a machine its second chunk
# until another has had its first.
TAKE_TURNS = """
CREATE TABLE claimants (machine text PRIMARY KEY);
CREATE FUNCTION take_turns() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO claimants VALUES (current_setting('application_name')) ON CONFLICT DO NOTHING;
    IF FOUND OR (SELECT count(*) FROM claimants) > 1 THEN
        RETURN NEW;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER take_turns BEFORE UPDATE OF claimed_at ON jobs_chunk FOR EACH ROW EXECUTE FUNCTION take_turns();
"""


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
        with closing(psycopg2.connect(deployed.database.url)) as database, database:
            database.cursor().execute(TAKE_TURNS)
        worker = "celery -A labeling worker --pool threads --concurrency 1 --queues "
        commands = {
            "web": f"gunicorn labeling.wsgi --bind 127.0.0.1:{web_port} --threads 4",
            "predictor": f"labeling predictor --port {predictor_port}",
            "files": worker + "files",
            "first": worker + "models",
            "second": worker + "models",
        }
        for name, command in commands.items():
            machine = Site(tmp_path, **shared | {"WEAKSUP_HOME": str(tmp_path / name), "PGAPPNAME": name})
            running.enter_context(machine.running(sys.executable, "-m", *command.split()))
        wait_until(lambda: is_listening(web_port) and is_listening(predictor_port))
        ready = {"database": True, "files": True, "workers": {"files": 1, "models": 2}}
        wait_until(lambda: probe(f"{shared['WEAKSUP_URL']}/readyz") == ready)

        Visitor(link).post("/", name="shop")
        api = admin.api(link)
        for kind, content in (("gold", toy.jsonl(toy.gold())), ("dictionary", toy.large_dictionary(10_000))):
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


def test_format_1_keeps_its_groups_stages_decisions_and_tallies_and_its_failed_load_can_be_retried(tmp_path):
    with zipfile.ZipFile(RELEASES / "format-1.zip") as archive:
        archive.extractall(tmp_path)
    site = Site(tmp_path, WEAKSUP_HOME=str(tmp_path / "home"))

    def sql(statement, *values):
        with closing(sqlite3.connect(site.home / "weaksup.sqlite3", timeout=60)) as database, database:
            return database.execute(statement, values).fetchall()

    def stored(column, table):
        return [json.loads(value) for [value] in sql(f'SELECT "{column}" FROM {table} ORDER BY id')]

    def tallies(types):
        keys = f"state, origin, {types}, bar, in_bulk"
        return sql(f"SELECT {keys}, count FROM review_sampletally WHERE count != 0 ORDER BY {keys}")

    group = {"state": "pending", "origin": "query", "type": None, "min_ratio": 0.0, "text": ""}
    old_group = json.dumps(group | {"said": 0, "wanted": 3})
    sql("UPDATE review_bulkapproval SET `group` = ?", old_group)
    sql(
        "INSERT INTO review_audit (`group`, population, drawn, undrawn, created_at, project_id)"
        " VALUES (?, 1, '[54]', '[]', '2027-01-02 14:00:00', 1)",
        old_group,
    )
    # The dictionary's load becomes a failed one, of a file that cannot be read without its options.
    (tmp_path / "dishes").write_text("麻婆豆腐\n", encoding="utf-16-le")
    params = stored("params", "jobs_job")[2] | {"path": str(tmp_path / "dishes")}
    params["plan"]["options"] |= {"encoding": "utf-16-le", "type": "dish"}
    sql("UPDATE jobs_job SET state = 'failed', params = ? WHERE id = 3", json.dumps(params))
    old_stages, old_tallies = stored("stages", "registry_modelversion"), tallies("said, wanted")
    old_decisions = sql("SELECT id, in_force_id FROM review_sample ORDER BY id")
    assert (1, 1) in old_decisions

    token = site.run("token", "tester", check=True).stdout.strip()  # any command migrates

    new_group = group | {"predicted_type": 0, "target_type": 3}
    assert stored("group", "review_audit") == stored("group", "review_bulkapproval") == [new_group]
    assert sql("SELECT id, current_decision_id FROM review_sample ORDER BY id") == old_decisions
    assert tallies("predicted_type, target_type") == old_tallies
    assert sql("SELECT count(*) FROM sqlite_stat1 WHERE idx = 'sample_pattern'") == [(1,)]
    names = [
        ["Seed model", {}],
        ["With the dictionary, before any training", {}],
        ["Samples, and entries swapped into gold", {}],
        ["Self-training on raw queries", {}],
        ["Last pass on gold", {}],
        [
            "A dictionary match wins unless the model finds it {times:.1f} times less likely",
            {"times": pytest.approx(7.389056)},
        ],
    ]
    renamed = [stage | {"name": name} for stage, name in zip(old_stages[1], names, strict=True)]
    assert stored("stages", "registry_modelversion") == [old_stages[0], renamed]

    with site.serving() as link:
        api = Api(link, token)
        api.post("samples/54/decisions", action="reject", token="after")
        assert "1 new" in api.ended(api.post("jobs/3/retry"))["summary"]
    assert sql("SELECT type_id FROM corpus_dictionaryentry WHERE text = '麻婆豆腐'") == [(1,)]
    by_state = dict(sql("SELECT state, sum(count) FROM review_sampletally GROUP BY state"))
    assert by_state == {"approved": 26, "pending": 27, "rejected": 1}


@pytest.mark.slow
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
    deletion = "from labeling.datasets.tasks.delete_project import delete_project as d; d(Project.objects.get(pk=2))"
    old.run("shell", "-c", deletion, check=True)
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
