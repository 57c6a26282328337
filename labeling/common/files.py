"""These functions access Django's storage, a folder or S3. Libraries need paths, so files in S3 are copied to disk."""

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

MAX_CACHED_FOLDERS = 8
TEMP_DIR_MAX_AGE = 24 * 3600


def _is_local() -> bool:
    return isinstance(default_storage, FileSystemStorage)


def list_files(folder: str) -> Iterator[str]:
    with suppress(FileNotFoundError):
        folders, files = default_storage.listdir(folder)
        yield from (f"{folder}/{name}" for name in files)
        for name in folders:
            yield from list_files(f"{folder}/{name}")


def delete_folder(folder: str) -> None:
    if _is_local():
        shutil.rmtree(default_storage.path(folder), ignore_errors=True)
    for name in list_files(folder):
        default_storage.delete(name)


@contextmanager
def local_path(name: str) -> Iterator[str]:
    """Yield a local path for a stored file."""
    if _is_local():
        yield default_storage.path(name)
        return
    with NamedTemporaryFile() as copy:
        _download(name, Path(copy.name))
        yield copy.name


def local_folder(folder: str, *, exclude: str) -> Path:
    """Return a local path for a stored folder that never changes. The path does not exist if the folder does not.

    A copy leaves out the file that is named `exclude`.
    """
    if _is_local():
        return Path(default_storage.path(folder))
    cache = settings.WEAKSUP_HOME / "cache"
    cache.mkdir(exist_ok=True)
    path = cache / Path(folder).name
    if not path.is_dir():
        # Copies are added and removed by renaming, so that a killed process never leaves a partial one.
        with TemporaryDirectory(dir=cache, prefix=".") as temp_dir:
            _evict(cache, Path(temp_dir))
            for name in list_files(folder):
                if Path(name).name != exclude:
                    _download(name, Path(temp_dir, "copy", Path(name).relative_to(folder)))
            with suppress(OSError):  # another process was quicker, or there was nothing to copy
                Path(temp_dir, "copy").rename(path)
    with suppress(FileNotFoundError):
        os.utime(path)
    return path


def forget_copy(folder: str) -> None:
    """Delete this machine's copy of a stored folder, if it has one."""
    shutil.rmtree(settings.WEAKSUP_HOME / "cache" / Path(folder).name, ignore_errors=True)


def _evict(cache: Path, trash: Path) -> None:
    """Move the least recently used copies, and the temporary folders of killed processes, to `trash`."""
    with suppress(OSError):  # another process is evicting too
        abandoned = [old for old in cache.glob(".*") if time.time() - old.stat().st_mtime > TEMP_DIR_MAX_AGE]
        for old in sorted(cache.glob("[!.]*"), key=os.path.getmtime)[: 1 - MAX_CACHED_FOLDERS] + abandoned:
            old.rename(trash / old.name)


def _download(name: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with default_storage.open(name) as stored, path.open("wb") as copy:
        shutil.copyfileobj(stored, copy)


class _MovableFile(File):
    """Local storage moves a file of this class instead of copying it."""

    def temporary_file_path(self) -> str:
        return str(self.name)


def store_folder(path: Path, folder: str) -> None:
    """Store a folder, which may empty `path`. Files are synced, so a row that refers to them survives a power cut."""
    for file in list(filter(Path.is_file, path.rglob("*"))):
        with file.open("rb") as content:
            name = default_storage.save(f"{folder}/{file.relative_to(path)}", _MovableFile(content))
        if _is_local():
            with default_storage.open(name) as stored:
                os.fsync(stored.fileno())
