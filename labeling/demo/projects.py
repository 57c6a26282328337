"""The demo's projects: loaded at once, with their first jobs queued."""

from pathlib import Path

from django.db import transaction

from labeling.corpus.models import Kind
from labeling.jobs import dispatch
from labeling.jobs.models import UNFINISHED, Job
from labeling.jobs.run import in_foreground
from labeling.pipeline.correcting import order_correction
from labeling.pipeline.inputs import local
from labeling.pipeline.labelling import order_labelling
from labeling.pipeline.loading import Plan, load_file, order_load
from labeling.pipeline.training import order_training
from labeling.projects.members import create_project
from labeling.projects.models import Project
from weaksup.taggers import encoders

DATA = Path(__file__).parent / "data"
# For Chinese, the quick encoder is the larger download, and far less accurate.
PROJECTS = {
    "Demo: local search": ("english", encoders.QUICK["english"]),
    "Demo: 本地搜索": ("chinese", encoders.ACCURATE["chinese"]),
}
FILES = {Kind.GOLD: "gold.jsonl", Kind.DICTIONARY: "dictionary.tsv", Kind.QUERIES: "queries.txt"}


def set_up(*, encoder: str | None = None) -> None:
    """Safe to repeat: it only does what an earlier start left undone."""
    previous: Job | None = None
    for name, (folder, usual) in PROJECTS.items():
        project = Project.objects.filter(name=name).first() or _loaded(name, DATA / folder)
        if project.versions.exists() or project.jobs.filter(state__in=UNFINISHED).exists():
            continue
        training = order_training(project, encoder=encoder or usual.name)
        for order in (training, order_correction(project), order_labelling(project)):
            previous = dispatch.start(order, after=previous)


@transaction.atomic
def _loaded(name: str, folder: Path) -> Project:
    project = create_project(name)
    for kind, file in FILES.items():
        with in_foreground(order_load(project, local(str(folder / file)), Plan(kind))) as run:
            load_file(run)
    return project
