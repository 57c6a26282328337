"""What a recipe is given, and how it describes a stage's data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from weaksup.dictionary.matching import Dictionary
from weaksup.examples import Example
from weaksup.spans import Entry, Record

BATCH_SIZE = 16


@dataclass(frozen=True)
class Material:
    """`entries` are those that may be learned from; `dictionary` is the whole one, which dev is scored with.

    `barred_keys` are those of the dev and test texts, which augmentation must not arrive at by chance.
    `new_gold` is by how many queries the gold has grown since the seed model was trained.
    `phrases` are names of no known type. With no gold, whatever is neither one of them nor an entry is then outside.
    `clicked` has a click log's phrases, each with its distribution over fields.
    """

    gold: Sequence[Record]
    samples: Sequence[Record] = ()
    entries: Sequence[Entry] = ()
    raw: Sequence[str] = ()
    dictionary: Dictionary | None = None
    barred_keys: frozenset[int] = frozenset()
    new_gold: int = 0
    phrases: Sequence[str] = ()
    clicked: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @property
    def has_gold_spans(self) -> bool:
        return any(record.spans for record in self.gold)

    @property
    def labels(self) -> list[str]:
        """Of the gold and the samples; where the gold has none, of the entries too."""
        labelled = {span.label for record in (*self.gold, *self.samples) for span in record.spans}
        return sorted(labelled if self.has_gold_spans else labelled | {entry.type for entry in self.entries})


@dataclass(frozen=True)
class Source:
    """`share` records go into each batch, each through `prepare` anew. Of a `complete` source, none goes unseen."""

    records: Sequence[Any]
    share: int
    prepare: Callable[[Any], Any] = Example.of
    complete: bool = True


def gold_steps(gold: Sequence[Record]) -> int:
    """About twelve passes over a few hundred examples, and fewer as they grow."""
    return min(round(11 * len(gold) ** 0.5), 2_000) if len(gold) > 50 else 80
