"""This module defines the data that a recipe is given, and how many steps it trains on gold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.rules import Rule
from weaksup.sources import Proposals
from weaksup.spans import Record
from weaksup.taggers.examples import TrainingData

BATCH_SIZE = 16


@dataclass(frozen=True)
class Material(TrainingData):
    """This is all that a recipe is given. `dictionary` is the whole one, which dev is scored with.

    `excluded_keys` are those of the dev and test texts, which augmentation must not arrive at by chance.
    `new_gold` is by how many queries the gold has grown since the seed model was trained.
    `phrases` are names of no known type. With no gold, whatever is neither one of them nor an entry is then outside.
    `proposals` are the label sources' for texts to learn from, and `gold_proposals` for train and dev.
    """

    dictionary: Dictionary | None = None
    excluded_keys: frozenset[int] = frozenset()
    new_gold: int = 0
    phrases: Sequence[str] = ()
    proposals: Mapping[str, Proposals] = field(default_factory=dict)
    gold_proposals: Mapping[str, Proposals] = field(default_factory=dict)

    @property
    def has_gold_spans(self) -> bool:
        return any(record.spans for record in self.gold)

    @property
    def rules(self) -> Sequence[Rule]:
        return () if self.dictionary is None else self.dictionary.rules

    @property
    def labels(self) -> list[str]:
        """Return the labels of the gold, samples and proposals and, if the gold has none, of the entries and rules."""
        labelled = {span.label for record in (*self.gold, *self.samples) for span in record.spans}
        labelled |= {span.label for one in self.proposals.values() for spans in one.values() for span in spans}
        if not self.has_gold_spans:
            labelled |= {entry.type for entry in self.entries} | {rule.label for rule in self.rules}
        return sorted(labelled)


def gold_steps(gold: Sequence[Record]) -> int:
    """Return the steps to train on gold: about twelve passes over a few hundred examples, and fewer as they grow."""
    return min(round(11 * len(gold) ** 0.5), 2_000) if len(gold) > 50 else 80
