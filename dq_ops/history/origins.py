"""What made each entry. A run that fails before it knows its suite or its data is filed by that."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from dq_ops.history.baseline import WAS_ACCEPTED
from dq_ops.history.connection import Store
from dq_ops.history.schema import memories, origins, results, runs
from dq_ops.model.origin import Origin
from dq_ops.model.past import untimed_part
from dq_ops.model.report import ReportData


@dataclass(frozen=True)
class Provenance:
    origin: Origin | None = None
    suite_file: str | None = None


def _made_by(origin: Origin) -> sa.ColumnElement[bool]:
    return sa.and_(
        origins.c.run == runs.c.id,
        origins.c.pipeline == origin.pipeline,
        origins.c.step == origin.step,
        origins.c.map_index == origin.map_index,
    )


def among(pipelines: Collection[str]) -> sa.ColumnElement[bool]:
    """Written into the query, since there may be more of them than a database takes parameters."""
    names = sa.bindparam(None, list(pipelines), type_=sa.Text, expanding=True, literal_execute=True)
    return origins.c.pipeline.in_(names)


def has_origin(entries: sa.FromClause, condition: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    made = sa.exists().where(origins.c.run == entries.c.id, origins.c.pipeline.is_not(None), condition)
    return made.correlate(entries)


def delete_entries(connection: sa.Connection, ids: sa.Select[Any] | list[int]) -> int:
    for table in (results, memories, origins):  # SQLite does not cascade by default
        connection.execute(table.delete().where(table.c.run.in_(ids)))
    return connection.execute(runs.delete().where(runs.c.id.in_(ids))).rowcount


def note_provenance(connection: sa.Connection, id: int, partition: str, provenance: Provenance) -> None:
    connection.execute(origins.delete().where(origins.c.run == id))
    origin = provenance.origin
    if origin is not None:
        _drop_stand_ins(connection, id, partition, origin)
        connection.execute(origins.insert().values(run=id, suite_file=provenance.suite_file, **asdict(origin)))
    elif provenance.suite_file is not None:
        connection.execute(origins.insert().values(run=id, suite_file=provenance.suite_file))


def _drop_stand_ins(connection: sa.Connection, id: int, partition: str, origin: Origin) -> None:
    """An earlier try that could not open the data may be filed under a guessed name, where no rerun replaces it."""
    tries = sa.select(runs.c.id).where(_made_by(origin), runs.c.id != id, runs.c.row_count.is_(None), ~WAS_ACCEPTED)
    if origin.is_partitioned:
        tries = tries.where(runs.c.partition == partition)
    else:
        dataset = connection.scalar(sa.select(runs.c.dataset).where(runs.c.id == id))
        tries = tries.where(runs.c.dataset != dataset)
    stand_ins = list(connection.scalars(tries))
    if stand_ins:
        delete_entries(connection, stand_ins)


def last_report_from(store: Store, suite_file: str) -> ReportData | None:
    query = sa.select(runs.c.report).where(origins.c.run == runs.c.id, origins.c.suite_file == suite_file)
    with store.transaction() as connection:
        report = connection.scalar(query.order_by(origins.c.run.desc()).limit(1))
    return None if report is None else store.opened(report)


def last_entry_of(store: Store, origin: Origin, partition: str) -> tuple[ReportData, str] | None:
    """The step's report for this partition, or else its latest; and the dataset that this partition belongs under."""
    query = sa.select(runs.c.report, runs.c.dataset, runs.c.partition).where(_made_by(origin))
    query = query.order_by((runs.c.partition == partition).desc(), runs.c.checked_at.desc())
    with store.transaction() as connection:
        entry = connection.execute(query.limit(1)).first()
    if entry is None:
        return None
    dataset = entry.dataset.removesuffix(untimed_part(entry.partition)) + untimed_part(partition)
    return store.opened(entry.report), dataset
