"""This module creates the demo's projects, loads their data and queues their first jobs."""

from dataclasses import replace
from pathlib import Path

from django.db import transaction

from labeling.corpus.models import LoadKind
from labeling.datasets.tasks.load import LoadParams, load_file, load_job
from labeling.jobs import dispatch
from labeling.jobs.dispatch import in_foreground
from labeling.jobs.inputs import local_input
from labeling.jobs.models import UNFINISHED, Job
from labeling.projects.members import create_project
from labeling.projects.models import Project
from labeling.proposals.tasks.correct import CorrectParams, correction_job
from labeling.proposals.tasks.label import LabelParams, labelling_job
from labeling.training.tasks.train import TrainParams, training_job
from weaksup.taggers import encoders

DATA = Path(__file__).parent / "data"
# For Chinese, the quick encoder is the larger download, and far less accurate.
PROJECTS = {
    "Demo: local search": ("english", encoders.QUICK["english"]),
    "Demo: 本地搜索": ("chinese", encoders.ACCURATE["chinese"]),
}
FILES = {LoadKind.GOLD: "gold.jsonl", LoadKind.DICTIONARY: "dictionary.tsv", LoadKind.QUERIES: "queries.txt"}


def create_demo_projects(*, encoder: str | None = None) -> None:
    """Create the demo's projects and jobs. A repeated call does only what an earlier one left undone."""
    previous: Job | None = None
    for name, (folder, default_encoder) in PROJECTS.items():
        project = Project.objects.filter(name=name).first() or _create_and_load(name, DATA / folder)
        if project.versions.exists() or project.jobs.filter(state__in=UNFINISHED).exists():
            continue
        training = training_job(project, TrainParams(encoder=encoder or default_encoder.name))
        previous = dispatch.start(replace(training, after=previous))
        for spec in (correction_job(project, CorrectParams()), labelling_job(project, LabelParams())):
            previous = dispatch.start(replace(spec, after=previous))


@transaction.atomic
def _create_and_load(name: str, folder: Path) -> Project:
    project = create_project(name)
    for kind, file in FILES.items():
        with in_foreground(load_job(project, local_input(str(folder / file)), LoadParams(kind=kind))) as run:
            load_file(run)
    return project
