"""This module trains a small student to predict as a large teacher does (Hinton et al. 2015)."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

from weaksup.dictionary.fusion import fuse
from weaksup.dictionary.matching import Dictionary
from weaksup.messages import Message
from weaksup.spans import Record
from weaksup.taggers.examples import BatchSource, Example
from weaksup.tokens import tokenize
from weaksup.training.augmentation import swap_names
from weaksup.training.material import Material

if TYPE_CHECKING:
    from torch import Tensor

    from weaksup.engine import Engine
    from weaksup.inference.path_scorer import PathScorer
    from weaksup.taggers.base import Tagger
    from weaksup.taggers.crf_tagger import CrfTagger
    from weaksup.training.trainer import Trainer

Objective = Literal["logits", "distributions", "labels"]

ENTRY_BUDGET = 10_000
# Where queries are fewer than this, the rest are made from them, up to so many from each.
TARGET_QUERIES = 40_000
MAX_SYNTHETIC_PER_QUERY = 10
TEMPERATURE = 3.0
OVERRULING_MARGIN = 2.0
# For each tagger: the texts in a batch, the passes over them, and the most steps that those may take.
SCHEDULES = {"idcnn": (64, 10, 15_000)}
DEFAULT_SCHEDULE = (32, 3, 3_000)
MIN_STEPS = 200


class Lesson(NamedTuple):
    """A lesson is a text as the teacher labelled it. It holds no tokens, as there may be millions."""

    record: Record
    scores: Any

    def as_example(self) -> Example:
        return Example(tokenize(self.record.text), self.record.spans, scores=self.scores)


def raw_budget(tagger: str) -> int | None:
    """Return how many raw queries a student learns from: all, unless it is one of those that train slowly."""
    size, _, max_steps = DEFAULT_SCHEDULE
    return None if tagger in SCHEDULES else size * max_steps


def objective_for(queries: int) -> Objective:
    """Choose the objective: the fewer the queries, the more of the teacher's output each one must carry."""
    return "logits" if queries < 20_000 else "distributions" if queries < 200_000 else "labels"


def distill(
    teacher: "Engine", student: "Tagger", material: Material, trainer: "Trainer", objective: Objective | None = None
) -> None:
    """Train a student that has the teacher's label set. Only a teacher that fuses uses `material.dictionary`."""
    queries = list(dict.fromkeys([*(record.text for record in material.gold), *material.raw, *material.proposals]))
    if not _share_a_crf(teacher, student):
        objective = "labels"  # the two have no tag scores in common
    objective = objective or objective_for(len(queries))
    dictionary = None if teacher.fusion_margin is None else material.dictionary
    label = partial(label_with_teacher, teacher, dictionary, trainer, objective)
    lessons = label(Message("The teacher reads the queries"), queries)
    synthetic = synthetic_queries([lesson.record for lesson in lessons], material, trainer.random)
    entries = trainer.random.sample(material.entries, min(len(material.entries), ENTRY_BUDGET))
    lessons += label(
        Message("The teacher reads entries, alone and in queries"), [*synthetic, *(entry.text for entry in entries)]
    )
    learn(teacher, student, lessons, trainer, objective)


def _share_a_crf(teacher: "Engine", student: "Tagger") -> bool:
    from weaksup.inference.path_scorer import PathScorer
    from weaksup.taggers.crf import Crf
    from weaksup.taggers.crf_tagger import CrfTagger

    both_score_paths = isinstance(teacher, PathScorer) and isinstance(student, CrfTagger)
    return both_score_paths and student.crf_class is Crf and student.tagset == teacher.tagset  # type: ignore[attr-defined]


def label_with_teacher(
    teacher: "Engine",
    dictionary: Dictionary | None,
    trainer: "Trainer",
    objective: Objective,
    stage: str,
    texts: Sequence[str],
) -> list[Lesson]:
    from weaksup.inference.decoded_batch import DecodedBatch

    texts, labelled = [text for text in dict.fromkeys(texts) if text.strip()], list[Lesson]()
    trainer.report_texts(stage, 0, len(texts))
    for batch in teacher.tag_batches(texts, dictionary):
        offsets = batch.text.offsets
        for row, prediction in enumerate(fuse(teacher, batch, dictionary)):
            spans = tuple(
                span for span, source, _ in prediction.findings if source != "rule" and span.label in teacher.labels
            )
            scores = None
            if isinstance(batch, DecodedBatch) and objective != "labels":
                scores = batch.emissions[offsets[row] : offsets[row + 1]]
                if spans != batch.predictions[row]:  # the dictionary overruled the network, and so must the scores
                    tags = batch.tagset.encode(batch.text.tokens(row), spans)
                    scores[range(len(tags)), tags] = scores.max(1) + OVERRULING_MARGIN
            labelled.append(Lesson(Record(batch.text.texts[row], spans), scores))
        trainer.report_texts(stage, len(labelled), len(texts))
    return labelled


def synthetic_queries(labelled: Sequence[Record], material: Material, rng: random.Random) -> Iterator[str]:
    """Yield queries whose names are replaced by entries, or by names that the teacher found in other queries."""
    entry_names: dict[str, list[str]] = {}
    predicted_names: dict[str, list[str]] = {}
    for entry in material.entries:
        entry_names.setdefault(entry.type, []).append(entry.text)
    for record in labelled[:TARGET_QUERIES]:
        for start, end, label in record.spans:
            predicted_names.setdefault(label, []).append(record.text[start:end])
    for _ in range(min(TARGET_QUERIES - len(labelled), MAX_SYNTHETIC_PER_QUERY * len(labelled))):
        record = rng.choice(labelled)
        names = predicted_names if rng.random() < 0.5 else predicted_names | entry_names
        yield swap_names(record, names, rng, material.excluded_keys).text


def learn(
    teacher: "Engine", student: "Tagger", lessons: Sequence[Lesson], trainer: "Trainer", objective: Objective
) -> None:
    loss_of = (
        None
        if objective == "labels"
        else _soft_loss(cast("PathScorer", teacher), cast("CrfTagger", student), objective)
    )
    size, passes, max_steps = SCHEDULES.get(student.name, DEFAULT_SCHEDULE)
    steps = min(max_steps, max(MIN_STEPS, passes * len(lessons) // size))
    steps = max(steps, len(lessons) // size + 1)  # every text is seen
    names = {
        "logits": Message("Learning the teacher's logits"),
        "distributions": Message("Learning the teacher's distributions"),
        "labels": Message("Learning the teacher's labels"),
    }
    source = BatchSource(lessons, size, Lesson.as_example, use_all=False)
    trainer.run(names[objective], student, steps, source, loss_of=loss_of)


def _soft_loss(
    teacher: "PathScorer", student: "CrfTagger", objective: Objective
) -> Callable[[Sequence[Example]], "Tensor"]:
    """Give the student the teacher's transitions, so that to match its tag scores is to match its whole CRF."""
    import numpy as np
    import torch
    from torch.nn import functional

    student.crf.set_transitions(teacher.transitions)

    def soft(batch: Sequence[Example]) -> "Tensor":
        logits = student.emissions(batch)
        teacher_logits = torch.from_numpy(np.concatenate([example.scores for example in batch])).to(logits.device)
        if objective == "logits":
            return functional.mse_loss(logits, teacher_logits)
        log_probs, targets = ((scores / TEMPERATURE).log_softmax(1) for scores in (logits, teacher_logits))
        return TEMPERATURE**2 * functional.kl_div(log_probs, targets, reduction="batchmean", log_target=True)

    return soft
