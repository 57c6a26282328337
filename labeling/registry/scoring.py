"""Scoring versions on today's dev, test and unseen entries. A score is kept with a hash of the data behind it."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from labeling.corpus import reading
from labeling.corpus.models import Split
from labeling.corpus.reading import EntryRow
from labeling.database import batched
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.projects.types import Types
from labeling.registry import versions
from labeling.registry.models import Evaluation, ModelVersion
from labeling.registry.reader import Reader
from weaksup import metrics
from weaksup.dictionary.fusion import Prediction, annotate
from weaksup.phrases import Phrase
from weaksup.spans import Record, Span
from weaksup.splits import UNSEEN_KEY_LIMIT, text_key

Subject = Evaluation.Subject
MAX_UNSEEN_ENTRIES = 1_000
TEXTS_PER_REPORT = 1_000


@dataclass(frozen=True)
class Exam:
    """Texts to tag, and how to mark the answers, which are in the names that the types have by then."""

    subject: str
    texts: Sequence[str]
    data_hash: str
    mark: Callable[[Sequence[tuple[Span, ...]], Types], dict[str, Any]]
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


def exams(project: Project) -> dict[str, Exam]:
    """One for each subject that has data."""
    found = [_gold_exam(project, Split.DEV), _unseen_exam(project), _gold_exam(project, Split.TEST)]
    merged = {pk: row.pk for pk, row in Types(project).by_id.items() if pk != row.pk}
    revision = project.current_dictionary_revision()
    return {exam.subject: replace(exam, merged=merged, dictionary_revision=revision) for exam in found if exam.texts}


def _gold_exam(project: Project, split: str) -> Exam:
    rows = reading.queries(project, split)
    logged = Counter[int]()
    for key, frequency in (
        reading.queries(project, Split.RAW)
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

    def mark(predictions: Sequence[tuple[Span, ...]], types: Types) -> dict[str, Any]:
        from weaksup.analysis import f1_interval

        gold = [Record(text, types.spans(spans), frequency) for text, spans, frequency in stored]
        scores = metrics.score(gold, predictions)
        marks = asdict(replace(scores, by_type={str(types.ids[name]): some for name, some in scores.by_type.items()}))
        return marks | {"interval": f1_interval(gold, predictions)} if split == Split.DEV else marks

    return Exam(str(split), [text for text, _, _ in stored], _hash(stored), mark)


def _unseen_exam(project: Project) -> Exam:
    rows = reading.entries(project).filter(key__lt=UNSEEN_KEY_LIMIT).order_by("key").values_list(*EntryRow._fields)
    groups = sorted(reading.by_text(map(EntryRow._make, rows[:MAX_UNSEEN_ENTRIES])).items())
    stored = [(group[0].text, sorted({entry.type_id for entry in group})) for _, group in groups]

    def mark(predictions: Sequence[tuple[Span, ...]], types: Types) -> dict[str, Any]:
        expected = [[types.name(type_id) for type_id in type_ids] for _, type_ids in stored]
        return {"accuracy": metrics.entry_accuracy(expected, predictions), "entries": len(stored)}

    return Exam(Subject.UNSEEN.value, [text for text, _ in stored], _hash(stored), mark)


def _hash(rows: Iterable[Any]) -> str:
    return hashlib.sha256(ascii(sorted(rows)).encode()).hexdigest()[:32]


def sit(run: Run, reader: Reader, exam: Exam) -> Evaluation:
    """The result, not yet saved."""
    version, types = reader.version, Types(run.project)
    subject = Phrase("unseen entries") if exam.subject == Subject.UNSEEN else Phrase(exam.subject)
    stage = Phrase(
        "Scoring {model} on {subject}", model=version if version.pk else Phrase("the new model"), subject=subject
    )
    predictions: list[Prediction] = []
    engine = reader.engine(types)
    dictionary = reader.dictionary() if exam.uses_dictionary(version) else None
    for texts in batched(exam.texts, TEXTS_PER_REPORT):
        run.progress(stage, len(predictions), len(exam.texts), Phrase("texts"))
        predictions += annotate(engine, texts, dictionary)
    scores = exam.mark([prediction.spans for prediction in predictions], types)
    if exam.subject != Subject.UNSEEN:
        # Training leaves out dev and test, but only those that it could know of.
        forebears = version, version.parent, version.rival if version.is_student else None
        learned = {key for some in forebears if some for key in versions.labelled_keys(some)}
        scores["trained_on"] = sum(text_key(text) in learned for text in exam.texts)
    # Test is never browsed, so its predictions are not kept.
    kept = zip(exam.texts, predictions, strict=True) if exam.subject == Subject.DEV else ()
    stored = {text: [types.store(prediction.spans), prediction.confidence] for text, prediction in kept}
    return Evaluation(subject=exam.subject, data_state=exam.data_state(version), scores=scores, predictions=stored)


def current_scores(run: Run, version: ModelVersion, due: Iterable[Exam]) -> dict[str, dict[str, Any]]:
    """The version's scores by subject. Only those that the data has outdated are measured again."""
    reader = Reader(version)
    scores = {}
    for exam in due:
        identity = {"subject": exam.subject, "data_state": exam.data_state(version)}
        known = version.evaluations.filter(**identity).first()
        if known is None:
            measured = sit(run, reader, exam)
            results = {"scores": measured.scores, "predictions": measured.predictions}
            known, _ = version.evaluations.get_or_create(**identity, defaults=results)
        scores[exam.subject] = known.scores
    return scores
