"""Real processes are killed in the middle of real work."""

import os
import shutil
import signal
import subprocess
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError

import pytest
import redis

from tests import toy
from tests.llm_server import LlmServer
from tests.processes.installation import Site, Visitor
from tests.processes.services import wait_until

pytestmark = pytest.mark.faults


@contextmanager
def at_work(site, encoder):
    """A server with a seed model. Yields its API."""
    site.load_toy()
    with site.serving() as link:
        Visitor(link)
        api = site.api(link)
        assert api.ended(api.post("train", encoder=encoder))["state"] == "done"
        yield api


def assert_each_sample_is_stored_once(site, job):
    texts = [sample["text"] for sample in site.export("samples")]
    assert job["state"] == "done"
    assert f"made {len(texts):,} samples" in job["summary"]
    assert len(texts) == len(set(texts)) > 1_000


def test_a_load_a_correction_and_a_training_each_outlive_their_worker(site, encoder):
    with at_work(site, encoder) as api:
        before, worker = site.export("dictionary"), site.process("worker files")
        job = api.upload("dictionary", toy.large_dictionary(40_000))
        api.under_way(job, least=0)  # it may be done before its second report
        os.killpg(worker, signal.SIGKILL)
        assert site.export("dictionary") == before
        assert api.ended(job)["state"] == "done"
        assert len(site.export("dictionary")) == len(before) + 40_000

        worker, job = site.process("worker models"), api.post("correct")
        api.under_way(job)
        os.killpg(worker, signal.SIGKILL)
        assert_each_sample_is_stored_once(site, api.ended(job))

        worker, job = site.process("worker models"), api.post("train", encoder=encoder, tagger="lattice")
        wait_until(lambda: list(site.home.glob("work/*/*/0.safetensors")))
        os.killpg(worker, signal.SIGKILL)
        assert len(api.get("models")["items"]) == 1
        assert "Made v2" in api.ended(job)["summary"]
        assert "Going on from a checkpoint" in site.log_of(job)
        wait_until(lambda: not list(site.home.glob("work/*")))
        wait_until(lambda: "(Train a seed model) is done. Made v2" in (site.folder / "server.log").read_text())


def test_asking_an_llm_goes_on_after_a_kill_and_pays_for_no_stored_answer_again(tmp_path):
    queries = tmp_path / "queries.txt"
    queries.write_text("".join(f"ramen {number}\n" for number in range(300)))
    with LlmServer(toy.gold()) as llm:
        site = Site(tmp_path, WEAKSUP_LLM_URL=llm.url, WEAKSUP_LLM_MODEL="big", WEAKSUP_LLM_KEY="sk-secret")
        site.load_toy()
        site.run("load", "shop", "queries", queries, check=True)
        llm.faults, llm.default = ["replay"] * 5, "hang"
        with site.serving() as link:
            Visitor(link)
            api = site.api(link)
            job = api.post("label", labeller="llm", limit=200)
            api.under_way(job, least=60)
            llm.default = "replay"
            os.killpg(site.process("worker models"), signal.SIGKILL)
            assert "big labelled 200 queries" in api.ended(job)["summary"]
        assert len(llm.asked(answered=True)) == len(site.export("proposals")) == 200
    site.run("backup", "all.zip", check=True)
    with zipfile.ZipFile(tmp_path / "all.zip") as backup:
        stored = [backup.read(name) for name in backup.namelist()]
    assert not any(b"sk-secret" in content for content in [*stored, (tmp_path / "server.log").read_bytes()])


def test_no_acknowledged_decision_is_lost_or_doubled_when_the_web_process_dies(site, encoder):
    with at_work(site, encoder) as api:
        api.ended(api.upload("dictionary", toy.large_dictionary(1_000)))
        api.ended(api.post("correct"))
        samples = api.get("samples?limit=200")["items"]

        def approve(sample):
            """As a client does: the same request, until it is answered."""
            while True:
                try:
                    return api.post(f"samples/{sample['id']}/decisions", action="approve", token=f"t{sample['id']}")
                except HTTPError:
                    raise
                except (OSError, HTTPException):
                    time.sleep(0.1)

        with ThreadPoolExecutor(4) as pool:
            answers = [pool.submit(approve, sample) for sample in samples]
            for at in (40, 120):
                answers[at].result()
                os.kill(site.process("run_service web"), signal.SIGKILL)
        assert all(answer.result() for answer in answers)
        assert len(api.get("samples?state=approved&limit=1000")["items"]) == 200
        assert site.ask("Decision.objects.count()") == "200"


def test_a_message_that_comes_twice_makes_one_model_and_a_job_that_always_dies_gives_up(site, encoder):
    with at_work(site, encoder) as api:
        job = api.post("train", encoder=encoder)
        site.ask(
            f"[__import__('labeling.jobs.dispatch').jobs.dispatch.send(Job.objects.get(pk={job['id']})) for _ in 'ab']"
        )
        assert "Made v2" in api.ended(job)["summary"]

        job = api.post("train", encoder=encoder)
        killed = set()
        for _ in range(3):
            [child] = wait_until(
                lambda: {pid for pid, args in site.descendants().items() if f"run_job {job['id']} " in args} - killed
            )
            os.kill(child, signal.SIGKILL)
            killed.add(child)
        assert "on each of 3 attempts" in api.ended(job)["summary"]
        assert "Made v3" in api.ended(api.post(f"jobs/{job['id']}/retry"))["summary"]


def test_jobs_finish_when_redis_loses_its_queue_and_when_postgresql_restarts(deployed, encoder):
    with at_work(deployed, encoder) as api:
        worker = deployed.process("worker files")
        os.kill(worker, signal.SIGSTOP)
        time.sleep(2)  # until its last request for a message has timed out
        job = api.upload("dictionary", toy.large_dictionary(40_000))
        assert redis.from_url(deployed.broker.url).llen("files") == 1
        deployed.broker.restart()
        os.kill(worker, signal.SIGCONT)
        assert api.ended(job)["state"] == "done"

        job = api.post("correct")
        api.under_way(job)
        deployed.database.restart()
        assert_each_sample_is_stored_once(deployed, api.ended(job))


@contextmanager
def small_disk(path):
    """Yields a function that leaves it only so many kilobytes free."""
    path.mkdir(parents=True)
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", path]).returncode:
        pytest.skip("a small disk cannot be mounted here")

    def leave(kilobytes):
        size = shutil.disk_usage(path).used + 1024 * kilobytes
        subprocess.run(["mount", "-o", f"remount,size={size}", path], check=True)

    try:
        yield leave
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)


@pytest.mark.parametrize("place", ["files", "."])
def test_a_full_disk_leaves_no_model_behind_and_a_retry_then_works(site, encoder, place):
    """The whole data folder, where there is no database server, has the database and the broker too."""
    with small_disk(Path(site.home, place)) as leave:
        site.load_toy()
        with site.serving() as link:
            Visitor(link)
            api = site.api(link)
            job = api.post("train", encoder=encoder)
            api.under_way(job)
            leave(64)
            job = api.ended(job)
            assert job["summary"].startswith("The disk is full")
            assert api.get("models")["items"] == list(site.home.rglob("*.safetensors")) == []
            leave(64_000)
            assert "Made v1" in api.ended(api.post(f"jobs/{job['id']}/retry"))["summary"]
