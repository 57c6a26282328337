"""This module exports a project's data as a file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Any

from django.db.models import Q, QuerySet

from labeling.common.database import batched
from labeling.corpus import selectors, sources
from labeling.corpus.models import LoadKind, splits_of
from labeling.mining import candidates
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from labeling.review import samples
from labeling.review.groups import SampleGroup
from labeling.review.models import CURRENT, Sample, SampleState
from weaksup.formats.objects import write_objects
from weaksup.formats.readers import for_format
from weaksup.formats.report import FileReport
from weaksup.formats.writers import Writer, writers_for
from weaksup.spans import Record

SAMPLES = "samples"
CANDIDATES = "candidates"
KINDS = (*LoadKind.values, SAMPLES, CANDIDATES)


@dataclass(frozen=True)
class Filter:
    """This narrows an export to what a list shows. A `group` with no state or origin has any."""

    search: str = ""
    type_id: int | None = None
    state: str = ""
    group: SampleGroup | None = None


ALL = Filter()


def writer_for(kind: str, format: str) -> Writer:
    return for_format(writers_for(kind), format)


def export_chunks(project: Project, kind: str, format: str, report: FileReport, only: Filter = ALL) -> Iterator[bytes]:
    """Return the export in chunks of bytes. Whatever the format cannot hold is noted in `report`."""
    writer, types = writer_for(kind, format), ProjectTypes(project)
    if (kind, format) == (SAMPLES, "jsonl"):
        chunks: Iterable[Any] = write_objects(samples.as_objects(project, _samples(types, only.group)))
    elif kind == LoadKind.PROPOSALS:
        chunks = write_objects(sources.as_objects(project))
    else:
        chunks = writer.write(_items(types, kind, format, only), report)
    return iter(chunks) if writer.is_binary else ("".join(lines).encode() for lines in batched(chunks))


def _samples(types: ProjectTypes, group: SampleGroup | None) -> QuerySet[Sample]:
    rows = samples.current(types.project)
    if group is None:
        return rows
    if group.origin:
        rows = types.project.samples.filter(state__in=CURRENT, origin=group.origin)
    return group.narrow(rows.filter(state=group.state) if group.state else rows, types)


def _items(types: ProjectTypes, kind: str, format: str, only: Filter) -> Iterator[Any]:
    project = types.project
    of_type = Q(type__in=types.ids_including_merged(only.type_id)) if only.type_id else Q()
    if kind == LoadKind.DICTIONARY:
        return selectors.as_entries(selectors.matching(selectors.entries(project).filter(of_type), only.search), types)
    if kind == CANDIDATES:
        return candidates.as_entries(candidates.in_state(project, only.state).filter(of_type), types)
    if kind != SAMPLES:
        queries = selectors.matching(selectors.queries(project, *splits_of(kind)), only.search)
        return selectors.as_records(queries, types, with_split=kind == LoadKind.GOLD)
    # These formats cannot store a state, and only Label Studio's can store a labelling that awaits review.
    wanted = ~Q(state=SampleState.REJECTED) if format == "label-studio" else Q(state=SampleState.APPROVED)
    rows = _samples(types, only.group).filter(wanted).order_by("pk").values_list("text", "spans")
    return (Record(text, types.from_stored(spans)) for text, spans in rows.iterator())


def export_file(project: Project, kind: str, format: str, report: FileReport, only: Filter = ALL) -> IO[bytes]:
    """Write the export to a temporary file, so that an error halfway delivers nothing. The caller closes it."""
    file = TemporaryFile()  # noqa: SIM115
    file.writelines(export_chunks(project, kind, format, report, only))
    file.seek(0)
    return file
