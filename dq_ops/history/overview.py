"""The state of every dataset, in a few queries however many there are."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from dq_ops.history import waiver_log
from dq_ops.history.connection import Store
from dq_ops.history.origins import among, has_origin
from dq_ops.history.rhythm import DAY, FEWEST_LOADS, WEEK, Load, Rhythm
from dq_ops.history.schema import in_utc, origins, runs
from dq_ops.model.origin import Origin
from dq_ops.model.overview import DatasetState, Point
from dq_ops.model.past import is_clock_reading
from dq_ops.model.report import ReportData
from dq_ops.model.waiver_use import WaiverUse, waivers_used

Series = tuple[str, str]
Entry = sa.Row[Any]

LOADS_FOR_A_RHYTHM = 30
MOST_LOADS = 2100  # a week of loads every five minutes
IDS_IN_A_QUERY = 500
TIMES = (runs.c.partition_at, runs.c.checked_at)
SHOWN = (runs.c.id, runs.c.suite, runs.c.dataset, runs.c.partition, runs.c.status, runs.c.row_count, *TIMES)


@dataclass(frozen=True)
class Scope:
    suite: str | None
    dataset: str | None
    pipelines: Collection[str] | None


class OverviewReader:
    def __init__(self, store: Store, connection: sa.Connection, scope: Scope, now: datetime) -> None:
        self.store, self.connection, self.scope, self.now = store, connection, scope, now
        self.has_origins = store.version != 1

    def states(self, limit: int) -> list[DatasetState]:
        recent = self._recent(max(limit, LOADS_FOR_A_RHYTHM))
        blocked = self._blocked()
        unresolved = {series: _unresolved(blocked[series], entries) for series, entries in recent.items()}
        telling = {series: _most_telling(unresolved[series], entries) for series, entries in recent.items()}
        last = {series: entries[-1] for series, entries in recent.items()}
        details = self._details({entry.id for entry in [*telling.values(), *last.values()]})
        unexpired = self._unexpired_waivers()

        states = []
        for series, entries in recent.items():
            if not {telling[series].id, last[series].id} <= details.keys():  # pruned in the meantime
                continue
            report, origin = details[telling[series].id]
            last_report, _ = details[last[series].id]
            problems = report.without_cells().reasons()
            state = DatasetState(
                suite=series[0],
                dataset=series[1],
                checked_at=in_utc(max(entry.checked_at for entry in entries)),
                runs=[_point(entry) for entry in entries[-limit:]],
                unresolved=[_point(entry) for entry in unresolved[series]],
                overdue_since=self._overdue_since(series, entries),
                partition=telling[series].partition,
                run_id=report.run_id,
                origin=origin,
                problems=problems,
                owner=last_report.owner or report.owner,
                runbook=last_report.runbook or report.runbook,
                waivers=_open_waivers(unexpired[series], waivers_used(last_report, series[1])),
            )
            states.append(state)
        return states

    def _visible(self, table: sa.FromClause) -> list[sa.ColumnElement[bool]]:
        conditions: list[sa.ColumnElement[bool]] = []
        if self.scope.suite is not None:
            conditions.append(table.c.suite == self.scope.suite)
        if self.scope.dataset is not None:
            conditions.append(table.c.dataset == self.scope.dataset)
        if self.scope.pipelines is None:
            return conditions
        if not self.has_origins:
            return [sa.false()]
        return [*conditions, has_origin(table, among(self.scope.pipelines))]

    def _by_series(self, query: sa.Select[Any]) -> defaultdict[Series, list[Entry]]:
        found = defaultdict(list)
        for entry in self.connection.execute(query.order_by(runs.c.sort_key)):
            found[entry.suite, entry.dataset].append(entry)
        return found

    def _recent(self, count: int) -> dict[Series, list[Entry]]:
        """Found through the index, so that the older entries are never read."""
        every, own = runs.alias(), runs.alias()
        series = sa.select(every.c.suite, every.c.dataset).where(*self._visible(every)).distinct().subquery()
        ids = sa.select(own.c.id).where(own.c.suite == series.c.suite, own.c.dataset == series.c.dataset)
        ids = ids.where(*self._visible(own)).order_by(own.c.sort_key.desc()).limit(count).correlate(series)
        if self.store.is_sqlite:
            return self._by_series(sa.select(*SHOWN).join_from(series, runs, runs.c.id.in_(ids)))
        latest = ids.lateral()
        joined = series.join(latest, sa.true()).join(runs, runs.c.id == latest.c.id)
        return self._by_series(sa.select(*SHOWN).select_from(joined))

    def _blocked(self) -> dict[Series, list[Entry]]:
        query = sa.select(*SHOWN).where(runs.c.blocked == sa.true(), *self._visible(runs))
        if not self.has_origins:
            return self._by_series(query.add_columns(sa.null().label("is_partitioned")))
        query = query.add_columns(origins.c.is_partitioned).outerjoin(origins, origins.c.run == runs.c.id)
        return self._by_series(query)

    def _details(self, wanted: Collection[int]) -> dict[int, tuple[ReportData, Origin | None]]:
        query: sa.Select[Any] = sa.select(runs.c.id, runs.c.report)
        if self.has_origins:
            query = query.add_columns(origins).outerjoin(origins, origins.c.run == runs.c.id)
        ids = list(wanted)
        found = {}
        for start in range(0, len(ids), IDS_IN_A_QUERY):
            for row in self.connection.execute(query.where(runs.c.id.in_(ids[start : start + IDS_IN_A_QUERY]))):
                origin = None
                if self.has_origins and row.pipeline is not None:
                    origin = Origin(row.pipeline, row.step, row.map_index, row.is_partitioned)
                found[row.id] = (self.store.opened(row.report), origin)
        return found

    def _unexpired_waivers(self) -> dict[Series, list[WaiverUse]]:
        found = defaultdict(list)
        for use in waiver_log.unexpired(self.connection, self.store.version, self.now):
            if self.scope.pipelines is None or use.pipeline in self.scope.pipelines:
                found[use.suite, use.dataset].append(use)
        return found

    def _overdue_since(self, series: Series, entries: Sequence[Entry]) -> datetime | None:
        loads = _loads(entries)
        if len(loads) < FEWEST_LOADS or Rhythm(loads).earliest_deadline() >= self.now:
            return None
        if len(entries) >= LOADS_FOR_A_RHYTHM and loads[-1].slot - loads[0].slot < WEEK + DAY:
            loads = _loads(self._last_weeks(series, Rhythm(loads)))  # to see whether it rests at night or at weekends
        is_by_the_clock = loads[-1].slot.microsecond != 0
        if is_by_the_clock and loads[-1].slot - loads[0].slot < DAY:  # somebody's tries, or a backfill
            return None
        deadline = Rhythm(loads).deadline()
        return deadline if deadline < self.now else None

    def _last_weeks(self, series: Series, rhythm: Rhythm) -> Sequence[Entry]:
        count = min(int((2 * WEEK + DAY) / rhythm.step), MOST_LOADS)
        count = max(count, LOADS_FOR_A_RHYTHM)
        query = sa.select(*TIMES).where(runs.c.suite == series[0], runs.c.dataset == series[1], *self._visible(runs))
        return self.connection.execute(query.order_by(runs.c.sort_key.desc()).limit(count)).all()


def _point(entry: Entry) -> Point:
    return Point(partition=entry.partition, status=entry.status, value=entry.row_count)


def _loads(entries: Sequence[Entry]) -> list[Load]:
    by_slot = {in_utc(entry.partition_at or entry.checked_at): in_utc(entry.checked_at) for entry in entries}
    return sorted(Load(slot, checked_at) for slot, checked_at in by_slot.items())


def _unresolved(blocked: Sequence[Entry], recent: Sequence[Entry]) -> list[Entry]:
    """A partition is resolved only by its own rerun. A run without one cannot have that, so any later run will do."""
    last_check = max(entry.checked_at for entry in recent)
    found = []
    for entry in blocked:
        has_partition = entry.is_partitioned is not False and not is_clock_reading(entry.partition)
        if has_partition or entry.checked_at >= last_check:
            found.append(entry)
    return found


def _most_telling(unresolved: Sequence[Entry], recent: Sequence[Entry]) -> Entry:
    """The entry that explains the dataset's state."""
    failed = [entry for entry in unresolved if entry.status == "fail"]
    return (failed or unresolved or recent)[-1]


def _open_waivers(unexpired: Sequence[WaiverUse], of_last_run: Sequence[WaiverUse]) -> list[WaiverUse]:
    """One with no end is known to be open only while runs still use it. Each is listed once, with its last use."""
    endless = [use for use in of_last_run if use.expires is None]
    return list({(use.rule, use.by, use.reason, use.expires): use for use in [*unexpired, *endless]}.values())
