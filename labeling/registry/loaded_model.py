"""A version at work: its model under today's type names, with today's dictionary."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from labeling.corpus import selectors
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from labeling.registry.models import ModelVersion
from labeling.registry.versions import folder_of
from weaksup.dictionary.matching import Dictionary
from weaksup.spans import Span

if TYPE_CHECKING:
    from weaksup.engine import Engine


class LoadedModel:
    """Loads the weights when they are first needed, unless it is given the engine."""

    def __init__(self, version: ModelVersion, engine: "Engine | None" = None) -> None:
        self.version = version
        self._engine = engine

    def engine(self, types: ProjectTypes | None = None) -> "Engine":
        return self._labelled(self.version.labels(types or ProjectTypes(self.version.project)))

    def engine_on_ids(self) -> "Engine":
        """With type ids for labels, for work during which types may be added or renamed."""
        types = ProjectTypes(self.version.project)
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


def with_type_ids(spans: Iterable[Span]) -> list[tuple[int, int, int]]:
    """Of spans whose labels are type ids."""
    return [(start, end, int(label)) for start, end, label in spans]


def current_dictionary(project: Project) -> Dictionary:
    return _dictionary(project, project.created_at, project.current_dictionary_revision())


@lru_cache(maxsize=1)
def _dictionary(project: Project, *state: object) -> Dictionary:
    return selectors.dictionary(project, ProjectTypes(project).name)
