"""The store's tables."""

from datetime import UTC, datetime

import sqlalchemy as sa

metadata = sa.MetaData()
Moment = sa.DateTime(timezone=True)
Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _run() -> sa.Column[int]:
    return sa.Column("run", sa.ForeignKey("dq_runs.id", ondelete="CASCADE"), primary_key=True)


version = sa.Table("dq_version", metadata, sa.Column("version", sa.Integer, nullable=False))
runs = sa.Table(
    "dq_runs",
    metadata,
    sa.Column("id", Id, primary_key=True),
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
# In SQLite the reports lie among the other columns, so that looking for the blocked entries would read them all.
blocked_runs = sa.Index("dq_runs_blocked", runs.c.suite, sqlite_where=runs.c.blocked == sa.true())
blocked_runs.ddl_if(dialect="sqlite")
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
origins = sa.Table(
    "dq_origins",
    metadata,
    sa.Column("run", Id, primary_key=True, autoincrement=False),  # a foreign key would take a privilege to migrate
    sa.Column("pipeline", sa.Text),
    sa.Column("step", sa.Text),
    sa.Column("map_index", sa.Integer),
    sa.Column("is_partitioned", sa.Boolean),
    sa.Column("suite_file", sa.Text),
    sa.Index("dq_origins_step", "pipeline", "step"),
)
waivers = sa.Table(
    "dq_waivers",
    metadata,
    sa.Column("id", Id, sa.Identity(), primary_key=True),
    sa.Column("used_at", Moment, nullable=False),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("suite", "dataset", "partition", "run_id", "rule")),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("by", "reason", "failure", "expected")),
    *(sa.Column(name, sa.BigInteger) for name in ("evaluated", "failed")),
    sa.Column("up_to", sa.Text),
    sa.Column("expires", Moment, index=True),
    *(sa.Column(name, sa.Boolean, nullable=False) for name in ("new_level", "load_rows", "blocked")),
    sa.Column("pipeline", sa.Text),
)
alerts = sa.Table(
    "dq_alerts",
    metadata,
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("gate", "partition", "recipient")),
    sa.Column("failure", sa.Text, nullable=False),
    sa.Column("sent_at", Moment, nullable=False),
)


def in_utc(moment: datetime) -> datetime:
    """SQLite keeps no zone."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
