"""A backup is one zip: every table as JSON lines, every stored file, and the migrations that the tables fit."""

import json
import shutil
import zipfile
import zlib
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import IO, Any

import msgspec
from django.apps.registry import Apps
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import connection, models, transaction
from django.db.migrations.executor import MigrationExecutor

from labeling.common import files
from labeling.common.database import batched, insert_values, migrate_if_needed, refresh_statistics
from labeling.projects.models import AccessLink, Project
from labeling.registry.models import ModelVersion
from weaksup.errors import WeaksupError

FORMAT = 1
CONTENTS_FILE = "backup.json"
_APPS = ("projects", "jobs", "corpus", "registry", "review", "mining", "api")

Table = type[models.Model]


def _tables(apps: Apps) -> list[Table]:
    """Return the models to back up. Tallies and workers are rebuilt, and no backup has format 1's search index."""
    app_models = [model for model in apps.get_models() if model._meta.app_label in _APPS]
    kept = [model for model in app_models if not model.__name__.endswith(("Tally", "Slice", "Worker"))]
    return [apps.get_model("auth", "User"), *kept]


def back_up(file: IO[bytes]) -> tuple[int, list[str]]:
    """Write a consistent snapshot without blocking any writer. Return its number of rows, and the damaged versions."""
    loader = MigrationExecutor(connection).loader
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with _snapshot():
            folders = [project.folder for project in Project.objects.all()]
            # Uploads come first, since a job deletes its upload as it ends.
            _write_files(archive, [f"{folder}/uploads" for folder in folders])
            rows = sum(_write_table(archive, model) for model in _tables(loader.project_state().apps))
            versions = list(ModelVersion.objects.filter(project__is_deleted=False).select_related("project"))
        _write_files(archive, folders)
        damaged = [f"{one} of {one.project}" for one in versions if one.damaged_file(_checksums(archive, one.folder))]
        archive.writestr(CONTENTS_FILE, json.dumps({"format": FORMAT, "migrations": _ours(loader.graph.leaf_nodes())}))
    return rows, damaged


def _checksums(archive: zipfile.ZipFile, folder: str) -> dict[str, int]:
    prefix = f"files/{folder}/"
    return {name.removeprefix(prefix): one.CRC for name, one in archive.NameToInfo.items() if name.startswith(prefix)}


def _write_files(archive: zipfile.ZipFile, folders: Iterable[str]) -> None:
    for name in (name for folder in folders for name in files.list_files(folder)):
        if f"files/{name}" not in archive.NameToInfo:
            with (
                suppress(FileNotFoundError),  # an upload that has been loaded meanwhile
                default_storage.open(name) as stored,
                archive.open(zipfile.ZipInfo(f"files/{name}"), "w", force_zip64=True) as member,  # not compressed
            ):
                shutil.copyfileobj(stored, member)


def _ours(migrations: Iterable[Sequence[str]]) -> list[Any]:
    """Keep only Weaksup's migrations. Those of Django and other libraries follow their installed versions."""
    return sorted(tuple(migration) for migration in migrations if migration[0] in _APPS)


@contextmanager
def _snapshot() -> Iterator[None]:
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED")  # `atomic` would take the write lock
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _write_table(archive: zipfile.ZipFile, model: Table) -> int:
    quote, encoder, count = connection.ops.quote_name, msgspec.json.Encoder(), 0
    columns = [str(field.column) for field in model._meta.concrete_fields]
    with archive.open(f"tables/{model._meta.db_table}.jsonl", "w", force_zip64=True) as member:
        member.write(encoder.encode_lines([columns]))
        with connection.chunked_cursor() as cursor:
            cursor.execute(f"SELECT {', '.join(map(quote, columns))} FROM {quote(model._meta.db_table)} ORDER BY id")
            while rows := cursor.fetchmany(2_000):
                member.write(encoder.encode_lines(rows))
                count += len(rows)
    return count


def restore(path: str) -> None:
    """Restore a backup into an empty database, which first gets the backup's schema and is migrated afterwards."""
    with _open_backup(path) as archive:
        contents = json.loads(archive.read(CONTENTS_FILE))
        executor = MigrationExecutor(connection)
        graph, targets = executor.loader.graph, _ours(contents["migrations"])
        if contents["format"] > FORMAT or not set(targets) <= graph.nodes.keys():
            raise WeaksupError("{folder} was written by a newer Weaksup; upgrade to open it.", folder=path)
        if Project.objects.exists() or User.objects.exists():
            raise WeaksupError("This database is in use. Restore into a new WEAKSUP_HOME or an empty DATABASE_URL.")
        if archive.testzip():  # before any stored file is replaced
            raise zipfile.BadZipFile
        if targets != _ours(graph.leaf_nodes()):
            executor.migrate([(app, None) for app in _APPS])
            MigrationExecutor(connection).migrate(targets)
        tables = _tables(executor.loader.project_state([*targets, *graph.leaf_nodes("auth")]).apps)
        _restore_files(archive)  # first, so that no row ever names a file that is not there
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"DELETE FROM {AccessLink._meta.db_table}")  # a server that has started has made one
            for model in tables:
                _restore_table(archive, model)
            for statement in connection.ops.sequence_reset_sql(no_style(), tables):
                cursor.execute(statement)
    for model in tables:
        refresh_statistics(model)
    migrate_if_needed()


@contextmanager
def _open_backup(path: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            if CONTENTS_FILE not in archive.namelist():
                raise zipfile.BadZipFile
            yield archive
    except (zipfile.BadZipFile, zlib.error, msgspec.DecodeError):
        raise WeaksupError("{path} is not a Weaksup backup, or is damaged. Nothing was restored.", path=path) from None
    except OSError as error:
        raise WeaksupError("{path} cannot be restored: {cause}.", path=path, cause=error.strerror or error) from None


def _restore_files(archive: zipfile.ZipFile) -> None:
    for member in archive.namelist():
        name = member.removeprefix("files/")
        if name != member and not member.endswith("/"):
            if ".." in PurePosixPath(name).parts or not name.startswith("projects/"):
                raise zipfile.BadZipFile
            default_storage.delete(name)  # an earlier attempt may have left it
            with archive.open(member) as content:
                default_storage.save(name, File(content))


def _restore_table(archive: zipfile.ZipFile, model: Table) -> None:
    fields = {field.column: field for field in model._meta.concrete_fields}
    with archive.open(f"tables/{model._meta.db_table}.jsonl") as member:
        rows = map(msgspec.json.decode, member)
        columns = next(rows)
        adapters = [(index, adapt) for index, name in enumerate(columns) if (adapt := _adapter(fields[name]))]
        for batch in batched(rows):
            for row in batch:
                for index, adapt in adapters:
                    row[index] = None if row[index] is None else adapt(row[index])
            insert_values(model, columns, batch)


def _adapter(field: models.Field) -> Callable[[Any], Any] | None:
    """Return a converter for a type of column that SQLite, PostgreSQL and JSON represent differently, else None."""
    if isinstance(field, models.DateTimeField):
        return lambda text: connection.ops.adapt_datetimefield_value(_in_utc(datetime.fromisoformat(text)))
    if isinstance(field, models.JSONField):  # SQLite returns a bare JSON number as a number, not as text
        return str
    return (
        bool if isinstance(field, models.BooleanField) else b64decode if isinstance(field, models.BinaryField) else None
    )


def _in_utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
