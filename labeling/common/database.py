"""This module holds database helpers that several apps share."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

from django.conf import settings
from django.core.management import call_command
from django.db import connection, models
from django.db.migrations.executor import MigrationExecutor
from django.db.models.expressions import RawSQL
from filelock import FileLock

from weaksup.formats.objects import as_json

Item = TypeVar("Item")

# This many rows make one short write. With a dozen columns this stays under SQLite's 32,766 variables.
BATCH_ROWS = 2_000


def is_migrated() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def migrate_if_needed() -> None:
    # The lock stops two commands that start together from both migrating.
    with FileLock(settings.WEAKSUP_HOME / "migrate.lock"):
        if not is_migrated():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def refresh_statistics(model: type[models.Model]) -> None:
    """Run ANALYZE after many inserts, or the planner underestimates a project's rows and picks the wrong index."""
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE {connection.ops.quote_name(model._meta.db_table)}")


def batched(items: Iterable[Item], size: int = BATCH_ROWS) -> Iterator[list[Item]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def sql_list(numbers: Iterable[int]) -> RawSQL:
    """Return literal SQL for `__in`. Django takes longer to prepare a parameter than the database to find its row."""
    return RawSQL(",".join(f"{number:d}" for number in numbers) or "NULL", ())


def id_in(ids: Iterable[int]) -> models.Q:
    return models.Q(pk__in=sql_list(ids))


def delete_in_batches(rows: models.QuerySet) -> None:
    """Delete in short transactions, so that other writers are not blocked."""
    while ids := list(rows.order_by().values_list("pk", flat=True)[:BATCH_ROWS]):
        rows.model._default_manager.filter(id_in(ids)).delete()


def insert_rows(model: type[models.Model], rows: Sequence[dict[str, Any]], **shared: Any) -> None:
    """Insert plain values, several times as fast as `bulk_create`. Fields that no row names get their default."""
    if not rows:
        return
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    varying = [field for field in fields if field.attname in rows[0]]
    fixed = [field for field in fields if field not in varying]
    constants = [field.get_db_prep_save(shared.get(field.attname, field.get_default()), connection) for field in fixed]
    columns = [(field.attname, isinstance(field, models.JSONField)) for field in varying]
    values = ([as_json(row[name]) if is_json else row[name] for name, is_json in columns] + constants for row in rows)
    insert_values(model, [str(field.column) for field in varying + fixed], values)


def insert_values(model: type[models.Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Insert rows whose values are already in the database's format."""
    quote = connection.ops.quote_name
    sql_prefix = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(map(quote, columns))}) VALUES "
    placeholders = f"({', '.join(['%s'] * len(columns))})"
    with connection.cursor() as cursor:
        for batch in batched(rows, 30_000 // len(columns)):
            cursor.execute(sql_prefix + ", ".join([placeholders] * len(batch)), list(chain.from_iterable(batch)))
