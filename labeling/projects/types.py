"""This module manages entity types. Spans are stored as [start, end, type id], so renaming a type loses nothing."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from labeling.projects.models import COLOURS, EntityType, Project
from weaksup.errors import WeaksupError, quoted
from weaksup.spans import Span, checked_label
from weaksup.tokens import fold

MAX_TYPES = 200
MAX_DESCRIPTION_LENGTH = 500

StoredSpans = Sequence[Sequence[int]]


class ProjectTypes:
    """This caches a project's types on first use, and converts spans between type ids and names."""

    def __init__(self, project: Project) -> None:
        self.project = project

    @cached_property
    def by_id(self) -> dict[int, EntityType]:
        """Map each id to its type. The id of a merged type maps to the type that it was merged into."""
        rows = {row.pk: row for row in self.project.types.all()}
        return {pk: rows[row.merged_into_id or pk] for pk, row in rows.items()}

    @cached_property
    def ids(self) -> dict[str, int]:
        return {entity_type.name: entity_type.pk for entity_type in self.by_id.values()}

    def __iter__(self) -> Iterator[EntityType]:
        return (row for pk, row in self.by_id.items() if pk == row.pk and not row.staged)

    @cached_property
    def former_names(self) -> dict[str, str]:
        """Map the old names of renamed and merged types to their current names."""
        merged = self.project.types.exclude(merged_into=None).exclude(name__in=self.ids)
        return {name: self.name(pk) for pk, name in merged.values_list("pk", "name")}

    @property
    def newest_id(self) -> int:
        """Return the highest id of the types that people can see, or 0. Ids only grow."""
        return max((row.pk for row in self), default=0)

    def ids_including_merged(self, type_id: int) -> list[int]:
        return [pk for pk, row in self.by_id.items() if row.pk == type_id] or [type_id]

    def name(self, type_id: int) -> str:
        return self.by_id[type_id].name

    def id_of(self, name: str) -> int:
        if name not in self.ids:
            raise WeaksupError("The project has no type {name}. Reload the page.", name=quoted(name))
        return self.ids[name]

    def from_stored(self, stored: StoredSpans) -> tuple[Span, ...]:
        try:
            return tuple(Span(start, end, self.by_id[type_id].name) for start, end, type_id in stored)
        except KeyError:
            raise WeaksupError("One of these types has been deleted. Reload the page.") from None

    def as_objects(self, stored: StoredSpans) -> list[dict[str, Any]]:
        return [span._asdict() for span in self.from_stored(stored)]

    def canonical(self, stored: StoredSpans) -> list[list[int]]:
        """Replace the ids of merged types, so that equal spans compare equal."""
        return self.to_stored(self.from_stored(stored))

    def to_stored(self, spans: Iterable[Span]) -> list[list[int]]:
        return [[start, end, self.id_of(label)] for start, end, label in spans]


def near_duplicates(names: Sequence[str], new: Iterable[str]) -> dict[str, str]:
    """Map each new name to an earlier name that differs from it only in case, width or punctuation, if any."""

    def normalize(name: str) -> str:
        return re.sub("[-_ ]", "", fold(name))

    first_spelling = {normalize(name): name for name in reversed(names)}
    return {name: first_spelling[normalize(name)] for name in new if first_spelling[normalize(name)] != name}


def create_types(project: Project, names: Iterable[str], *, staged: bool = False) -> list[EntityType]:
    """Create the types that the project lacks, each in the least used colour."""
    with project.locked():
        existing = dict(project.types.filter(merged_into=None).values_list("name", "colour"))
        new = sorted({checked_label(name) for name in names} - existing.keys())
        if len(existing) + len(new) > MAX_TYPES:
            raise WeaksupError(
                "This would add {count:,} types, such as {new}; a project can have {limit}.",
                count=len(new),
                new=quoted(new[0]),
                limit=MAX_TYPES,
            )
        colours = list(existing.values())
        created = []
        for name in new:
            colours.append(min(COLOURS, key=colours.count))
            created.append(project.types.create(name=name, colour=colours[-1], staged=staged))
        return created


def change_type(entity_type: EntityType, *, name: str, colour: str, description: str = "") -> None:
    project = entity_type.project
    with project.locked():
        name = checked_label(name)
        if project.types.filter(name=name, merged_into=None).exclude(pk=entity_type.pk).exists():
            raise WeaksupError("There is already a type {name}.", name=quoted(name))
        project.types.filter(pk=entity_type.pk).update(name=name, colour=colour, description=description)
        if name != entity_type.name:
            # Files will go on using the old name.
            project.types.create(name=entity_type.name, colour=colour, merged_into=entity_type)
            project.dictionary_changed()
