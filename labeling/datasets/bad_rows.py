"""This module stores the bad rows that a load skipped, as a CSV file under the job's id."""

from contextlib import AbstractContextManager
from tempfile import TemporaryFile
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage

from labeling.jobs.models import Job
from weaksup.errors import quoted
from weaksup.formats import cells
from weaksup.formats.report import BadRow
from weaksup.spans import UNSTORABLE

EXCERPT_LENGTH = 500


def excerpt(bad_row: BadRow) -> str:
    if isinstance(bad_row.row, list) and all(isinstance(cell, str) for cell in bad_row.row):
        return printable(" | ".join(bad_row.row))
    return printable(bad_row.row if isinstance(bad_row.row, str) else quoted(bad_row.row, EXCERPT_LENGTH))


def printable(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text[:EXCERPT_LENGTH])


def _storage_path(job: Job) -> str:
    return f"{job.project.folder}/reports/{job.pk}.csv"


def open_bad_rows(job: Job) -> IO[bytes] | None:
    return default_storage.open(_storage_path(job)) if job.params.get("left_out") else None


class BadRowsWriter(AbstractContextManager):
    def __init__(self) -> None:
        self.count = 0
        self._file = TemporaryFile()  # noqa: SIM115
        self._file.write("".join(cells.write([["file", "place", "cause", "row"]], ",")).encode())

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def add(self, bad_row: BadRow) -> None:
        *_, line = cells.write([[*bad_row[:3], excerpt(bad_row)]], ",")
        self._file.write(line.encode(errors="replace"))
        self.count += 1

    def keep(self, job: Job) -> None:
        default_storage.delete(_storage_path(job))  # left by an earlier attempt
        default_storage.save(_storage_path(job), File(self._file))
        job.params["left_out"] = self.count
