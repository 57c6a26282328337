"""This module exports a project's data as a file."""

from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import IO, Any

from django.db.models import Q

from labeling.common.database import batched
from labeling.corpus import selectors, sources
from labeling.corpus.models import LoadKind, splits_of
from labeling.mining import candidates
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from labeling.review import samples
from labeling.review.models import SampleState
from weaksup.formats.objects import write_objects
from weaksup.formats.readers import for_format
from weaksup.formats.report import FileReport
from weaksup.formats.writers import Writer, writers_for
from weaksup.spans import Record

SAMPLES = "samples"
CANDIDATES = "candidates"
KINDS = (*LoadKind.values, SAMPLES, CANDIDATES)


def writer_for(kind: str, format: str) -> Writer:
    return for_format(writers_for(kind), format)


def export_chunks(project: Project, kind: str, format: str, report: FileReport) -> Iterator[bytes]:
    """Return the export in chunks of bytes. Whatever the format cannot hold is noted in `report`."""
    writer = writer_for(kind, format)
    if (kind, format) == (SAMPLES, "jsonl"):
        chunks: Iterable[Any] = write_objects(samples.as_objects(project))
    elif kind == LoadKind.PROPOSALS:
        chunks = write_objects(sources.as_objects(project))
    else:
        chunks = writer.write(_items(project, kind, format), report)
    return iter(chunks) if writer.is_binary else ("".join(lines).encode() for lines in batched(chunks))


def _items(project: Project, kind: str, format: str) -> Iterator[Any]:
    types = ProjectTypes(project)
    if kind == LoadKind.DICTIONARY:
        return selectors.as_entries(selectors.entries(project), types)
    if kind == CANDIDATES:
        return candidates.as_entries(project)
    if kind != SAMPLES:
        queries = selectors.queries(project, *splits_of(kind))
        return selectors.as_records(queries, types, with_split=kind == LoadKind.GOLD)
    # These formats cannot store a state, and only Label Studio's can store a labelling that awaits review.
    wanted = ~Q(state=SampleState.REJECTED) if format == "label-studio" else Q(state=SampleState.APPROVED)
    rows = samples.current(project).filter(wanted).order_by("pk").values_list("text", "spans")
    return (Record(text, types.from_stored(spans)) for text, spans in rows.iterator())


def export_file(project: Project, kind: str, format: str, report: FileReport) -> IO[bytes]:
    """Write the export to a temporary file, so that an error halfway delivers nothing. The caller closes it."""
    file = TemporaryFile()  # noqa: SIM115
    file.writelines(export_chunks(project, kind, format, report))
    file.seek(0)
    return file
