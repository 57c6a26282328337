"""Teaching a small student to read as a large teacher does (Hinton et al. 2015)."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, get_args

from weaksup.dictionary.fusion import DEFAULT_MARGIN, fuse
from weaksup.dictionary.matching import Dictionary
from weaksup.examples import Example
from weaksup.phrases import Phrase
from weaksup.spans import Record
from weaksup.training.augmentation import swapped_names
from weaksup.training.material import Material, Source

if TYPE_CHECKING:
    from torch import Tensor

    from weaksup.inference.engine import Engine
    from weaksup.taggers.base import Tagger
    from weaksup.training.trainer import Trainer

Objective = Literal["logits", "distributions", "labels"]
OBJECTIVES: tuple[Objective, ...] = get_args(Objective)

RAW_BUDGET = 200_000
ENTRY_BUDGET = 10_000
# Where queries are fewer than this, the rest are made from them, up to so many from each.
ENOUGH_QUERIES = 40_000
MADE_PER_QUERY = 10
TEMPERATURE = 3.0
# For each architecture: the texts in a batch, the passes over them, and the most steps.
PACES = {"idcnn": (64, 10, 15_000)}
OTHER_PACE = (32, 3, 3_000)
MIN_STEPS = 200


def objective_for(queries: int) -> Objective:
    """The less text there is, the more of the teacher's mind each text must carry."""
    return "logits" if queries < 20_000 else "distributions" if queries < RAW_BUDGET else "labels"


def distill(
    teacher: "Engine", student: "Tagger", material: Material, trainer: "Trainer", objective: Objective | None = None
) -> None:
    """A teacher that fuses reads with `material.dictionary`. The student, which has its labels, needs none."""
    from weaksup.crf import Crf

    read = partial(taught, teacher, None if teacher.fusion_margin is None else material.dictionary, trainer)
    lessons = read(Phrase("The teacher reads the queries"), [*(record.text for record in material.gold), *material.raw])
    if not (teacher.scores_paths and student.chain is Crf and student.tagset == teacher.tagset):
        objective = "labels"  # the two have no tag scores in common
    objective = objective or objective_for(len(lessons))
    made = made_up(lessons, material, trainer.random)
    entries = trainer.random.sample(material.entries, min(len(material.entries), ENTRY_BUDGET))
    lessons += read(
        Phrase("The teacher reads entries, alone and in queries"), [*made, *(entry.text for entry in entries)]
    )
    learn(teacher, student, [example for _, example in lessons], trainer, objective)


def taught(
    teacher: "Engine", dictionary: Dictionary | None, trainer: "Trainer", stage: str, texts: Sequence[str]
) -> list[tuple[str, Example]]:
    margin = DEFAULT_MARGIN if teacher.fusion_margin is None else teacher.fusion_margin
    texts, lessons = [text for text in dict.fromkeys(texts) if text.strip()], list[tuple[str, Example]]()
    trainer.count(stage, 0, len(texts))
    for reading in teacher.read(texts, dictionary):
        edges = reading.text.edges
        for row, prediction in enumerate(fuse(reading, dictionary, margin)):
            spans = tuple(
                span for span, source, _ in prediction.findings if source != "rule" and span.label in teacher.labels
            )
            scores = reading.emissions[edges[row] : edges[row + 1]]
            lessons.append((reading.text.texts[row], Example(reading.text.tokens(row), spans, scores=scores)))
        trainer.count(stage, len(lessons), len(texts))
    return lessons


def made_up(lessons: Sequence[tuple[str, Example]], material: Material, draw: random.Random) -> Iterator[str]:
    """Queries whose names are replaced by entries, or by names that the teacher found in other queries."""
    listed: dict[str, list[str]] = {}
    found: dict[str, list[str]] = {}
    for entry in material.entries:
        listed.setdefault(entry.type, []).append(entry.text)
    for text, example in lessons:
        for start, end, label in example.spans:
            found.setdefault(label, []).append(text[start:end])
    for _ in range(min(ENOUGH_QUERIES - len(lessons), MADE_PER_QUERY * len(lessons))):
        text, example = draw.choice(lessons)
        names = found if draw.random() < 0.5 else found | listed
        yield swapped_names(Record(text, tuple(example.spans)), names, draw, material.barred_keys).text


def learn(
    teacher: "Engine", student: "Tagger", examples: Sequence[Example], trainer: "Trainer", objective: Objective
) -> None:
    """With the teacher's transitions, a student that matches its tag scores matches its whole CRF."""
    if objective != "labels":
        student.crf.adopt(teacher.moves)
    size, passes, most = PACES.get(student.architecture, OTHER_PACE)
    steps = min(most, max(MIN_STEPS, passes * len(examples) // size))
    names = {
        "logits": Phrase("Learning the teacher's logits"),
        "distributions": Phrase("Learning the teacher's distributions"),
        "labels": Phrase("Learning the teacher's labels"),
    }
    source = Source(examples, size, lambda example: example, complete=False)
    trainer.run(names[objective], student, steps, source, loss_of=_loss(student, objective))


def _loss(student: "Tagger", objective: Objective) -> Callable[[Sequence[Example]], "Tensor"]:
    import numpy as np
    import torch
    from torch.nn import functional

    def soft(batch: Sequence[Example]) -> "Tensor":
        ours = student.emissions(batch)
        theirs = torch.from_numpy(np.concatenate([example.scores for example in batch])).to(ours.device)
        if objective == "logits":
            return functional.mse_loss(ours, theirs)
        own, wanted = ((scores / TEMPERATURE).log_softmax(1) for scores in (ours, theirs))
        return TEMPERATURE**2 * functional.kl_div(own, wanted, reduction="batchmean", log_target=True)

    return student.loss if objective == "labels" else soft
