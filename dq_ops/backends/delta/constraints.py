"""Which of a table's constraints some rows break. deltalake says only that one is broken, and quotes the rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake

from dq_ops.backends.delta.errors import ConstraintError, delta_errors
from dq_ops.backends.delta.snapshot import Snapshot
from dq_ops.backends.delta.staging import Staged, is_generated
from dq_ops.model.errors import DataError, DqError

CONSTRAINT = "delta.constraints."
INVARIANT = b"delta.invariants"


@contextmanager
def naming_constraints(snapshot: Snapshot, rows: Staged) -> Iterator[None]:
    try:
        yield
    except ConstraintError as error:
        suspects = _suspects(snapshot, rows)
        named = f" ({', or '.join(suspects)})" if suspects else ""
        advice = "give them the values that it asks for, or add a rule that says the same, so that they are set aside"
        raise DataError(f"{error}{named}; {advice}") from None


def _suspects(snapshot: Snapshot, rows: Staged) -> list[str]:
    settings = snapshot.table.metadata().configuration
    checks = {name.removeprefix(CONSTRAINT): sql for name, sql in settings.items() if name.startswith(CONSTRAINT)}
    suspects = [f"the constraint {name!r}" for name in sorted(_not_met(checks, rows))]
    for field in snapshot.schema:
        is_given = field.name in rows.fitted.schema.names  # those were searched for missing values
        if not field.nullable and not is_given:
            suspects.append(f"NOT NULL on {field.name!r}, which the rows lack")
        if is_given and is_generated(field):
            suspects.append(f"the expression that generates {field.name!r}")
        if INVARIANT in (field.metadata or {}):
            suspects.append(f"the invariant of {field.name!r}")
    return suspects


def _not_met(checks: dict[str, str], rows: Staged) -> list[str]:
    """They are in deltalake's SQL, so it tries each on a copy of the rows. One that cannot be tried is listed too."""
    if not checks:
        return []
    with TemporaryDirectory(dir=rows.path.parent) as folder:
        try:
            with rows.read() as reader, delta_errors(folder, "write"):
                write_deltalake(folder, reader)
                copy = QueryBuilder().register("staged", DeltaTable(folder))
        except DqError:
            return list(checks)
        return [name for name, sql in checks.items() if not _is_met(copy, sql)]


def _is_met(copy: QueryBuilder, sql: str) -> bool:
    try:
        return not len(pa.table(copy.execute(f"SELECT 1 FROM staged WHERE ({sql}) IS NOT TRUE LIMIT 1").read_all()))
    except Exception:  # it raises nothing narrower
        return False
