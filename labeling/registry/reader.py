"""A version at work: its tagger under today's type names, with today's dictionary."""

from collections.abc import Sequence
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
from weaksup.taggers import load_tagger

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger

Matching = Literal["plain", "repaired"]


class Reader:
    """Loads the weights when they are first needed, unless it is given the tagger."""

    def __init__(self, version: ModelVersion, tagger: "Tagger | None" = None) -> None:
        self.version = version
        self._tagger = tagger
        self._is_hastened = False

    def tagger(self, texts: Sequence[str] = ()) -> "Tagger":
        """Given many texts that it is about to read, it checks on them whether it can do so in bfloat16."""
        from weaksup.inference.precision import hasten

        if self._tagger is None:
            self._tagger = load_tagger(folder_of(self.version))
        self._tagger.rename(list(map(Types(self.version.project).name, self.version.type_ids)))
        self._is_hastened = self._is_hastened or hasten(self._tagger, texts)
        return self._tagger

    def annotate(self, texts: Sequence[str], *, with_dictionary: bool | None = None) -> list[Prediction]:
        """With the dictionary if that is part of the version, unless told otherwise."""
        fuses = self.version.uses_dictionary if with_dictionary is None else with_dictionary
        return annotate(self.tagger(texts), texts, current_dictionary(self.version.project) if fuses else None)


def tag(
    project: Project, reader: Reader | None, texts: Sequence[str], *, matching: Matching | None
) -> list[Prediction]:
    """By the reader's version or, given a kind of matching, by the dictionary alone. Plain matching needs no reader."""
    if reader is None or matching == "plain":
        return tag_plainly(current_dictionary(project), texts)
    if matching == "repaired":
        return tag_with_repairs(current_dictionary(project), texts, reader.tagger(texts))
    return reader.annotate(texts)


def current_dictionary(project: Project) -> Dictionary:
    return _dictionary(project, project.created_at, project.current_dictionary_revision())


@lru_cache(maxsize=2)
def _dictionary(project: Project, *state: object) -> Dictionary:
    return reading.dictionary(project)
