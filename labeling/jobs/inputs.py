"""These functions handle a job's input files, which are local paths for a command and stored files for an upload."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from gzip import BadGzipFile
from pathlib import Path

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile

from labeling.common.files import local_path
from labeling.jobs.models import Job
from labeling.jobs.run import Run
from labeling.projects.models import Project
from weaksup.errors import WeaksupError
from weaksup.formats.input_file import check_size
from weaksup.spans import UNSTORABLE

# A job's parameters hold an input as its "name", and either its "path" or its "upload".
JobInput = dict[str, str]


def local_input(path: str) -> JobInput:
    if UNSTORABLE.search(path):
        raise WeaksupError("The file's name is not valid UTF-8; rename it.")
    return {"name": Path(path).name, "path": str(Path(path).absolute())}


def store_upload(project: Project, upload: UploadedFile) -> JobInput:
    """Store an upload under a random name."""
    name = upload.name or "upload"
    check_size(name, upload.size or 0)
    return {"name": name, "upload": default_storage.save(f"{project.folder}/uploads/{uuid.uuid4().hex}", upload)}


@contextmanager
def open_inputs(run: Run, *files: JobInput | None) -> Iterator[list[str]]:
    """Yield the files' local paths. Uploads are deleted afterwards, unless a retry of the job might succeed."""
    uploads = [file["upload"] for file in files if file and "upload" in file]
    try:
        with ExitStack() as copies:
            yield [
                (file.get("path") or copies.enter_context(local_path(file["upload"]))) if file else "" for file in files
            ]
    except WeaksupError as error:
        # The same bytes would fail the same way, unless the disk or the network caused the error.
        cause = error.__context__
        if uploads and (not isinstance(cause, OSError) or isinstance(cause, BadGzipFile)):
            Job.objects.filter(pk=run.job.pk).update(retryable=False)
            discard(*files)
        raise
    discard(*files)


def discard(*files: JobInput | None) -> None:
    for file in files:
        if file and "upload" in file:
            default_storage.delete(file["upload"])


@contextmanager
def store_uploads(project: Project, *uploads: UploadedFile | None) -> Iterator[list[JobInput | None]]:
    """Store the uploads, and delete them again if the block raises a `WeaksupError`."""
    files = [store_upload(project, upload) if upload else None for upload in uploads]
    try:
        yield files
    except WeaksupError:
        discard(*files)
        raise
