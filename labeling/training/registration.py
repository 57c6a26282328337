"""A newly trained model becomes a version: saved, checked in a faster form, timed, scored and judged."""

import random
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from django.db.models import Max

from labeling.corpus import selectors
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.registry import evaluation, promotion, versions
from labeling.registry.loaded_model import LoadedModel
from labeling.registry.models import ModelVersion
from labeling.training.data import TrainingSnapshot
from weaksup.dictionary.fusion import annotate
from weaksup.messages import Message, message_to_json

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger
    from weaksup.training.trainer import Trainer

QUERIES_TRIED = 300
ENTRIES_TRIED = 100


def register_version(
    run: Run, version: ModelVersion, tagger: "Tagger", trainer: "Trainer", snapshot: TrainingSnapshot
) -> None:
    """Complete the version and store it. It takes over if it earns that."""
    from weaksup.inference.precision import hasten

    project = run.project
    version.trained_on, version.uses_dictionary = snapshot.counts, tagger.fusion_margin is not None
    version.stages = [asdict(stage) | {"name": message_to_json(stage.name)} for stage in trainer.stages]
    run.stage(Message("Saving the model"))
    draft = run.folder / "model"
    versions.write_draft(draft, tagger, snapshot.manifest())
    run.stage(Message("Checking a faster form against float32"))
    queries, entries = _own_texts(project, snapshot)
    model = LoadedModel(version, hasten(draft, queries + entries, LoadedModel(version).dictionary()))
    version.precision, version.seconds_per_character = model.engine().precision, _pace(model, queries)
    with versions.storing(run, version, draft):
        eval_sets = evaluation.eval_sets(project).values()
        evaluations = [evaluation.evaluate(run, model, eval_set) for eval_set in eval_sets]
        if not version.is_student and (deployment := versions.get_deployment(project)):
            version.baseline = deployment.active
        scores = {evaluation.subject: evaluation.scores for evaluation in evaluations}
        baseline_scores = evaluation.current_scores(run, version.baseline, eval_sets) if version.baseline else None
        if version.is_student and version.baseline and baseline_scores is not None:
            speed = version.baseline.seconds_per_character / version.seconds_per_character
            verdict = promotion.describe_student(
                scores, baseline_scores, teacher_name=str(version.baseline), speed=speed
            )
        elif version.is_comparison and version.baseline and baseline_scores is not None:
            verdict = promotion.describe_comparison(scores, baseline_scores, active_name=str(version.baseline))
        else:
            verdict = promotion.judge(scores, baseline_scores, active_name=str(version.baseline))
        version.promoted, version.evaluated, version.verdict = verdict.promoted, verdict.evaluated, verdict.verdict
        with project.locked():
            version.number = (
                ModelVersion.with_deleted.filter(project=project).aggregate(last=Max("number", default=0))["last"] + 1
            )
            version.save()
            version.evaluations.add(*evaluations, bulk=False)
            if verdict.promoted:
                versions.activate(version)
            elif run.params.get("serve"):
                versions.pin(project, version)
            summary = Message("Made {version}. {verdict}", version=version, verdict=verdict.verdict)
            run.finish(summary, "version", version.number)


def _own_texts(project: Project, snapshot: TrainingSnapshot) -> tuple[list[str], list[str]]:
    """Queries and entries such as it will read. A model is sure of its own gold, so that comes last."""
    raw, entries = (
        list(rows.order_by("key").values_list("text", flat=True)[:count])  # by key, which is a fair draw
        for rows, count in (
            (selectors.unlabelled_queries(project), QUERIES_TRIED),
            (selectors.entries(project), ENTRIES_TRIED),
        )
    )
    gold = [record.text for record in snapshot.material.gold]
    return (raw + random.Random(0).sample(gold, len(gold)))[:QUERIES_TRIED], entries


def _pace(model: LoadedModel, texts: Sequence[str]) -> float:
    """The best of a few tries, as the machine may be busy."""
    engine, dictionary, texts = model.engine(), model.dictionary(), [text[:200] for text in texts]
    tries: list[float] = []
    while sum(tries) < 0.5 and len(tries) < 5:
        began = time.perf_counter()
        annotate(engine, texts, dictionary)
        tries.append(time.perf_counter() - began)
    return min(tries) / sum(map(len, texts))
