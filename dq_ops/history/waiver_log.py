"""The log of waivers used. Lines are only ever added to it."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from pydantic import ValidationError

from dq_ops.history.schema import in_utc, results, runs, waivers
from dq_ops.model.report import ReportData
from dq_ops.model.waiver_use import WaiverUse, waivers_used


def _with_utc(row: dict[str, Any]) -> dict[str, Any]:
    return row | {name: in_utc(value) for name, value in row.items() if isinstance(value, datetime)}


def append(connection: sa.Connection, uses: Sequence[WaiverUse]) -> None:
    if uses:
        connection.execute(waivers.insert(), [_with_utc(use.model_dump()) for use in uses])


def in_stored_reports(connection: sa.Connection) -> list[WaiverUse]:
    """All that a store of version 1 knows of its waivers, the oldest first."""
    waived = sa.select(results.c.run).where(results.c.waived)
    query = sa.select(runs.c.dataset, runs.c.report).where(runs.c.id.in_(waived)).order_by(runs.c.checked_at)
    uses = []
    for dataset, report in connection.execute(query):
        with suppress(ValidationError):  # one damaged report must not stop every gate from migrating the store
            uses += waivers_used(ReportData.model_validate_json(report), dataset)
    return uses


def _read(connection: sa.Connection, query: sa.Select[Any]) -> list[WaiverUse]:
    return [WaiverUse(**_with_utc(row._asdict())) for row in connection.execute(query)]


def latest(
    connection: sa.Connection, version: int | None, suite: str | None, dataset: str | None, limit: int | None
) -> list[WaiverUse]:
    """The oldest of them first."""
    if version == 1:
        uses = in_stored_reports(connection)
        wanted = [use for use in uses if suite in (None, use.suite) and dataset in (None, use.dataset)]
        return wanted[::-1][:limit][::-1]
    query = sa.select(waivers).order_by(waivers.c.id.desc()).limit(limit)
    if suite is not None:
        query = query.where(waivers.c.suite == suite)
    if dataset is not None:
        query = query.where(waivers.c.dataset == dataset)
    return _read(connection, query)[::-1]


def unexpired(connection: sa.Connection, version: int | None, now: datetime) -> list[WaiverUse]:
    """The oldest first, each under the dataset that its entry has now: entries move when a series gets a wider name."""
    if version == 1:
        return [use for use in in_stored_reports(connection) if use.expires and use.expires > now]
    entry = sa.select(runs.c.dataset).where(runs.c.checked_at == waivers.c.used_at, runs.c.run_id == waivers.c.run_id)
    dataset = sa.func.coalesce(entry.limit(1).scalar_subquery(), waivers.c.dataset).label("dataset")
    others = [column for column in waivers.c if column.name != "dataset"]
    return _read(connection, sa.select(dataset, *others).where(waivers.c.expires > now).order_by(waivers.c.id))
