"""The demo's projects: loaded at once, with their first jobs queued."""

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


def set_up(*, encoder: str | None = None) -> None:
    """Safe to repeat: it only does what an earlier start left undone."""
    previous: Job | None = None
    for name, (folder, usual) in PROJECTS.items():
        project = Project.objects.filter(name=name).first() or _loaded(name, DATA / folder)
        if project.versions.exists() or project.jobs.filter(state__in=UNFINISHED).exists():
            continue
        training = training_job(project, TrainParams(encoder=encoder or usual.name))
        previous = dispatch.start(replace(training, after=previous))
        for spec in (correction_job(project, CorrectParams()), labelling_job(project, LabelParams())):
            previous = dispatch.start(replace(spec, after=previous))


@transaction.atomic
def _loaded(name: str, folder: Path) -> Project:
    project = create_project(name)
    for kind, file in FILES.items():
        with in_foreground(load_job(project, local_input(str(folder / file)), LoadParams(kind=kind))) as run:
            load_file(run)
    return project
