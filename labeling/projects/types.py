"""Entity types, and spans as they are stored: [start, end, type id], so that renaming a type loses nothing."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from labeling.projects.models import COLOURS, EntityType, Project
from weaksup.errors import WeaksupError, quoted
from weaksup.spans import Span, checked_label

MAX_TYPES = 200

StoredSpans = Sequence[Sequence[int]]


class Types:
    """A project's types as they stand when first asked for."""

    def __init__(self, project: Project) -> None:
        self.project = project

    @cached_property
    def by_id(self) -> dict[int, EntityType]:
        return {entity_type.pk: entity_type for entity_type in self.project.types.all()}

    @cached_property
    def ids(self) -> dict[str, int]:
        return {entity_type.name: pk for pk, entity_type in self.by_id.items()}

    def __iter__(self) -> Iterator[EntityType]:
        return (entity_type for entity_type in self.by_id.values() if not entity_type.staged)

    def name(self, type_id: int) -> str:
        return self.by_id[type_id].name

    def spans(self, stored: StoredSpans) -> tuple[Span, ...]:
        return tuple(Span(start, end, self.by_id[type_id].name) for start, end, type_id in stored)

    def store(self, spans: Iterable[Span]) -> list[list[int]]:
        try:
            return [[start, end, self.ids[label]] for start, end, label in spans]
        except KeyError as error:
            raise WeaksupError(f"The project has no type {quoted(error.args[0])}. Reload the page.") from None


def create_types(project: Project, names: Iterable[str], *, staged: bool = False) -> list[EntityType]:
    """Create those that the project lacks, each in the least used colour."""
    with project.locked():
        existing = dict(project.types.values_list("name", "colour"))
        new = sorted({checked_label(name) for name in names} - existing.keys())
        if len(existing) + len(new) > MAX_TYPES:
            raise WeaksupError(
                f"This would add {len(new):,} types, such as {quoted(new[0])}; a project can have {MAX_TYPES}."
            )
        colours = list(existing.values())
        created = []
        for name in new:
            colours.append(min(COLOURS, key=colours.count))
            created.append(project.types.create(name=name, colour=colours[-1], staged=staged))
        return created


def change_type(entity_type: EntityType, *, name: str, colour: str) -> None:
    project = entity_type.project
    with project.locked():
        name = checked_label(name)
        if project.types.filter(name=name).exclude(pk=entity_type.pk).exists():
            raise WeaksupError(f"There is already a type {quoted(name)}.")
        project.types.filter(pk=entity_type.pk).update(name=name, colour=colour)
        if name != entity_type.name:
            project.dictionary_changed()
