"""The state of every dataset, in a few queries however many there are."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from dq_ops.history import waiver_log
from dq_ops.history.connection import Store
from dq_ops.history.origins import among, has_origin
from dq_ops.history.rhythm import DAY, FEWEST_LOADS, WEEK, Load, Rhythm
from dq_ops.history.schema import in_utc, origins, runs
from dq_ops.model.origin import Origin
from dq_ops.model.overview import DatasetState, Point
from dq_ops.model.past import is_clock_reading
from dq_ops.model.report import Result
from dq_ops.model.waiver_use import WaiverUse, waivers_used

Series = tuple[str, str]

LOADS_FOR_A_RHYTHM = 30
MOST_LOADS = 2100  # a week of loads every five minutes
IDS_IN_A_QUERY = 500


class Entry(NamedTuple):
    id: int
    partition: str
    status: str
    row_count: int | None
    partition_at: datetime | None
    checked_at: datetime
    is_partitioned: bool | None = None


SHOWN = [runs.c[name] for name in ("suite", "dataset", *Entry._fields[:-1])]


class Details(NamedTuple):
    """The little that is kept of a report, since a thousand whole ones would fill the memory."""

    run_id: str
    origin: Origin | None
    owner: str | None
    runbook: str | None
    problems: list[Result]
    waivers: list[WaiverUse]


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
            of_state = details[telling[series].id]
            of_last = details[last[series].id]
            state = DatasetState(
                suite=series[0],
                dataset=series[1],
                checked_at=in_utc(max(entry.checked_at for entry in entries)),
                runs=[_point(entry) for entry in entries[-limit:]],
                unresolved=[_point(entry) for entry in unresolved[series]],
                overdue_since=self._overdue_since(series, entries),
                partition=telling[series].partition,
                run_id=of_state.run_id,
                origin=of_state.origin,
                problems=of_state.problems,
                owner=of_last.owner or of_state.owner,
                runbook=of_last.runbook or of_state.runbook,
                waivers=_open_waivers(unexpired[series], of_last.waivers),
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
        rows: Sequence[Any] = self.connection.execute(query.order_by(runs.c.sort_key)).all()
        for suite, dataset, *entry in rows:
            found[suite, dataset].append(Entry(*entry))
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
            return self._by_series(query)
        query = query.add_columns(origins.c.is_partitioned).outerjoin(origins, origins.c.run == runs.c.id)
        return self._by_series(query)

    def _details(self, wanted: Collection[int]) -> dict[int, Details]:
        query: sa.Select[Any] = sa.select(runs.c.id, runs.c.dataset, runs.c.report)
        if self.has_origins:
            query = query.add_columns(origins).outerjoin(origins, origins.c.run == runs.c.id)
        ids = list(wanted)
        found = {}
        for start in range(0, len(ids), IDS_IN_A_QUERY):
            for row in self.connection.execute(query.where(runs.c.id.in_(ids[start : start + IDS_IN_A_QUERY]))):
                found[row.id] = self._details_in(row)
        return found

    def _details_in(self, row: sa.Row[Any]) -> Details:
        origin = None
        if self.has_origins and row.pipeline is not None:
            origin = Origin(row.pipeline, row.step, row.map_index, row.is_partitioned)
        report = self.store.opened(row.report)
        problems = report.model_copy(update={"results": report.reasons()}).without_cells().results
        return Details(report.run_id, origin, report.owner, report.runbook, problems, waivers_used(report, row.dataset))

    def _unexpired_waivers(self) -> dict[Series, list[WaiverUse]]:
        found = defaultdict(list)
        for use in waiver_log.unexpired(self.connection, self.store.version, self.now):
            if self.scope.pipelines is None or use.pipeline in self.scope.pipelines:
                found[use.suite, use.dataset].append(use)
        return found

    def _overdue_since(self, series: Series, entries: Sequence[Entry]) -> datetime | None:
        loads = _loads((entry.partition_at, entry.checked_at) for entry in entries)
        if len(loads) < FEWEST_LOADS or Rhythm(loads).earliest_deadline() >= self.now:
            return None
        if len(entries) >= LOADS_FOR_A_RHYTHM and loads[-1].slot - loads[0].slot < WEEK + DAY:
            loads = _loads(self._last_weeks(series, Rhythm(loads)))  # to see whether it rests at night or at weekends
        is_by_the_clock = loads[-1].slot.microsecond != 0
        if is_by_the_clock and loads[-1].slot - loads[0].slot < DAY:  # somebody's tries, or a backfill
            return None
        deadline = Rhythm(loads).deadline()
        return deadline if deadline < self.now else None

    def _last_weeks(self, series: Series, rhythm: Rhythm) -> Sequence[Any]:
        count = min(int((2 * WEEK + DAY) / rhythm.step), MOST_LOADS)
        count = max(count, LOADS_FOR_A_RHYTHM)
        query = sa.select(runs.c.partition_at, runs.c.checked_at)
        query = query.where(runs.c.suite == series[0], runs.c.dataset == series[1], *self._visible(runs))
        return self.connection.execute(query.order_by(runs.c.sort_key.desc()).limit(count)).all()


def _point(entry: Entry) -> Point:
    return Point(partition=entry.partition, status=entry.status, value=entry.row_count)


def _loads(times: Iterable[tuple[datetime | None, datetime]]) -> list[Load]:
    by_slot = {in_utc(partition_at or checked_at): in_utc(checked_at) for partition_at, checked_at in times}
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
