"""The table dq_loads, which has a row for each load into the tables of its schema, from the load's own transaction.

Rows are only ever added to it, so a role needs no more than SELECT and INSERT.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

from dq_ops.backends.postgresql import catalog
from dq_ops.backends.postgresql.casts import literal
from dq_ops.backends.postgresql.catalog import TableName
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.postgresql.errors import PrivilegeError, RefusedRowsError
from dq_ops.backends.target import Load
from dq_ops.model.errors import DataError, OutageError, RuleError
from dq_ops.model.report import Written

Voids = Literal["table", "partition"] | None
"""Whose earlier receipts a load makes void, since it removed their rows or found none left."""

NAME = "dq_loads"
# A regclass follows a rename and survives a dump, but is another once the table has been dropped and made again.
COLUMNS = (
    "table_name text, number bigint, table_id regclass NOT NULL, loaded_at timestamptz NOT NULL DEFAULT now(), "
    "mode text NOT NULL, partition text NOT NULL, receipt text, fingerprint text, voids text, "
    "added bigint NOT NULL, updated bigint NOT NULL, removed bigint NOT NULL, provenance jsonb NOT NULL, "
    "PRIMARY KEY (table_name, number)"
)
OF_TABLE = "(table_name = %(name)s OR table_id = to_regclass(%(table)s))"
RECEIPTS = f"""
SELECT receipt, fingerprint, added, table_id = to_regclass(%(table)s), table_name FROM {{ledger}}
WHERE {OF_TABLE} AND partition = %(partition)s AND receipt IS NOT NULL AND number >= (
    SELECT coalesce(max(number), 0) FROM {{ledger}}
    WHERE {OF_TABLE} AND (voids = 'table' OR (voids = 'partition' AND partition = %(partition)s))
)
ORDER BY number
"""
# A transaction whose snapshot is too old to show the last load takes that load's number, which the key refuses.
RECORD = f"""
INSERT INTO {{ledger}}
    (table_name, number, table_id, mode, partition, receipt, fingerprint, voids, added, updated, removed, provenance)
SELECT %(name)s, coalesce(max(number), 0) + 1, to_regclass(%(table)s), %(mode)s, %(partition)s, %(receipt)s,
    %(fingerprint)s, %(voids)s, %(added)s, %(updated)s, %(removed)s, CAST(%(provenance)s AS jsonb)
FROM {{ledger}} WHERE {OF_TABLE}
"""


@dataclass(frozen=True)
class Receipt:
    fingerprint: str
    row_count: int
    is_same_table: bool
    """False if another table has taken the name since."""
    table_name: str


class Ledger:
    def __init__(self, database: Database, table: TableName, load: Load) -> None:
        self.database = database
        self.table = table
        self.load = load
        self.name = TableName(table.schema, NAME)

    def _exists(self) -> bool:
        return catalog.resolve(self.database, self.name.sql) is not None

    def ensure(self) -> None:
        if self._exists():
            return
        self.database.wait_for_turn(self.name.sql)  # a load into another table may be creating it
        create = f"CREATE TABLE IF NOT EXISTS {self.name.sql} ({COLUMNS})"
        try:
            self.database.rows(create)
        except PrivilegeError:
            raise DataError(
                f"an append keeps its receipt in {self.name}, which this role may not create. "
                f"As a role that may, run: {create}; {self._grant()}"
            ) from None

    def receipt(self) -> Receipt | None:
        """That of an earlier run of this append, unless it has been made void."""
        return self._receipts().get(self.load.receipt)

    def has_receipts(self) -> bool:
        """Of the partition's append, or of its replays."""
        return self._exists() and bool(self._receipts())

    def _receipts(self) -> dict[str, Receipt]:
        with self._needed():
            return {name: Receipt(*rest) for name, *rest in self._run(RECEIPTS, {})}

    def record_append(self, written: Written, fingerprint: str, voids: Voids) -> None:
        with self._needed():
            self._record(written, voids, self.load.receipt, fingerprint)

    def note(self, written: Written, voids: Voids) -> None:
        """Record a load that needs no receipt, if the schema has a ledger that this role can add to."""
        if self._exists():
            with suppress(DataError, RuleError):
                self._record(written, voids, None, None)

    def statement_to_forget(self, receipt: Receipt) -> str:
        which = f"table_name = {literal(receipt.table_name)} AND receipt = {literal(self.load.receipt)}"
        return f"UPDATE {self.name.sql} SET receipt = NULL WHERE {which}"

    def _record(self, written: Written, voids: Voids, receipt: str | None, fingerprint: str | None) -> None:
        counts = {"added": written.added, "updated": written.updated, "removed": written.removed}
        provenance = json.dumps(dict(self.load.provenance))
        about = {"mode": self.load.mode, "provenance": provenance, "voids": voids}
        self._run(RECORD, {**counts, **about, "receipt": receipt, "fingerprint": fingerprint})

    def _run(self, template: str, values: dict[str, object]) -> list[tuple[Any, ...]]:
        sql = template.format(ledger=self.name.sql.replace("%", "%%"))
        known = {"name": self.table.name, "table": self.table.sql, "partition": self.load.label}
        with self.database.setting("row_security", "off"):  # a policy that hid a receipt would double its rows
            return self.database.rows(sql, {**known, **values})

    @contextmanager
    def _needed(self) -> Iterator[None]:
        try:
            yield
        except PrivilegeError:
            raise DataError(f"an append keeps its receipt in {self.name}. As its owner, run: {self._grant()}") from None
        except RefusedRowsError:
            raise OutageError(
                f"another load into {self.table} committed after this transaction began; run it again in a new one"
            ) from None
        except RuleError:
            raise DataError(f"an append keeps its receipt in {self.name}, which must have: {COLUMNS}") from None

    def _grant(self) -> str:
        role = self.database.value("SELECT quote_ident(current_user)")
        return f"GRANT SELECT, INSERT ON {self.name.sql} TO {role}"
