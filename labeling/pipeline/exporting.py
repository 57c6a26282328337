"""A project's data as the lines of a file."""

from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO

from labeling.corpus import reading
from labeling.corpus.models import Kind, splits_of
from labeling.projects.models import Project
from labeling.projects.types import Types
from labeling.review import samples
from labeling.review.models import State
from weaksup import formats
from weaksup.formats.jsonl import write_objects
from weaksup.spans import Record

SAMPLES = "samples"
KINDS = (*Kind.values, SAMPLES)


def export_lines(project: Project, kind: str, format: str = "jsonl") -> Iterator[str]:
    types = Types(project)
    if kind == Kind.DICTIONARY:
        return formats.choose(formats.ENTRY_WRITERS, format)(reading.as_entries(reading.entries(project), types))
    if kind == SAMPLES and format == "jsonl":
        return write_objects(samples.as_objects(project))
    if kind == SAMPLES:
        # CoNLL has no place for a state, so it would pass off pending and rejected samples as labels.
        approved = (
            samples.current(project).filter(state=State.APPROVED).order_by("pk").values_list("text", "spans").iterator()
        )
        return formats.choose(formats.GOLD_WRITERS, format)(
            Record(text, types.spans(spans)) for text, spans in approved
        )
    writers = formats.QUERY_WRITERS if kind == Kind.QUERIES else formats.GOLD_WRITERS
    records = reading.as_records(reading.queries(project, *splits_of(kind)), types, with_split=kind == Kind.GOLD)
    return formats.choose(writers, format)(records)


def export_file(project: Project, kind: str, format: str) -> IO[bytes]:
    """The whole export in a temporary file, so that a refusal halfway delivers nothing. The caller closes it."""
    file = TemporaryFile()  # noqa: SIM115
    file.writelines(line.encode() for line in export_lines(project, kind, format))
    file.seek(0)
    return file
