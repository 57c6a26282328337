"""Distilling the active version into a small, quick student."""

from labeling.jobs.dispatch import Order
from labeling.jobs.run import Run
from labeling.pipeline import material
from labeling.pipeline.designs import checked_encoder, designed
from labeling.pipeline.entering import enter
from labeling.pipeline.training import check_seed, gold_script, machine_to_ourselves, trainer_for
from labeling.projects.models import Project
from labeling.projects.types import Types
from labeling.registry import versions
from labeling.registry.models import STUDENT_RECIPE, ModelVersion
from labeling.registry.reader import Reader
from weaksup.errors import WeaksupError
from weaksup.phrases import Phrase
from weaksup.taggers import encoders
from weaksup.taggers.design import Design, architecture_named
from weaksup.training.distillation import OBJECTIVES, RAW_BUDGET, distill

DEFAULT_STUDENT = "idcnn"


def order_distillation(
    project: Project,
    *,
    tagger: str = DEFAULT_STUDENT,
    encoder: str | None = None,
    layers: int | None = None,
    objective: str | None = None,
    serve: bool = False,
    seed: int = 0,
) -> Order:
    """By default a transformer is the quick one, and any other takes its pieces from the teacher's encoder."""
    teacher = versions.active_version(project)
    check_seed(seed)
    if objective not in (None, *OBJECTIVES):
        raise WeaksupError(
            "There is no objective {name!r}; choose from {choices}.", name=objective, choices=", ".join(OBJECTIVES)
        )
    if not material.learnable_queries(project).exists() and not material.training_gold(project).exists():
        raise WeaksupError("A student learns from raw queries. Load some first.")
    usual = (
        encoders.QUICK[gold_script(project)].name
        if "layers" in architecture_named(tagger).options
        else teacher.design.encoder
    )
    settings = designed(encoder or usual, tagger=tagger, layers=layers).settings
    params = {"settings": settings, "teacher": teacher.number, "objective": objective, "serve": serve, "seed": seed}
    return Order(project, "distill", Phrase("Distill {version}", version=teacher), params)


def distill_student(run: Run) -> None:
    project, chosen, seed = run.project, run.params["settings"], run.params["seed"]
    with machine_to_ourselves(run):
        checked_encoder(chosen["encoder"])
        run.stage(Phrase("Loading the teacher"))
        teacher, types = versions.version_numbered(project, run.params["teacher"]), Types(project)
        assembly = material.assemble(
            project, types, with_samples=False, with_dictionary=True, seed=seed, raw=RAW_BUDGET
        )
        engine, trainer = Reader(teacher).engine(types), trainer_for(run, types, assembly)
        student = Design(**chosen).create(engine.labels, assembly.material, trainer)
        distill(engine, student, assembly.material, trainer, run.params["objective"])
        version = ModelVersion(
            project=project,
            parent=teacher.seed_model,
            rival=teacher,
            recipe=STUDENT_RECIPE,
            settings=chosen,
            random_seed=seed,
            type_ids=teacher.type_ids,
            job=run.job,
        )
        enter(run, version, student, trainer, assembly)
