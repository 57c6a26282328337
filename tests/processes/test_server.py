import json
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests import toy
from tests.processes import services
from tests.processes.installation import ROOT, Site, Visitor, is_running
from tests.processes.services import wait_until

JOBS = "/projects/1/jobs/"


def test_the_whole_loop_on_real_workers(site, encoder):
    site.load_toy()
    with site.serving() as link:
        visitor = Visitor(link)
        visitor.post("/projects/1/train/", encoder=encoder)
        visitor.wait_for(JOBS, "Made v1")
        visitor.post("/projects/1/correct/", strategy="closest")
        visitor.wait_for(JOBS, "v1 read")
        visitor.post("/projects/1/samples/bulk/", min_ratio=0)
        visitor.post("/projects/1/jobs/start/finetune/", recipe="replay")
        visitor.wait_for(JOBS, "Made v2")
        assert ">merchant<" in visitor.post("/projects/1/models/playground/", text=toy.MISREAD[0], version=2)
        children = site.descendants()
    assert site.server.returncode == 0
    assert len(children) >= 4
    assert not any(map(is_running, children))
    assert json.loads(site.run("evaluate", "shop", "--model", 2, "--json").stdout)["f1"] > 0.8
    assert (Path(site.environment["WEAKSUP_HOME"]) / "weaksup.sqlite3").exists() != ("DATABASE_URL" in site.environment)


def test_predictions_follow_activations_and_edits_and_none_is_dropped(tmp_path, encoder):
    site = Site(tmp_path)
    site.load_toy()
    site.run("train", "shop", "--encoder", encoder, check=True)
    site.run("finetune", "shop", check=True)
    with site.serving() as link:
        Visitor(link)
        api = site.api(link).post
        api("models/1/activate")

        def labels(text, **options):
            answer = api("predict", texts=[text], **options)
            return answer["model"], *(span["label"] for span in answer["predictions"][0]["spans"])

        with ThreadPoolExecutor(8) as pool:
            answers = [pool.submit(labels, "joes in soho" + " " * (number % 150)) for number in range(400)]
            answers[100].result()
            api("models/2/activate")
            answers += [pool.submit(labels, "joes in soho")]
        assert {answer.result() for answer in answers} == {(1, "merchant", "place"), (2, "merchant", "place")}

        assert "rating" not in labels("best ramen at joes")
        (tmp_path / "more.tsv").write_text("text\ttype\nbest\trating\n")
        site.run("load", "shop", "dictionary", "more.tsv", check=True)
        assert labels("best ramen at joes")[:2] == (2, "rating")
        assert labels("best", matching="plain") == (None, "rating")

        os.kill(site.process("predictor"), signal.SIGKILL)
        assert labels("joes in soho") == (2, "merchant", "place")


@pytest.mark.services
@pytest.mark.slow
def test_the_database_tests_pass_on_postgresql_too():
    with services.postgresql() as database:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-n", "2", "tests/labeling"]
        result = subprocess.run(command, env=environment | {"WEAKSUP_TEST_DATABASE_URL": database.url}, cwd=ROOT)
    assert result.returncode == 0


@pytest.mark.slow
def test_the_demo_serves_at_once_soon_has_samples_and_dies_with_its_supervisor(tmp_path, encoder):
    site = Site(tmp_path)
    with site.serving("demo", "--encoder", encoder) as link:
        assert link.startswith("http://127.0.0.1:")
        visitor = Visitor(link)
        assert "本地搜索" in visitor.get("/")
        assert "already running" in site.run("serve", "--port", 0).stderr
        visitor.wait_for("/projects/1/review/", "The dictionary says")
        children = site.descendants()
        site.server.kill()
        wait_until(lambda: not any(map(is_running, children)), 10)
    assert stat.S_IMODE((Path(site.environment["WEAKSUP_HOME"]) / "secret_key").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["load", "shop", "train", "missing.jsonl"], {}, "missing.jsonl cannot be read"),
        (["load", "shop", "nonsense", "x"], {}, "invalid choice"),
        (["backup", "nightly.zip"], {}, "holds no data"),
        (["serve"], {"WEAKSUP_URL": "example.com"}, "WEAKSUP_URL must look like"),
    ],
)
def test_a_command_fails_with_one_line_and_a_status(tmp_path, arguments, settings, message):
    result = Site(tmp_path, **settings).run(*arguments)
    assert result.returncode != 0
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert message in result.stderr


@pytest.mark.parametrize("arguments", [["export", "shop", "gold"], ["load", "--help"]])
def test_a_command_that_brings_no_data_makes_no_data_folder(tmp_path, arguments):
    site = Site(tmp_path)
    site.run(*arguments)
    assert not site.home.exists()
