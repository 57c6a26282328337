"""These jobs train and fine-tune a seed model. Each makes one model version."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from labeling.jobs.kinds import JobSpec, UserJobKind, register
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from labeling.registry import versions
from labeling.registry.models import COMPARE_RECIPE, SEED_RECIPE, ModelVersion
from labeling.training import data
from labeling.training.data import gold_script
from labeling.training.params import augment_param, checked_encoder, encoder_param, seed_param
from labeling.training.registration import register_version
from labeling.training.runtime import trainer_for, training_lock
from weaksup.errors import WeaksupError
from weaksup.messages import Message
from weaksup.params import Params, param
from weaksup.tagger_specs import DEFAULT_TAGGER, TAGGERS, check_installed
from weaksup.taggers import encoders, load_tagger
from weaksup.taggers.design import Design, TaggerOptions
from weaksup.training.recipes import DEFAULT_RECIPE, RECIPES, SEED, Recipe, augment


@dataclass(frozen=True, kw_only=True)
class TrainParams(TaggerOptions):
    """Train a seed model on the gold queries."""

    encoder: str | None = encoder_param("Default: a base-size one that suits the gold's script.")
    tagger: str = param(DEFAULT_TAGGER, "The tagger", choices=TAGGERS.keys())
    augment: bool = augment_param()
    seed: int = seed_param()


@dataclass(frozen=True)
class FinetuneParams(Params):
    """Fine-tune the seed model on gold and approved samples."""

    recipe: str = param(DEFAULT_RECIPE, Message("Recipe"), choices=RECIPES.keys())
    augment: bool = augment_param()
    seed: int = seed_param()
    activate: bool = param(True, Message("Keep the active model, and only say whether the new one would take over"))


def training_job(project: Project, params: TrainParams) -> JobSpec:
    _check_data(project, SEED)
    design = Design(params.encoder or encoders.ACCURATE[gold_script(project)].name, params.tagger, **params.options)
    check_installed(design.tagger)
    job_params = {"settings": design.settings, "seed": params.seed, "augment": params.augment}
    return JobSpec(project, "train", Message("Train a seed model"), job_params)


def finetuning_job(project: Project, params: FinetuneParams) -> JobSpec:
    versions.active_version(project)
    _check_data(project, RECIPES[params.recipe])
    return JobSpec(project, "finetune", Message("Fine-tune with {recipe}", recipe=params.recipe), asdict(params))


def _check_data(project: Project, recipe: Recipe) -> None:
    if not _has_gold_spans(project) and not ((recipe is SEED or recipe.uses_dictionary) and _can_start_cold(project)):
        raise WeaksupError(
            "There is no gold to train on. Load queries with spans that differ from the dev and test ones, "
            "or a dictionary and raw queries to start without labels."
        )
    if recipe is not SEED and not recipe.uses_dictionary and not data.approved_samples(project).exists():
        raise WeaksupError(
            "No sample is approved yet. Run correction, then review its samples or approve them in bulk."
        )


def _has_gold_spans(project: Project) -> bool:
    return any(data.training_gold(project).values_list("spans", flat=True))


def _can_start_cold(project: Project) -> bool:
    can_match = data.training_entries(project).exists() and data.training_queries(project).exists()
    return can_match or data.training_proposals(project).exclude(spans=[]).exists()


def train(run: Run) -> None:
    _make_version(
        run,
        COMPARE_RECIPE if run.job.kind == COMPARE_RECIPE else SEED_RECIPE,
        SEED,
        run.params["settings"],
        parent=None,
    )


def finetune(run: Run) -> None:
    """Fine-tune from the seed model every time, so that one round's mistakes do not compound in the next."""
    name, parent = run.params["recipe"], versions.starting_seed(run.project)
    _make_version(run, name, RECIPES[name], parent.settings, parent=parent)


def _make_version(run: Run, name: str, recipe: Recipe, config: dict[str, Any], *, parent: ModelVersion | None) -> None:
    project, seed, design = run.project, run.params["seed"], Design(**config)
    with training_lock(run):
        run.stage(Message("Loading the seed model") if recipe.continues else Message("Loading the encoder"))
        _check_data(project, recipe)
        types = ProjectTypes(project)
        with_dictionary = recipe.uses_dictionary or design.spec.uses_dictionary or not _has_gold_spans(project)
        snapshot = data.take_snapshot(
            project, types, with_samples=bool(parent), with_dictionary=with_dictionary, seed=seed
        )
        material, trainer = snapshot.material, trainer_for(run, types, snapshot)
        if parent and recipe.continues:
            material = replace(material, new_gold=len(material.gold) - parent.trained_on["gold"])
            tagger = load_tagger(versions.folder_of(parent))
            tagger.rename(parent.labels(types))
            tagger.grow(material.labels)
        else:
            checked_encoder(design.encoder)
            tagger = design.create(material.labels, material, trainer)
        type_ids = [types.ids[label] for label in tagger.labels]
        if run.params.get("augment"):
            snapshot = replace(snapshot, generated=augment(tagger, material, trainer))
        recipe.run(tagger, material, trainer)
        version = ModelVersion(
            project=project,
            parent=parent,
            recipe=name,
            settings=config,
            random_seed=seed,
            type_ids=type_ids,
            job=run.job,
        )
        register_version(run, version, tagger, trainer, snapshot)


TRAIN = UserJobKind("train", "models", train, lane="training", params=TrainParams, prepare=training_job)
FINETUNE = UserJobKind("finetune", "models", finetune, lane="training", params=FinetuneParams, prepare=finetuning_job)
register(TRAIN, FINETUNE)
