"""A newly trained model becomes a version: saved, checked in a faster form, timed, scored and judged."""

import random
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from django.db.models import Max

from labeling.corpus import reading
from labeling.jobs.run import Run
from labeling.pipeline.material import Assembly
from labeling.projects.models import Project
from labeling.registry import promotion, scoring, versions
from labeling.registry.models import ModelVersion
from labeling.registry.reader import Reader
from weaksup.dictionary.fusion import annotate
from weaksup.phrases import Phrase, packed

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger
    from weaksup.training.trainer import Trainer

QUERIES_TRIED = 300
ENTRIES_TRIED = 100


def enter(run: Run, version: ModelVersion, tagger: "Tagger", trainer: "Trainer", assembly: Assembly) -> None:
    """Complete the version and store it. It takes over if it earns that."""
    from weaksup.inference.precision import hasten

    project = run.project
    version.trained_on, version.uses_dictionary = assembly.counts, tagger.fusion_margin is not None
    version.stages = [asdict(stage) | {"name": packed(stage.name)} for stage in trainer.stages]
    run.stage(Phrase("Saving the model"))
    draft = run.folder / "model"
    versions.write_draft(draft, tagger, assembly.manifest())
    run.stage(Phrase("Checking a faster form against float32"))
    queries, entries = _own_texts(project, assembly)
    reader = Reader(version, hasten(draft, queries + entries, Reader(version).dictionary()))
    version.precision, version.seconds_per_character = reader.engine().precision, _pace(reader, queries)
    with versions.storing(run, version, draft):
        exams = scoring.exams(project).values()
        evaluations = [scoring.sit(run, reader, exam) for exam in exams]
        if not version.is_student and (appointed := versions.appointment(project)):
            version.rival = appointed.active
        scores = {evaluation.subject: evaluation.scores for evaluation in evaluations}
        rivals = scoring.current_scores(run, version.rival, exams) if version.rival else None
        if version.is_student and version.rival and rivals is not None:
            speed = version.rival.seconds_per_character / version.seconds_per_character
            verdict = promotion.describe_student(scores, rivals, teacher_name=str(version.rival), speed=speed)
        elif version.is_trial and version.rival and rivals is not None:
            verdict = promotion.describe_trial(scores, rivals, active_name=str(version.rival))
        else:
            verdict = promotion.judge(scores, rivals, active_name=str(version.rival))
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
            summary = Phrase("Made {version}. {verdict}", version=version, verdict=verdict.verdict)
            run.finish(summary, "version", version.number)


def _own_texts(project: Project, assembly: Assembly) -> tuple[list[str], list[str]]:
    """Queries and entries such as it will read. A model is sure of its own gold, so that comes last."""
    raw, entries = (
        list(rows.order_by("key").values_list("text", flat=True)[:count])  # by key, which is a fair draw
        for rows, count in ((reading.unlabelled(project), QUERIES_TRIED), (reading.entries(project), ENTRIES_TRIED))
    )
    gold = [record.text for record in assembly.material.gold]
    return (raw + random.Random(0).sample(gold, len(gold)))[:QUERIES_TRIED], entries


def _pace(reader: Reader, texts: Sequence[str]) -> float:
    """The best of a few tries, as the machine may be busy."""
    engine, dictionary, texts = reader.engine(), reader.dictionary(), [text[:200] for text in texts]
    tries: list[float] = []
    while sum(tries) < 0.5 and len(tries) < 5:
        began = time.perf_counter()
        annotate(engine, texts, dictionary)
        tries.append(time.perf_counter() - began)
    return min(tries) / sum(map(len, texts))
