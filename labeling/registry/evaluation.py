"""Scoring versions on today's dev, test and unseen entries. A score is kept with a hash of the data behind it."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from labeling.common.database import batched
from labeling.corpus import selectors
from labeling.corpus.models import Split
from labeling.corpus.selectors import EntryRow
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from labeling.registry import versions
from labeling.registry.loaded_model import LoadedModel
from labeling.registry.models import Evaluation, ModelVersion
from weaksup import metrics
from weaksup.dictionary.fusion import Prediction, annotate
from weaksup.messages import Message
from weaksup.spans import Record, Span
from weaksup.splits import UNSEEN_KEY_LIMIT, text_key

Subject = Evaluation.Subject
MAX_UNSEEN_ENTRIES = 1_000
TEXTS_PER_REPORT = 1_000


@dataclass(frozen=True)
class EvalSet:
    """Texts to tag, and how to mark the answers, which are in the names that the types have by then."""

    subject: str
    texts: Sequence[str]
    data_hash: str
    score: Callable[[Sequence[tuple[Span, ...]], ProjectTypes], dict[str, Any]]
    merged: Mapping[int, int] = field(default_factory=dict)
    dictionary_revision: int = 0

    def uses_dictionary(self, version: ModelVersion) -> bool:
        """Unseen entries are in the dictionary, so only the bare model can be examined on them."""
        return version.uses_dictionary and self.subject != Subject.UNSEEN

    def data_state(self, version: ModelVersion) -> str:
        """A merge of types changes what a version says, even where it changes none of the exam's labels."""
        merges = [(pk, self.merged[pk]) for pk in version.type_ids if pk in self.merged]
        state = _hash([self.data_hash, ascii(merges)]) if merges else self.data_hash
        return f"{state}:{self.dictionary_revision}" if self.uses_dictionary(version) else state


def eval_sets(project: Project) -> dict[str, EvalSet]:
    """One for each subject that has data."""
    found = [_gold_set(project, Split.DEV), _unseen_set(project), _gold_set(project, Split.TEST)]
    merged = {pk: row.pk for pk, row in ProjectTypes(project).by_id.items() if pk != row.pk}
    revision = project.current_dictionary_revision()
    return {
        eval_set.subject: replace(eval_set, merged=merged, dictionary_revision=revision)
        for eval_set in found
        if eval_set.texts
    }


def _gold_set(project: Project, split: str) -> EvalSet:
    rows = selectors.queries(project, split)
    logged = Counter[int]()
    for key, frequency in (
        selectors.queries(project, Split.RAW)
        .filter(key__in=rows.values("key"))
        .order_by()
        .values_list("key", "frequency")
    ):
        logged[key] += frequency
    # Labels seldom come with a frequency; the query log knows it.
    stored = [
        (text, spans, max(frequency, logged[key]))
        for text, spans, frequency, key in rows.values_list("text", "spans", "frequency", "key")
    ]

    def score(predictions: Sequence[tuple[Span, ...]], types: ProjectTypes) -> dict[str, Any]:
        from weaksup.analysis import f1_interval

        gold = [Record(text, types.from_stored(spans), frequency) for text, spans, frequency in stored]
        scores = metrics.score(gold, predictions)
        marks = asdict(replace(scores, by_type={str(types.ids[name]): some for name, some in scores.by_type.items()}))
        return marks | {"interval": f1_interval(gold, predictions)} if split == Split.DEV else marks

    return EvalSet(str(split), [text for text, _, _ in stored], _hash(stored), score)


def _unseen_set(project: Project) -> EvalSet:
    rows = selectors.entries(project).filter(key__lt=UNSEEN_KEY_LIMIT).order_by("key").values_list(*EntryRow._fields)
    groups = sorted(selectors.by_text(map(EntryRow._make, rows[:MAX_UNSEEN_ENTRIES])).items())
    stored = [(group[0].text, sorted({entry.type_id for entry in group})) for _, group in groups]

    def score(predictions: Sequence[tuple[Span, ...]], types: ProjectTypes) -> dict[str, Any]:
        expected = [[types.name(type_id) for type_id in type_ids] for _, type_ids in stored]
        return {"accuracy": metrics.entry_accuracy(expected, predictions), "entries": len(stored)}

    return EvalSet(Subject.UNSEEN.value, [text for text, _ in stored], _hash(stored), score)


def _hash(rows: Iterable[Any]) -> str:
    return hashlib.sha256(ascii(sorted(rows)).encode()).hexdigest()[:32]


def evaluate(run: Run, model: LoadedModel, eval_set: EvalSet) -> Evaluation:
    """The result, not yet saved."""
    version, types = model.version, ProjectTypes(run.project)
    subject = Message("unseen entries") if eval_set.subject == Subject.UNSEEN else Message(eval_set.subject)
    stage = Message(
        "Scoring {model} on {subject}", model=version if version.pk else Message("the new model"), subject=subject
    )
    predictions: list[Prediction] = []
    engine = model.engine(types)
    dictionary = model.dictionary() if eval_set.uses_dictionary(version) else None
    for texts in batched(eval_set.texts, TEXTS_PER_REPORT):
        run.progress(stage, len(predictions), len(eval_set.texts), Message("texts"))
        predictions += annotate(engine, texts, dictionary)
    scores = eval_set.score([prediction.spans for prediction in predictions], types)
    if eval_set.subject != Subject.UNSEEN:
        # Training leaves out dev and test, but only those that it could know of.
        forebears = version, version.parent, version.baseline if version.is_student else None
        learned = {key for some in forebears if some for key in versions.labelled_keys(some)}
        scores["trained_on"] = sum(text_key(text) in learned for text in eval_set.texts)
    # Test is never browsed, so its predictions are not kept.
    kept = zip(eval_set.texts, predictions, strict=True) if eval_set.subject == Subject.DEV else ()
    stored = {text: [types.to_stored(prediction.spans), prediction.confidence] for text, prediction in kept}
    return Evaluation(
        subject=eval_set.subject, data_state=eval_set.data_state(version), scores=scores, predictions=stored
    )


def current_scores(run: Run, version: ModelVersion, due: Iterable[EvalSet]) -> dict[str, dict[str, Any]]:
    """The version's scores by subject. Only those that the data has outdated are measured again."""
    model = LoadedModel(version)
    scores = {}
    for eval_set in due:
        identity = {"subject": eval_set.subject, "data_state": eval_set.data_state(version)}
        known = version.evaluations.filter(**identity).first()
        if known is None:
            measured = evaluate(run, model, eval_set)
            results = {"scores": measured.scores, "predictions": measured.predictions}
            known, _ = version.evaluations.get_or_create(**identity, defaults=results)
        scores[eval_set.subject] = known.scores
    return scores
