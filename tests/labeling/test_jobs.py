from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from labeling.jobs import chunks, dispatch
from labeling.jobs.dispatch import in_foreground
from labeling.jobs.kinds import JobSpec
from labeling.jobs.models import Job, Worker
from labeling.jobs.run import Run, Stopped
from labeling.training.tasks.train import TrainParams, training_job
from weaksup.errors import WeaksupError

LONG_AGO = timezone.now() - timedelta(minutes=10)


@pytest.fixture
def sent(monkeypatch):
    """The ids of the jobs whose message went to the broker."""
    ids = []
    monkeypatch.setattr(dispatch, "send", lambda job: ids.append(job.pk) is None)
    return ids


@pytest.fixture
def job(project):
    return dispatch.start(JobSpec(project, "train", "Train"))


def claimed(job):
    assert dispatch.claim(job.pk)
    return Run(Job.objects.get(pk=job.pk))


def state_of(job):
    return Job.objects.get(pk=job.pk).state


def test_a_message_delivered_twice_runs_the_job_once(job):
    assert [bool(dispatch.claim(job.pk)) for _ in range(2)] == [True, False]


def test_the_fine_tune_button_cannot_start_two_jobs(corrected, weaksup, member):
    weaksup("approve", "shop", "--min-ratio", 0)
    manager, url = member(), reverse("start-job", args=[corrected.pk, "finetune"])
    manager.post(url, {"recipe": "replay"})
    assert "already under way" in manager.post(url, {"recipe": "mixed"}, follow=True).text
    assert corrected.jobs.filter(kind="finetune").count() == 1


def test_a_silent_job_is_queued_again_and_its_old_attempt_can_write_nothing(job, sent):
    old = claimed(job)
    Job.objects.update(heartbeat_at=LONG_AGO)
    dispatch.sweep()
    assert sent == [job.pk]
    claimed(job)
    with pytest.raises(Stopped):
        old.finish("done")
    assert state_of(job) == "running"


def test_a_job_that_kills_its_worker_each_time_stops_being_tried(job, sent):
    for _ in range(dispatch.MAX_ATTEMPTS):
        claimed(job)
        Job.objects.update(heartbeat_at=LONG_AGO)
        dispatch.sweep()
    job.refresh_from_db()
    assert (job.state, job.can_retry) == ("failed", True)


def test_a_commands_job_is_never_sent_to_a_worker(project, sent):
    with in_foreground(JobSpec(project, "train", "Train")) as run:
        Job.objects.update(heartbeat_at=LONG_AGO)
        dispatch.sweep()
    assert (state_of(run.job), sent) == ("failed", [])


def test_a_lost_message_is_sent_again_only_while_a_worker_is_idle_and_not_for_ever(job, sent):
    worker = Worker.objects.create(name="w", queues=["models"], slots=1, busy=1, seen_at=timezone.now())
    dispatch.send_waiting()
    for busy, expected in ((1, ("queued", 1)), (0, ("failed", dispatch.MAX_SENDS))):
        for _ in range(dispatch.MAX_SENDS + 2):
            Worker.objects.filter(pk=worker.pk).update(busy=busy, seen_at=timezone.now())
            Job.objects.update(sent_at=LONG_AGO)
            dispatch.sweep()
        assert (state_of(job), len(sent)) == expected


def test_a_job_waits_for_the_one_that_it_follows(job, project, sent):
    follower = dispatch.start(JobSpec(project, "correct", "Correct", after=job))
    dispatch.send_waiting()
    assert dispatch.claim(follower.pk) is None
    claimed(job).finish("done")
    dispatch.send_waiting()
    assert sent == [job.pk, follower.pk]


def test_a_cancelled_training_makes_no_version_and_can_be_retried_once(loaded, encoder, member, work, monkeypatch):
    manager, job = member(), dispatch.start(training_job(loaded, TrainParams(encoder=encoder)))
    progress = Run.progress

    def cancel_at_the_last_moment(run, stage, *arguments, **options):
        progress(run, stage, *arguments, **options)
        if stage == "Saving the model":
            manager.post(reverse("cancel-job", args=[loaded.pk, job.pk]))

    with monkeypatch.context() as patch:
        patch.setattr(Run, "progress", cancel_at_the_last_moment)
        work()
    assert (state_of(job), loaded.versions.count()) == ("cancelled", 0)
    dispatch.retry(job, by=manager.user)
    work()
    assert loaded.versions.get().job.losses
    with pytest.raises(WeaksupError, match="has been already"):
        dispatch.retry(job, by=manager.user)


@pytest.mark.parametrize("cores", ["1", "2"])
def test_workers_share_chunks_and_a_dead_ones_chunk_is_taken_over(job, sent, cores, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", cores)
    Worker.objects.create(name="idle", queues=["models"], slots=1, busy=0, seen_at=timezone.now())
    leader = claimed(job)
    chunks.split(leader, range(5), size=2)
    abandoned = next(chunks.claim_chunks(Run(leader.job), stage="Work", unit="ids", is_leader=False))
    spec = []

    def store(chunk, ids, doubled):
        spec.append(ids)
        assert doubled == ids * 2
        if ids == [4]:
            job.chunks.filter(pk=abandoned.pk).update(claimed_at=LONG_AGO)
        return 1

    chunks.work(leader, lambda chunk: chunk.ids, lambda ids: ids * 2, store, stage="Work", unit="ids", is_leader=True)
    assert spec == [[2, 3], [4], [0, 1]]
    assert job.pk in sent
    assert chunks.totals(leader) == (5, 3)


def test_the_dashboard_says_when_no_worker_is_alive(project, member):
    client, url = member(), reverse("jobs", args=[project.pk])
    worker = Worker.objects.create(name="w", queues=["files", "models"], slots=1, busy=0, seen_at=timezone.now())
    assert "No worker is running" not in client.get(url).text
    Worker.objects.filter(pk=worker.pk).update(seen_at=timezone.now() - timedelta(seconds=10))
    assert "No worker is running" in client.get(url).text


def test_the_overview_names_the_cause_of_a_chain_of_failures(loaded, member, work, tmp_path):
    dispatch.start(
        JobSpec(
            loaded, "correct", "Correct", after=dispatch.start(training_job(loaded, TrainParams(encoder=str(tmp_path))))
        )
    )
    work()
    assert "could not be loaded" in member().get(reverse("overview", args=[loaded.pk])).text
