"""A tally is a small table of row counts. Triggers update it, so it is right after any write and cheap to read."""

from dataclasses import dataclass
from typing import Any

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import QuerySet, Sum


def total(tallies: QuerySet) -> int:
    return int(tallies.aggregate(total=Sum("count", default=0))["total"])


def totals(tallies: QuerySet, *names: str) -> dict[Any, int]:
    """Return the counts by one column's value, or by a tuple of several columns' values. Zero counts are omitted."""
    summed = tallies.values_list(*names).annotate(Sum("count"))
    return {row[0] if len(names) == 1 else row[:-1]: int(row[-1]) for row in summed if row[-1]}


@dataclass(frozen=True)
class Triggers:
    """This builds a tally's triggers in a migration. `keys` maps each column of `tally` to non-null SQL over `{row}`.

    `{row}` is a row of `source`. SQLite loses triggers when a migration rebuilds a table: `drop` and `create` them.
    """

    source: str
    tally: str
    keys: dict[str, str]

    def create(self) -> migrations.RunPython:
        return migrations.RunPython(self._create, self._drop)

    def drop(self) -> migrations.RunPython:
        return migrations.RunPython(self._drop, self._create)

    def _create(self, apps: object, editor: BaseDatabaseSchemaEditor) -> None:
        triggers = self._for_sqlite() if editor.connection.vendor == "sqlite" else self._for_postgresql()
        recount = f"INSERT INTO {self.tally} ({self._names}, count) {self._summed(self._rows(self.source, 1))}"
        for statement in (f"DELETE FROM {self.tally}", *triggers, recount):
            editor.execute(statement, None)

    def _drop(self, apps: object, editor: BaseDatabaseSchemaEditor) -> None:
        editor.execute(f"DROP INDEX {self.tally}_key")
        for event in ("INSERT", "UPDATE", "DELETE"):
            name = f"{self.tally}_{event}"
            is_sqlite = editor.connection.vendor == "sqlite"
            editor.execute(f"DROP TRIGGER {name}" if is_sqlite else f"DROP FUNCTION {name} CASCADE")

    @property
    def _names(self) -> str:
        return ", ".join(self.keys)

    def _values(self, row: str) -> str:
        return ", ".join(self.keys.values()).format(row=row)

    def _rows(self, table: str, sign: int) -> str:
        named = ", ".join(f"{value} AS {name}" for name, value in self.keys.items())
        return f"SELECT {named.format(row=table)}, {sign} AS count FROM {table}"

    def _summed(self, rows: str) -> str:
        return f"SELECT {self._names}, sum(count) AS count FROM ({rows}) AS counted GROUP BY {self._names}"

    def _for_sqlite(self) -> list[str]:
        def add(row: str, sign: int) -> str:
            return f"""INSERT INTO {self.tally} ({self._names}, count) VALUES ({self._values(row)}, {sign})
                ON CONFLICT ({self._names}) DO UPDATE SET count = count + {sign};"""

        def trigger(event: str, body: str, when: str = "") -> str:
            return f"CREATE TRIGGER {self.tally}_{event} AFTER {event} ON {self.source} {when} BEGIN {body} END"

        key_changed = f"WHEN ({self._values('OLD')}) != ({self._values('NEW')})"
        return [
            f"CREATE UNIQUE INDEX {self.tally}_key ON {self.tally} ({self._names})",
            trigger("INSERT", add("NEW", 1)),
            trigger("UPDATE", add("OLD", -1) + add("NEW", 1), key_changed),
            trigger("DELETE", add("OLD", -1)),
        ]

    def _for_postgresql(self) -> list[str]:
        """Return the trigger SQL. A writer that finds a count locked adds another row, so none waits or deadlocks."""
        statements = [f"CREATE INDEX {self.tally}_key ON {self.tally} ({self._names})"]
        changed = ", ".join(f"change.{name}" for name in self.keys)
        for event, signs in (("INSERT", {"NEW": 1}), ("UPDATE", {"OLD": -1, "NEW": 1}), ("DELETE", {"OLD": -1})):
            name = f"{self.tally}_{event}"
            changes = self._summed(" UNION ALL ".join(self._rows(f"{side}_rows", sign) for side, sign in signs.items()))
            statements += [
                f"""CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$
                DECLARE change record;
                BEGIN
                    FOR change IN {changes} HAVING sum(count) != 0 LOOP
                        UPDATE {self.tally} SET count = count + change.count WHERE id = (
                            SELECT id FROM {self.tally} WHERE ({self._names}) = ({changed})
                            LIMIT 1 FOR UPDATE SKIP LOCKED
                        );
                        IF NOT FOUND THEN
                            INSERT INTO {self.tally} ({self._names}, count) VALUES ({changed}, change.count);
                        END IF;
                    END LOOP;
                    RETURN NULL;
                END $$""",
                f"""CREATE TRIGGER {name} AFTER {event} ON {self.source}
                REFERENCING {" ".join(f"{side} TABLE AS {side}_rows" for side in signs)}
                FOR EACH STATEMENT EXECUTE FUNCTION {name}()""",
            ]
        return statements
