"""A project's data as a file."""

from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import IO, Any

from labeling.corpus import reading
from labeling.corpus.models import Kind, splits_of
from labeling.database import batched
from labeling.mining import candidates
from labeling.projects.models import Project
from labeling.projects.types import Types
from labeling.review import samples
from labeling.review.models import State
from weaksup.formats.objects import write_objects
from weaksup.formats.reading import choose
from weaksup.formats.report import Report
from weaksup.formats.writing import Writer, writers_for
from weaksup.spans import Record

SAMPLES = "samples"
CANDIDATES = "candidates"
KINDS = (*Kind.values, SAMPLES, CANDIDATES)


def writer_for(kind: str, format: str) -> Writer:
    return choose(writers_for(kind), format)


def export_chunks(project: Project, kind: str, format: str, report: Report) -> Iterator[bytes]:
    """`report` is told what the format could not hold."""
    writer = writer_for(kind, format)
    if (kind, format) == (SAMPLES, "jsonl"):
        chunks: Iterable[Any] = write_objects(samples.as_objects(project))
    else:
        chunks = writer.write(_items(project, kind, format), report)
    return iter(chunks) if writer.is_binary else ("".join(lines).encode() for lines in batched(chunks))


def _items(project: Project, kind: str, format: str) -> Iterator[Any]:
    types = Types(project)
    if kind == Kind.DICTIONARY:
        return reading.as_entries(reading.entries(project), types)
    if kind == CANDIDATES:
        return candidates.as_entries(project)
    if kind != SAMPLES:
        return reading.as_records(reading.queries(project, *splits_of(kind)), types, with_split=kind == Kind.GOLD)
    # These formats have no place for a state, and only Label Studio's has one for a labelling that awaits review.
    rows = samples.current(project)
    rows = rows.exclude(state=State.REJECTED) if format == "label-studio" else rows.filter(state=State.APPROVED)
    return (
        Record(text, types.spans(spans)) for text, spans in rows.order_by("pk").values_list("text", "spans").iterator()
    )


def export_file(project: Project, kind: str, format: str, report: Report) -> IO[bytes]:
    """The whole export in a temporary file, so that a refusal halfway delivers nothing. The caller closes it."""
    file = TemporaryFile()  # noqa: SIM115
    file.writelines(export_chunks(project, kind, format, report))
    file.seek(0)
    return file
