"""The labelling job tags raw queries with the active model and the dictionary, and stores them as samples."""

import math
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from labeling.common.database import BATCH_ROWS, insert_rows, refresh_statistics, sql_list
from labeling.corpus import selectors, sources
from labeling.corpus.models import Proposal, Query
from labeling.jobs import chunks
from labeling.jobs.kinds import JobSpec, UserJobKind, register
from labeling.jobs.models import Chunk
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.proposals import built_in
from labeling.proposals.active_model import awaited_training, version_for
from labeling.proposals.tasks import llm
from labeling.proposals.tasks.rank import rank_queries
from labeling.registry.loaded_model import LoadedModel, with_type_ids
from labeling.registry.models import ModelVersion
from labeling.review import queue, samples
from labeling.review.models import CURRENT, NO_TYPE, UNDECIDED, Origin, Sample
from weaksup.dictionary.fusion import Prediction, annotate
from weaksup.dictionary.matching import Dictionary
from weaksup.errors import WeaksupError
from weaksup.messages import Message
from weaksup.params import Params, param

if TYPE_CHECKING:
    from weaksup.engine import Engine

DEFAULT_LIMIT = 10_000
QUERIES_PER_CHUNK = 1_000


class _ChunkInput(NamedTuple):
    engine: "Engine"
    dictionary: Dictionary
    queries: list[Query]


@dataclass(frozen=True)
class LabelParams(Params):
    """Label raw queries: with the active model, making samples to review, or with an LLM, making proposals."""

    labeller: Literal["model", "llm"] = param("model", "What labels them", singular="with")
    limit: int | None = param(
        None,
        Message("The most queries to label"),
        f"Default: {DEFAULT_LIMIT:,} for the model, and {llm.DEFAULT_LIMIT:,} for the LLM, dev's included.",
        minimum=1,
        maximum=10**12,
    )
    trial: bool = param(False, "Ask the LLM about dev alone, to see its score and cost")


def labelling_job(project: Project, params: LabelParams) -> JobSpec:
    if params.labeller == "llm":
        return llm.llm_job(project, limit=params.limit, trial=params.trial)
    if params.trial:
        raise WeaksupError("Only an LLM has a trial.")
    training = awaited_training(project)
    if not selectors.unlabelled_queries(project).exists():
        raise WeaksupError("There are no raw queries to label. Load some first.")
    return JobSpec(
        project, "label", Message("Label raw queries"), {"limit": params.limit or DEFAULT_LIMIT}, after=training
    )


def queries_to_label(version: ModelVersion) -> QuerySet[Query]:
    """Return the raw queries not yet labelled by this version, decided by a person or drawn for the blind queue."""
    current = version.project.samples.filter(state__in=CURRENT).exclude(origin=Origin.ENTRY)
    settled = current.exclude(UNDECIDED, origin=Origin.QUERY, version__in=_other_versions(version))
    return selectors.unlabelled_queries(version.project).exclude(Exists(settled.filter(key=OuterRef("key"))))


def _other_versions(version: ModelVersion) -> QuerySet[ModelVersion]:
    return ModelVersion.with_deleted.filter(project=version.project).exclude(pk=version.pk)


def label_queries(run: Run) -> None:
    run.stage(Message("Choosing queries"))
    version = version_for(run)
    keys = queries_to_label(version).order_by("-frequency", "key").values_list("key", flat=True)[: run.params["limit"]]
    chunks.split(run, dict.fromkeys(keys), size=QUERIES_PER_CHUNK)
    work_on_chunks(run, is_leader=True)
    _, made = chunks.totals(run)
    if made > BATCH_ROWS:
        refresh_statistics(Sample)
        refresh_statistics(Proposal)
    if sources.teaching(run.project):
        rank_queries(run.project)
    run.finish(
        Message("{version} labelled {made:,} queries.", version=version, made=made),
        "review",
    )


def work_on_chunks(run: Run, *, is_leader: bool = False) -> None:
    project, version = run.project, version_for(run)
    # Load both once: a large dictionary takes too long to build again after each edit.
    load_once = cache(lambda: (LoadedModel(version).engine_on_ids(), selectors.dictionary(project)))

    def fetch(chunk: Chunk) -> _ChunkInput:
        # Of several spellings with one key, keep the most frequent.
        rows = (
            selectors.unlabelled_queries(project)
            .filter(key__in=sql_list(chunk.ids))
            .order_by("frequency")
            .defer("spans")
        )
        return _ChunkInput(*load_once(), list({query.key: query for query in rows}.values()))

    def compute(inputs: _ChunkInput) -> tuple[list[Prediction], built_in.BySource]:
        texts = [query.text for query in inputs.queries]
        predictions = annotate(inputs.engine, texts, inputs.dictionary)
        return predictions, built_in.propose(texts, predictions, inputs.dictionary)

    def store(chunk: Chunk, inputs: _ChunkInput, result: tuple[list[Prediction], built_in.BySource]) -> int:
        predictions, proposals = result
        earlier = samples.lock_current_samples(project, Origin.QUERY, chunk.ids)
        still_due = set(queries_to_label(version).filter(key__in=sql_list(chunk.ids)).values_list("key", flat=True))
        still_due -= {key for key, old in earlier.items() if old.is_held}
        samples.supersede(old for key, old in earlier.items() if key in still_due)
        new = [_sample_row(*pair) for pair in zip(inputs.queries, predictions, strict=True) if pair[0].key in still_due]
        insert_rows(Sample, new, project_id=project.pk, version_id=version.pk, origin=Origin.QUERY, rivals=[])
        built_in.store(project, proposals)
        return len(new)

    if is_leader:
        built_in.label_gold(project, *load_once())
    chunks.work(
        run, fetch, compute, store, stage=Message("Labelling queries"), unit=Message("queries"), is_leader=is_leader
    )


def _sample_row(query: Query, prediction: Prediction) -> dict[str, Any]:
    spans = with_type_ids(prediction.spans)
    least_sure = min(prediction.findings, key=lambda finding: finding.confidence or 0, default=None)
    return {
        "text": query.text,
        "folded": query.folded,
        "target_type": int(least_sure.span.label) if least_sure else NO_TYPE,
        "log_ratio": math.log(prediction.confidence) if prediction.confidence else None,
        "key": query.key,
        "frequency": query.frequency,
        "prediction": spans,
        "proposal": spans,
        "spans": spans,
        "findings": [finding[1:] for finding in prediction.findings],
        "rank": queue.rank(doubt=1 - prediction.confidence, frequency=query.frequency),
    }


LABEL = UserJobKind(
    "label", "models", label_queries, lane="labelling", assist=work_on_chunks, params=LabelParams, prepare=labelling_job
)
register(LABEL)
