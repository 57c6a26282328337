"""A version at work: its model under today's type names, with today's dictionary."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from labeling.corpus import reading
from labeling.projects.models import Project
from labeling.projects.types import Types
from labeling.registry.models import ModelVersion
from labeling.registry.versions import folder_of
from weaksup.dictionary.fusion import Prediction, annotate
from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.tagging import tag_plainly, tag_with_repairs
from weaksup.spans import Span

if TYPE_CHECKING:
    from weaksup.inference.engine import Engine

Matching = Literal["plain", "repaired"]


class Reader:
    """Loads the weights when they are first needed, unless it is given the engine."""

    def __init__(self, version: ModelVersion, engine: "Engine | None" = None) -> None:
        self.version = version
        self._engine = engine

    def engine(self, types: Types | None = None) -> "Engine":
        return self._labelled(self.version.labels(types or Types(self.version.project)))

    def engine_on_ids(self) -> "Engine":
        """With type ids for labels, for work during which types may be added or renamed."""
        types = Types(self.version.project)
        return self._labelled([str(types.by_id[pk].pk) for pk in self.version.type_ids])

    def _labelled(self, labels: Sequence[str]) -> "Engine":
        from weaksup.inference.precision import load_engine

        if self._engine is None:
            self._engine = load_engine(folder_of(self.version))
        self._engine.rename(labels)
        return self._engine

    def dictionary(self) -> Dictionary | None:
        """If that is part of the version."""
        return current_dictionary(self.version.project) if self.version.uses_dictionary else None


def tag(
    engine: "Engine | None", dictionary: Dictionary | None, texts: Sequence[str], *, matching: Matching | None
) -> list[Prediction]:
    """By the model or, given a kind of matching, by the dictionary alone. Plain matching needs no model."""
    if engine is None or matching == "plain":
        return tag_plainly(dictionary or Dictionary([]), texts)
    if matching == "repaired" and dictionary is not None:
        return tag_with_repairs(dictionary, texts, engine)
    return annotate(engine, texts, dictionary)


def stored(spans: Iterable[Span]) -> list[tuple[int, int, int]]:
    """Of spans whose labels are type ids."""
    return [(start, end, int(label)) for start, end, label in spans]


def current_dictionary(project: Project) -> Dictionary:
    return _dictionary(project, project.created_at, project.current_dictionary_revision())


@lru_cache(maxsize=1)
def _dictionary(project: Project, *state: object) -> Dictionary:
    return reading.dictionary(project, Types(project).name)
