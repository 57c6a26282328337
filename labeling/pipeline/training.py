"""Training a seed model, and fine-tuning one. Each makes one model version."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from django.conf import settings
from filelock import FileLock, Timeout

from labeling.corpus import reading
from labeling.corpus.models import Split
from labeling.jobs.dispatch import Order
from labeling.jobs.run import Run
from labeling.pipeline import material
from labeling.pipeline.designs import checked_encoder, designed
from labeling.pipeline.entering import enter
from labeling.projects.models import Project
from labeling.projects.types import Types
from labeling.registry import versions
from labeling.registry.models import SEED_RECIPE, TRIAL_RECIPE, ModelVersion
from weaksup.errors import WeaksupError
from weaksup.phrases import Phrase
from weaksup.taggers import encoders, load_tagger
from weaksup.taggers.design import Design
from weaksup.tokens import Script, script_of
from weaksup.training.recipes import DEFAULT_RECIPE, SEED, Recipe, augment, recipe_named

if TYPE_CHECKING:
    from weaksup.training.trainer import Step, Trainer

MAX_SEED = 2**32 - 1


def gold_script(project: Project) -> Script:
    """With no gold, the raw queries' script."""
    texts = (
        rows.values_list("text", flat=True)[:1_000]
        for rows in (material.training_gold(project), reading.unlabelled(project))
    )
    return script_of(next(filter(None, texts), ()))


def order_training(
    project: Project, *, encoder: str | None = None, seed: int = 0, augment: bool = False, **choices: Any
) -> Order:
    _check(project, seed)
    design = designed(encoder or encoders.ACCURATE[gold_script(project)].name, **choices)
    return Order(
        project, "train", Phrase("Train a seed model"), {"settings": design.settings, "seed": seed, "augment": augment}
    )


def order_finetuning(project: Project, *, recipe: str = DEFAULT_RECIPE, seed: int = 0, augment: bool = False) -> Order:
    versions.active_version(project)
    _check(project, seed, recipe_named(recipe))
    params = {"recipe": recipe, "seed": seed, "augment": augment}
    return Order(project, "finetune", Phrase("Fine-tune with {recipe}", recipe=recipe), params)


def check_seed(seed: int) -> None:
    if not 0 <= seed <= MAX_SEED:
        raise WeaksupError("The random seed must be from 0 to {limit}.", limit=MAX_SEED)


def _check(project: Project, seed: int, recipe: Recipe = SEED) -> None:
    check_seed(seed)
    if not _has_gold_spans(project) and not ((recipe is SEED or recipe.uses_dictionary) and _can_start_cold(project)):
        raise WeaksupError(
            "There is no gold to train on. Load queries with spans that differ from the dev and test ones, "
            "or a dictionary and raw queries to start without labels."
        )
    if recipe is not SEED and not recipe.uses_dictionary and not material.approved_samples(project).exists():
        raise WeaksupError(
            "No sample is approved yet. Run correction, then review its samples or approve them in bulk."
        )


def _has_gold_spans(project: Project) -> bool:
    return any(material.training_gold(project).values_list("spans", flat=True))


def _can_start_cold(project: Project) -> bool:
    return material.learnable_entries(project).exists() and material.learnable_queries(project).exists()


def train(run: Run) -> None:
    _make_version(
        run, TRIAL_RECIPE if run.job.kind == TRIAL_RECIPE else SEED_RECIPE, SEED, run.params["settings"], parent=None
    )


def finetune(run: Run) -> None:
    """Always from the seed model, so that one round's mistakes do not compound in the next."""
    name, parent = run.params["recipe"], versions.active_version(run.project).seed_model
    _make_version(run, name, recipe_named(name), parent.settings, parent=parent)


def _make_version(run: Run, name: str, recipe: Recipe, chosen: dict[str, Any], *, parent: ModelVersion | None) -> None:
    project, seed, design = run.project, run.params["seed"], Design(**chosen)
    with machine_to_ourselves(run):
        run.stage(Phrase("Loading the seed model") if recipe.continues else Phrase("Loading the encoder"))
        _check(project, seed, recipe)
        types = Types(project)
        with_dictionary = recipe.uses_dictionary or design.architecture.uses_dictionary or not _has_gold_spans(project)
        assembly = material.assemble(
            project, types, with_samples=bool(parent), with_dictionary=with_dictionary, seed=seed
        )
        data, trainer = assembly.material, trainer_for(run, types, assembly)
        if parent and recipe.continues:
            data = replace(data, new_gold=len(data.gold) - parent.trained_on["gold"])
            tagger = load_tagger(versions.folder_of(parent))
            tagger.rename(parent.labels(types))
            tagger.grow(data.labels)
        else:
            checked_encoder(design.encoder)
            tagger = design.create(data.labels, data, trainer)
        type_ids = [types.ids[label] for label in tagger.labels]
        if run.params.get("augment"):
            assembly = replace(assembly, generated=augment(tagger, data, trainer))
        recipe.run(tagger, data, trainer)
        version = ModelVersion(
            project=project,
            parent=parent,
            recipe=name,
            settings=chosen,
            random_seed=seed,
            type_ids=type_ids,
            job=run.job,
        )
        enter(run, version, tagger, trainer, assembly)


def trainer_for(run: Run, types: Types, assembly: material.Assembly) -> "Trainer":
    from weaksup.training.trainer import Trainer

    def report(step: "Step") -> None:
        run.progress(step.stage, step.done, step.total, step.unit, loss=step.loss)

    # A later attempt goes on from a checkpoint only if it has the same models and data.
    active = versions.appointment(run.project)
    facts = (
        active and active.active_id,
        assembly.sources,
        assembly.clicked,
        len(assembly.entries),
        run.project.current_dictionary_revision(),
    )
    state = hashlib.sha256(ascii(facts).encode()).hexdigest()
    dev = list(reading.as_records(reading.queries(run.project, Split.DEV), types))
    return Trainer(seed=run.params["seed"], dev=dev, on_step=report, checkpoints=run.folder / state)


@contextmanager
def machine_to_ourselves(run: Run) -> Iterator[None]:
    """Two trainings at once would each take every core, and finish later than one after the other."""
    lock = FileLock(settings.WEAKSUP_HOME / "training.lock")
    while True:
        with suppress(Timeout):
            lock.acquire(timeout=1)
            break
        run.stage(Phrase("Waiting for another training to end"))
    try:
        yield
    finally:
        lock.release()
