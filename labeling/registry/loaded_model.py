"""This module loads a version for prediction, with the current type names and dictionary."""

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
    """A loaded model reads its weights on first use, unless it is given an engine."""

    def __init__(self, version: ModelVersion, engine: "Engine | None" = None) -> None:
        self.version = version
        self._engine = engine

    def engine(self, types: ProjectTypes | None = None) -> "Engine":
        return self._engine_with_labels(self.version.labels(types or ProjectTypes(self.version.project)))

    def engine_on_ids(self) -> "Engine":
        """Return the engine with type ids as labels, for work during which types may be added or renamed."""
        types = ProjectTypes(self.version.project)
        return self._engine_with_labels([str(types.by_id[pk].pk) for pk in self.version.type_ids])

    def _engine_with_labels(self, labels: Sequence[str]) -> "Engine":
        from weaksup.inference.precision import load_engine

        if self._engine is None:
            self._engine = load_engine(folder_of(self.version))
        self._engine.rename(labels)
        return self._engine

    def dictionary(self) -> Dictionary | None:
        """Return the current dictionary if the version uses one."""
        return current_dictionary(self.version.project) if self.version.uses_dictionary else None


def with_type_ids(spans: Iterable[Span]) -> list[tuple[int, int, int]]:
    """Convert spans whose labels are type ids to their stored form."""
    return [(start, end, int(label)) for start, end, label in spans]


def current_dictionary(project: Project) -> Dictionary:
    return _cached_dictionary(project, project.created_at, project.current_dictionary_revision())


@lru_cache(maxsize=1)
def _cached_dictionary(project: Project, *cache_key: object) -> Dictionary:
    return selectors.dictionary(project, ProjectTypes(project).name)
