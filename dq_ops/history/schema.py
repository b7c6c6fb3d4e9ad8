"""The store's tables, and the steps that bring an older store up to them."""

from collections.abc import Callable

import sqlalchemy as sa

from dq_ops.model.errors import DataError

metadata = sa.MetaData()
Moment = sa.DateTime(timezone=True)


def _run() -> sa.Column[int]:
    return sa.Column("run", sa.ForeignKey("dq_runs.id", ondelete="CASCADE"), primary_key=True)


version = sa.Table("dq_version", metadata, sa.Column("version", sa.Integer, nullable=False))
runs = sa.Table(
    "dq_runs",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("suite", sa.Text, nullable=False),
    sa.Column("dataset", sa.Text, nullable=False),
    sa.Column("partition", sa.Text, nullable=False),
    sa.Column("sort_key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False),
    sa.Column("partition_at", Moment),
    sa.Column("checked_at", Moment, nullable=False, index=True),
    sa.Column("run_id", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("blocked", sa.Boolean, nullable=False),
    sa.Column("row_count", sa.BigInteger),
    sa.Column("bad_row_count", sa.BigInteger),
    sa.Column("report", sa.Text, nullable=False),
    sa.UniqueConstraint("suite", "dataset", "partition", name="dq_runs_entry"),
    sa.Index("dq_runs_order", "suite", "dataset", "sort_key"),
)
results = sa.Table(
    "dq_results",
    metadata,
    _run(),
    sa.Column("name", sa.Text, primary_key=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("rule", "columns", "dimension", "severity", "status")),
    *(sa.Column(name, sa.Double) for name in ("value", "expected_low", "expected_high")),
    *(sa.Column(name, sa.BigInteger) for name in ("evaluated", "failed")),
    sa.Column("waived", sa.Boolean, nullable=False),
)
memories = sa.Table(
    "dq_memories",
    metadata,
    _run(),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
    sa.Column("waived", sa.Boolean, nullable=False),
)

# Step n takes a store from version n to n + 1. A new store is made at the last version in one go.
MIGRATIONS: dict[int, Callable[[sa.Connection], None]] = {}


def latest() -> int:
    return len(MIGRATIONS) + 1


def stored_version(connection: sa.Connection) -> int | None:
    if not sa.inspect(connection).has_table(version.name):
        return None
    found: int = connection.execute(sa.select(version.c.version)).scalar_one()
    if found > latest():
        raise DataError(f"the history is of version {found}, from a newer dq-ops; this one knows {latest()}")
    return found


def migrate(connection: sa.Connection) -> None:
    """In a transaction that keeps other writers out."""
    if (found := stored_version(connection)) is None:
        metadata.create_all(connection)
        connection.execute(version.insert().values(version=latest()))
        return
    for step in range(found, latest()):
        MIGRATIONS[step](connection)
    connection.execute(version.update().values(version=latest()))
