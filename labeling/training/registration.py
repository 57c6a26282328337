"""This module turns a trained model into a version: it saves, speeds up, times, scores and maybe promotes it."""

import random
import time
from collections.abc import Mapping, Sequence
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
from weaksup import gate
from weaksup.dictionary.fusion import annotate
from weaksup.messages import Message, message_to_json

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger
    from weaksup.training.trainer import Trainer

TRIAL_QUERIES = 300
TRIAL_ENTRIES = 100


def register_version(
    run: Run, version: ModelVersion, tagger: "Tagger", trainer: "Trainer", snapshot: TrainingSnapshot
) -> None:
    """Complete and store the version, and activate it if it passes the promotion check."""
    from weaksup.inference.precision import hasten

    project = run.project
    version.trained_on, version.uses_dictionary = snapshot.counts, tagger.fusion_margin is not None
    version.stages = [asdict(stage) | {"name": message_to_json(stage.name)} for stage in trainer.stages]
    run.stage(Message("Saving the model"))
    draft = run.folder / "model"
    versions.write_draft(draft, tagger, snapshot.manifest())
    run.stage(Message("Checking a faster form against float32"))
    queries, entries = _trial_texts(project, snapshot)
    model = LoadedModel(version, hasten(draft, queries + entries, LoadedModel(version).dictionary()))
    version.precision, version.seconds_per_character = model.engine().precision, _seconds_per_character(model, queries)
    with versions.storing(run, version, draft):
        eval_sets = evaluation.eval_sets(project)
        evaluations = {subject: evaluation.evaluate(run, model, eval_set) for subject, eval_set in eval_sets.items()}
        if not version.is_student and (deployment := versions.get_deployment(project)):
            version.baseline = deployment.active
        result = _outcome(run, version, evaluations, eval_sets)
        version.promoted, version.evaluated, version.verdict = result.promoted, result.evaluated, result.verdict
        with project.locked():
            version.number = (
                ModelVersion.with_deleted.filter(project=project).aggregate(last=Max("number", default=0))["last"] + 1
            )
            version.save()
            version.evaluations.add(*evaluations.values(), bulk=False)
            if result.promoted:
                versions.activate(version)
            elif result.is_next_seed:
                versions.start_from(version)
            elif run.params.get("serve"):
                versions.pin(project, version)
            summary = Message("Made {version}. {verdict}", version=version, verdict=result.verdict)
            run.finish(summary, "version", version.number)


def _outcome(
    run: Run, version: ModelVersion, evaluations: promotion.Evaluations, eval_sets: Mapping[str, evaluation.EvalSet]
) -> promotion.Outcome:
    def compare_with(other: ModelVersion) -> gate.Comparison | None:
        earlier = evaluation.current_evaluations(run, other, eval_sets.values())
        return promotion.compare(version, evaluations, other, earlier, eval_sets.get("dev"))

    baseline = version.baseline
    if baseline is None:
        return promotion.describe_first(evaluations)
    comparison = compare_with(baseline)
    if version.is_student:
        speed = baseline.seconds_per_character / version.seconds_per_character
        return promotion.describe_student(comparison, teacher=baseline, speed=speed)
    if version.is_comparison:
        return promotion.describe_comparison(comparison, active=baseline)
    outcome = promotion.judge(comparison, active=baseline, activate=run.params.get("activate", True))
    if outcome.promoted or version.parent or not baseline.parent:
        return outcome
    seed = versions.starting_seed(run.project)
    return promotion.judge_seed(outcome, compare_with(seed), seed=seed)


def _trial_texts(project: Project, snapshot: TrainingSnapshot) -> tuple[list[str], list[str]]:
    """Return typical queries and entries. Labelled texts come last, as a model is confident on what it learned."""
    raw, entries = (
        list(rows.order_by("key").values_list("text", flat=True)[:count])  # ordering by hash is a random draw
        for rows, count in (
            (selectors.unlabelled_queries(project), TRIAL_QUERIES),
            (selectors.entries(project), TRIAL_ENTRIES),
        )
    )
    learned = [*snapshot.proposals, *(record.text for record in snapshot.material.gold)]
    return (raw + random.Random(0).sample(learned, len(learned)))[:TRIAL_QUERIES], entries


def _seconds_per_character(model: LoadedModel, texts: Sequence[str]) -> float:
    """Time the model and return the best of a few tries, as the machine may be busy."""
    engine, dictionary, texts = model.engine(), model.dictionary(), [text[:200] for text in texts]
    timings: list[float] = []
    while sum(timings) < 0.5 and len(timings) < 5:
        start = time.perf_counter()
        annotate(engine, texts, dictionary)
        timings.append(time.perf_counter() - start)
    return min(timings) / sum(map(len, texts))
