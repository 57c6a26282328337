"""This module scores versions on dev, test and unseen entries. Each score is stored with a hash of its data."""

import hashlib
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from labeling.common.database import batched
from labeling.corpus import selectors
from labeling.corpus.models import Split
from labeling.corpus.selectors import EntryRow
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes, StoredSpans
from labeling.registry import versions
from labeling.registry.loaded_model import LoadedModel
from labeling.registry.models import Evaluation, ModelVersion
from weaksup import metrics
from weaksup.dictionary.fusion import Prediction, annotate
from weaksup.messages import Message
from weaksup.spans import Record, Span
from weaksup.splits import UNSEEN_KEY_LIMIT, text_key

Subject = Evaluation.Subject
SpansByText = Mapping[str, tuple[Span, ...]]
MAX_UNSEEN_ENTRIES = 1_000
TEXTS_PER_BATCH = 1_000


@dataclass(frozen=True)
class EvalSet:
    """An eval set holds the texts to tag and a function that scores predictions, given the current type names.

    Dev and test also hold their `gold`, as (text, spans, frequency), and score only the texts that have a prediction.
    """

    subject: str
    texts: Sequence[str]
    data_hash: str
    score: Callable[[SpansByText, ProjectTypes], dict[str, Any]]
    gold: Sequence[tuple[str, StoredSpans, int]] = ()
    merged: Mapping[int, int] = field(default_factory=dict)
    dictionary_revision: int = 0

    def uses_dictionary(self, version: ModelVersion) -> bool:
        """Return whether to use the dictionary. It holds the unseen entries, so the bare model is scored on those."""
        return version.uses_dictionary and self.subject != Subject.UNSEEN

    def data_state(self, version: ModelVersion) -> str:
        """Return the key that scores are stored under. A type merge changes it, even if no gold label changes."""
        merges = [(pk, self.merged[pk]) for pk in version.type_ids if pk in self.merged]
        state = _hash([self.data_hash, ascii(merges)]) if merges else self.data_hash
        return f"{state}:{self.dictionary_revision}" if self.uses_dictionary(version) else state


def eval_sets(project: Project) -> dict[str, EvalSet]:
    """Return an eval set for each subject that has data."""
    all_sets = [_gold_set(project, Split.DEV), _unseen_set(project), _gold_set(project, Split.TEST)]
    merged = {pk: row.pk for pk, row in ProjectTypes(project).by_id.items() if pk != row.pk}
    revision = project.current_dictionary_revision()
    return {
        eval_set.subject: replace(eval_set, merged=merged, dictionary_revision=revision)
        for eval_set in all_sets
        if eval_set.texts
    }


def _gold_set(project: Project, split: str) -> EvalSet:
    rows = selectors.queries(project, split)
    log_frequency = Counter[int]()
    for key, frequency in (
        selectors.queries(project, Split.RAW)
        .filter(key__in=rows.values("key"))
        .order_by()
        .values_list("key", "frequency")
    ):
        log_frequency[key] += frequency
    # Labelled queries seldom come with a frequency, so take it from the query log.
    stored = [
        (text, spans, max(frequency, log_frequency[key]))
        for text, spans, frequency, key in rows.values_list("text", "spans", "frequency", "key")
    ]

    def score(spans_by_text: SpansByText, types: ProjectTypes) -> dict[str, Any]:
        gold = _records(stored, spans_by_text, types)
        predictions = [spans_by_text[record.text] for record in gold]
        result = _scores_by_type_id(gold, predictions, types) | {"trained_on": len(stored) - len(gold)}
        if split == Split.DEV and gold:
            from weaksup.analysis import f1_interval

            result["interval"] = f1_interval(gold, predictions)
        return result

    return EvalSet(str(split), [text for text, _, _ in stored], _hash(stored), score, stored)


def _records(gold: Iterable[tuple[str, StoredSpans, int]], texts: Container[str], types: ProjectTypes) -> list[Record]:
    return [Record(text, types.from_stored(spans), frequency) for text, spans, frequency in gold if text in texts]


def _scores_by_type_id(
    gold: Sequence[Record], predictions: Sequence[tuple[Span, ...]], types: ProjectTypes
) -> dict[str, Any]:
    scores = metrics.score(gold, predictions)
    return asdict(replace(scores, by_type={str(types.ids[name]): counts for name, counts in scores.by_type.items()}))


def _unseen_set(project: Project) -> EvalSet:
    rows = selectors.entries(project).filter(key__lt=UNSEEN_KEY_LIMIT).order_by("key").values_list(*EntryRow._fields)
    groups = sorted(selectors.by_text(map(EntryRow._make, rows[:MAX_UNSEEN_ENTRIES])).items())
    stored = [(group[0].text, sorted({entry.type_id for entry in group})) for _, group in groups]

    def score(spans_by_text: SpansByText, types: ProjectTypes) -> dict[str, Any]:
        expected = [[types.name(type_id) for type_id in type_ids] for _, type_ids in stored]
        predictions = [spans_by_text[text] for text, _ in stored]
        return {"accuracy": metrics.entry_accuracy(expected, predictions), "entries": len(stored)}

    return EvalSet(Subject.UNSEEN.value, [text for text, _ in stored], _hash(stored), score)


def _hash(rows: Iterable[Any]) -> str:
    return hashlib.sha256(ascii(sorted(rows)).encode()).hexdigest()[:32]


def evaluate(run: Run, model: LoadedModel, eval_set: EvalSet) -> Evaluation:
    """Score the model on the eval set, less the queries that it learned, and return the unsaved evaluation."""
    version, types = model.version, ProjectTypes(run.project)
    subject = Message("unseen entries") if eval_set.subject == Subject.UNSEEN else Message(eval_set.subject)
    stage = Message(
        "Scoring {model} on {subject}", model=version if version.pk else Message("the new model"), subject=subject
    )
    predictions: list[Prediction] = []
    engine = model.engine(types)
    dictionary = model.dictionary() if eval_set.uses_dictionary(version) else None
    # Training excludes dev and test, but a query may have joined them after it was trained on.
    learned = set() if eval_set.subject == Subject.UNSEEN else versions.learned_keys(version)
    texts = [text for text in eval_set.texts if text_key(text) not in learned]
    for batch in batched(texts, TEXTS_PER_BATCH):
        run.progress(stage, len(predictions), len(texts), Message("texts"))
        predictions += annotate(engine, batch, dictionary)
    by_text = dict(zip(texts, predictions, strict=True))
    scores = eval_set.score({text: prediction.spans for text, prediction in by_text.items()}, types)
    # Test is never browsed, so its predictions are not kept.
    pairs = by_text.items() if eval_set.subject == Subject.DEV else ()
    stored = {text: [types.to_stored(prediction.spans), prediction.confidence] for text, prediction in pairs}
    return Evaluation(
        subject=eval_set.subject, data_state=eval_set.data_state(version), scores=scores, predictions=stored
    )


def current_evaluations(run: Run, version: ModelVersion, sets: Iterable[EvalSet]) -> dict[str, Evaluation]:
    """Return the version's evaluations by subject, evaluating again only where the data has changed."""
    model = LoadedModel(version)
    evaluations = {}
    for eval_set in sets:
        identity = {"subject": eval_set.subject, "data_state": eval_set.data_state(version)}
        stored = version.evaluations.filter(**identity).first()
        if stored is None:
            measured = evaluate(run, model, eval_set)
            results = {"scores": measured.scores, "predictions": measured.predictions}
            stored, _ = version.evaluations.get_or_create(**identity, defaults=results)
        evaluations[eval_set.subject] = stored
    return evaluations


def shared_predictions(
    dev: EvalSet, types: ProjectTypes, *evaluations: Evaluation
) -> tuple[list[Record], list[list[tuple[Span, ...]]]]:
    """Return the dev queries that none of the evaluated versions learned, and each one's predictions for them."""
    gold = _records(dev.gold, set(dev.texts).intersection(*(row.predictions for row in evaluations)), types)
    # A type that only the dictionary or a rule supplied may have been deleted since.
    return gold, [
        [
            types.from_stored([span for span in row.predictions[record.text][0] if span[2] in types.by_id])
            for record in gold
        ]
        for row in evaluations
    ]


def shared_scores(dev: EvalSet, types: ProjectTypes, *evaluations: Evaluation) -> list[dict[str, Any]]:
    """Return each version's dev scores on the queries that none of them learned."""
    gold, predictions = shared_predictions(dev, types, *evaluations)
    return [_scores_by_type_id(gold, spans, types) for spans in predictions]
