"""Training a seed model, and fine-tuning one. Each makes one model version."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db.models import Max
from django.urls import reverse
from filelock import FileLock, Timeout

from labeling.corpus import reading
from labeling.corpus.models import Split
from labeling.jobs.dispatch import Order
from labeling.jobs.run import Run
from labeling.pipeline import material
from labeling.projects.models import Project
from labeling.projects.types import Types
from labeling.registry import promotion, scoring, versions
from labeling.registry.models import SEED_RECIPE, ModelVersion
from weaksup.errors import WeaksupError
from weaksup.taggers import ARCHITECTURES, DEFAULT_ARCHITECTURE, encoders, tagger_class
from weaksup.tokens import Script, script_of
from weaksup.training.recipes import DEFAULT_RECIPE, Material, recipe_named, train_on_gold

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger
    from weaksup.training.trainer import Step, Trainer

MAX_SEED = 2**32 - 1


def gold_script(project: Project) -> Script:
    return script_of(material.training_gold(project).values_list("text", flat=True)[:1_000])


def order_training(
    project: Project,
    *,
    encoder: str | None = None,
    layers: int | None = None,
    tagger: str = DEFAULT_ARCHITECTURE,
    seed: int = 0,
) -> Order:
    _check(project, seed)
    if tagger not in ARCHITECTURES:
        raise WeaksupError(f"There is no tagger {tagger!r}; choose from {', '.join(ARCHITECTURES)}.")
    encoder = encoder or encoders.ACCURATE[gold_script(project)].name
    if Path(encoder).is_dir():  # workers, and later fine-tunes, run in other directories
        encoder = str(Path(encoder).resolve())
    params = {"settings": {"tagger": tagger, "encoder": encoder, "layers": layers}, "seed": seed}
    return Order(project, "train", "Train a seed model", params)


def order_finetuning(project: Project, *, recipe: str = DEFAULT_RECIPE, seed: int = 0) -> Order:
    recipe_named(recipe)
    versions.active_version(project)
    _check(project, seed)
    _check_samples(project)
    return Order(project, "finetune", f"Fine-tune with {recipe}", {"recipe": recipe, "seed": seed})


def _check(project: Project, seed: int) -> None:
    if not 0 <= seed <= MAX_SEED:
        raise WeaksupError(f"The random seed must be from 0 to {MAX_SEED}.")
    gold = material.training_gold(project)
    if not gold.exists():
        raise WeaksupError(
            "There is no gold to train on. Load labelled queries that differ from the dev and test ones, "
            "on the Load page or with `weaksup load PROJECT gold FILE`."
        )
    if not any(gold.values_list("spans", flat=True).iterator()):
        raise WeaksupError("No training query has a span. Load or label some queries with entities in them.")


def _check_samples(project: Project) -> None:
    if not material.approved_samples(project).exists():
        raise WeaksupError(
            "No sample is approved yet. Run correction, then review its samples or approve them in bulk."
        )


def train(run: Run) -> None:
    _make_version(run, SEED_RECIPE, train_on_gold, run.params["settings"], parent=None, continues=False)


def finetune(run: Run) -> None:
    """Always from the seed model, so that one round's mistakes do not compound in the next."""
    _check_samples(run.project)
    name, parent = run.params["recipe"], versions.active_version(run.project).seed_model
    recipe = recipe_named(name)
    _make_version(run, name, recipe.run, parent.settings, parent=parent, continues=recipe.continues)


def _make_version(
    run: Run,
    recipe: str,
    teach: Callable[["Tagger", Material, "Trainer"], None],
    chosen: dict[str, Any],
    *,
    parent: ModelVersion | None,
    continues: bool,
) -> None:
    project, seed = run.project, run.params["seed"]
    with _machine_to_ourselves(run):
        run.stage("Loading the seed model" if continues else "Loading the encoder")
        _check(project, seed)
        types = Types(project)
        assembly = material.assemble(project, types, with_samples=parent is not None, seed=seed)
        trainer = _trainer(run, types)
        if parent and continues:
            tagger = versions.open_tagger(parent)
            tagger.grow(assembly.material.labels)
        else:
            create = tagger_class(chosen["tagger"]).create
            tagger = create(assembly.material.labels, encoder=chosen["encoder"], layers=chosen["layers"])
        type_ids = [types.ids[label] for label in tagger.labels]
        teach(tagger, assembly.material, trainer)
        version = ModelVersion(
            project=project,
            parent=parent,
            recipe=recipe,
            settings=chosen,
            random_seed=seed,
            type_ids=type_ids,
            trained_on=assembly.counts,
            stages=[asdict(stage) for stage in trainer.stages],
            seconds_per_character=_pace(tagger, [record.text for record in assembly.material.gold[:100]]),
            job=run.job,
        )
        _enter(run, version, tagger, assembly)


def _trainer(run: Run, types: Types) -> "Trainer":
    from weaksup.training.trainer import Trainer

    def report(step: "Step") -> None:
        run.progress(step.stage, step.done, step.total, "steps", loss=step.loss)

    dev = list(reading.as_records(reading.queries(run.project, Split.DEV), types))
    return Trainer(seed=run.params["seed"], dev=dev, on_step=report)


def _pace(tagger: "Tagger", texts: list[str]) -> float:
    began = time.perf_counter()
    tagger.predict(texts)
    return (time.perf_counter() - began) / sum(map(len, texts))


def _enter(run: Run, version: ModelVersion, tagger: "Tagger", assembly: material.Assembly) -> None:
    """Score the new version beside the active one, store it, and let it take over if it earns that."""
    project = run.project
    versions.use_current_names(tagger, version)
    exams = scoring.exams(project).values()
    evaluations = [scoring.sit(run, tagger, exam, name="the new model") for exam in exams]
    appointed = versions.appointment(project)
    version.rival = appointed.active if appointed else None
    verdict = promotion.judge(
        {evaluation.subject: evaluation.scores for evaluation in evaluations},
        scoring.current_scores(run, version.rival, exams) if version.rival else None,
        active_name=str(version.rival),
    )
    version.promoted, version.evaluated, version.verdict = verdict.promoted, verdict.evaluated, verdict.verdict
    run.stage("Saving the model")
    with versions.new_folder(project, tagger, assembly.manifest()) as folder, project.locked():
        version.folder = folder
        version.number = project.versions.aggregate(last=Max("number", default=0))["last"] + 1
        version.save()
        version.evaluations.add(*evaluations, bulk=False)
        if verdict.promoted:
            versions.activate(version)
        run.finish(f"Made {version}. {verdict.verdict}", reverse("version", args=[project.pk, version.number]))


@contextmanager
def _machine_to_ourselves(run: Run) -> Iterator[None]:
    """Two trainings at once would each take every core, and finish later than one after the other."""
    lock = FileLock(settings.WEAKSUP_HOME / "training.lock")
    while not lock.is_locked:
        with suppress(Timeout):
            lock.acquire(timeout=1)
            break
        run.stage("Waiting for another training to end")
    try:
        yield
    finally:
        lock.release()
