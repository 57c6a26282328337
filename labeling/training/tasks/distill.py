"""This job distills the active version into a small, fast student."""

from dataclasses import asdict, dataclass

from labeling.jobs.kinds import JobSpec, UserJobKind, register
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from labeling.registry import versions
from labeling.registry.loaded_model import LoadedModel
from labeling.registry.models import STUDENT_RECIPE, ModelVersion
from labeling.training import data
from labeling.training.data import gold_script
from labeling.training.params import checked_encoder, encoder_param, seed_param
from labeling.training.registration import register_version
from labeling.training.runtime import trainer_for, training_lock
from weaksup.errors import WeaksupError
from weaksup.messages import Message
from weaksup.params import Params, param
from weaksup.tagger_specs import TAGGERS, check_installed
from weaksup.taggers import encoders
from weaksup.taggers.design import Design
from weaksup.training.distillation import Objective, distill, raw_budget


@dataclass(frozen=True)
class DistillParams(Params):
    """Teach a small, quick student to tag as the active model does."""

    tagger: str = param("idcnn", "The student's tagger", choices=TAGGERS.keys())
    encoder: str | None = encoder_param("Default: the teacher's, or a small one for a transformer.")
    layers: int | None = param(None, "Keep only a transformer's first layers", minimum=1, maximum=1_000)
    objective: Objective | None = param(None, "What the student learns", "Default: by how many queries there are.")
    serve: bool = param(False, "Pin the student for serving")
    seed: int = seed_param()


def distillation_job(project: Project, params: DistillParams) -> JobSpec:
    teacher = versions.active_version(project)
    if not any(rows(project).exists() for rows in (data.training_queries, data.training_gold, data.training_proposals)):
        raise WeaksupError("A student learns from raw queries. Load some first.")
    is_transformer = "layers" in TAGGERS[params.tagger].options
    encoder = params.encoder or (
        encoders.QUICK[gold_script(project)].name if is_transformer else teacher.design.encoder
    )
    check_installed(params.tagger)
    job_params = {"settings": Design(encoder, params.tagger, layers=params.layers).settings, "teacher": teacher.number}
    return JobSpec(project, "distill", Message("Distill {version}", version=teacher), asdict(params) | job_params)


def distill_student(run: Run) -> None:
    project, settings, seed = run.project, run.params["settings"], run.params["seed"]
    with training_lock(run):
        checked_encoder(settings["encoder"])
        run.stage(Message("Loading the teacher"))
        teacher, types = versions.get_version(project, run.params["teacher"]), ProjectTypes(project)
        snapshot = data.take_snapshot(
            project, types, with_samples=False, with_dictionary=True, seed=seed, raw=raw_budget(settings["tagger"])
        )
        engine, trainer = LoadedModel(teacher).engine(types), trainer_for(run, types, snapshot)
        student = Design(**settings).create(engine.labels, snapshot.material, trainer)
        distill(engine, student, snapshot.material, trainer, run.params["objective"])
        version = ModelVersion(
            project=project,
            parent=teacher.seed_model,
            baseline=teacher,
            recipe=STUDENT_RECIPE,
            settings=settings,
            random_seed=seed,
            type_ids=teacher.type_ids,
            job=run.job,
        )
        register_version(run, version, student, trainer, snapshot)


DISTILL = UserJobKind(
    "distill", "models", distill_student, lane="training", params=DistillParams, prepare=distillation_job
)
register(DISTILL)
