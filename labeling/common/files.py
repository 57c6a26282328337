"""Uploads and models in Django's storage, which is a folder or S3. Libraries need paths, so S3's are copied here."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

FOLDERS_CACHED = 8
DRAFT_LIFETIME = 24 * 3600


def _is_local() -> bool:
    return isinstance(default_storage, FileSystemStorage)


def names_under(folder: str) -> Iterator[str]:
    with suppress(FileNotFoundError):
        folders, files = default_storage.listdir(folder)
        yield from (f"{folder}/{name}" for name in files)
        for name in folders:
            yield from names_under(f"{folder}/{name}")


def remove(folder: str) -> None:
    if _is_local():
        shutil.rmtree(default_storage.path(folder), ignore_errors=True)
    for name in names_under(folder):
        default_storage.delete(name)


@contextmanager
def on_disk(name: str) -> Iterator[str]:
    """The path of a stored file."""
    if _is_local():
        yield default_storage.path(name)
        return
    with NamedTemporaryFile() as copy:
        _download(name, Path(copy.name))
        yield copy.name


def folder_on_disk(folder: str, *, needless: str) -> Path:
    """The path of a stored folder that never changes. It does not exist if the storage has no such folder.

    A copy leaves out the file that is named `needless`.
    """
    if _is_local():
        return Path(default_storage.path(folder))
    cache = settings.WEAKSUP_HOME / "cache"
    cache.mkdir(exist_ok=True)
    path = cache / Path(folder).name
    if not path.is_dir():
        # Copies come and go by renaming, so that a kill leaves no part of one under its name.
        with TemporaryDirectory(dir=cache, prefix=".") as draft:
            _make_room(cache, Path(draft))
            for name in names_under(folder):
                if Path(name).name != needless:
                    _download(name, Path(draft, "copy", Path(name).relative_to(folder)))
            with suppress(OSError):  # another process was quicker, or there was nothing to copy
                Path(draft, "copy").rename(path)
    with suppress(FileNotFoundError):
        os.utime(path)
    return path


def _make_room(cache: Path, discarded: Path) -> None:
    """Move out the copies that were used longest ago, and the drafts that killed processes left."""
    with suppress(OSError):  # another process is tidying too
        abandoned = [old for old in cache.glob(".*") if time.time() - old.stat().st_mtime > DRAFT_LIFETIME]
        for old in sorted(cache.glob("[!.]*"), key=os.path.getmtime)[: 1 - FOLDERS_CACHED] + abandoned:
            old.rename(discarded / old.name)


def _download(name: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with default_storage.open(name) as stored, path.open("wb") as copy:
        shutil.copyfileobj(stored, copy)


class _Movable(File):
    """A local storage moves such a file instead of copying it."""

    def temporary_file_path(self) -> str:
        return str(self.name)


def store_folder(path: Path, folder: str) -> None:
    """This may empty `path`. All is on the disk when it returns, so that a row which names it outlives a power cut."""
    for file in list(filter(Path.is_file, path.rglob("*"))):
        with file.open("rb") as content:
            name = default_storage.save(f"{folder}/{file.relative_to(path)}", _Movable(content))
        if _is_local():
            with default_storage.open(name) as stored:
                os.fsync(stored.fileno())
