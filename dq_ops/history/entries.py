"""Reports and metrics by suite, dataset and partition. It holds no samples."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from dq_ops.history import waiver_log
from dq_ops.history.baseline import WAS_ACCEPTED, Baseline, baseline_of, marked
from dq_ops.history.connection import Store
from dq_ops.history.origins import Provenance, among, delete_entries, has_origin, note_provenance
from dq_ops.history.overview import OverviewReader, Scope
from dq_ops.history.schema import alerts, in_utc, memories, results, runs
from dq_ops.history.series import names_of
from dq_ops.model.errors import SuiteError
from dq_ops.model.overview import OverviewData, Point
from dq_ops.model.past import Memory, calendar_names, sort_key, time_of, untimed_part
from dq_ops.model.report import ReportData, Result
from dq_ops.model.values import as_duration
from dq_ops.model.waiver_use import WaiverUse

if TYPE_CHECKING:
    import pandas as pd

SEARCHED = 10  # runs for each memory wanted: some leave none, but a new rule must not search them all
ENTRY = ("suite", "dataset", "partition")


class Entries:
    """`url` is an SQLite file, an SQLite or PostgreSQL URL, or an SQLAlchemy engine."""

    def __init__(self, url: Any, pipelines: Collection[str] | None = None) -> None:
        """With `pipelines`, the overview has only what those DAGs or assets recorded, and trends leave out others'."""
        self.store: Store = url.store if isinstance(url, Entries) else Store(url)
        self.pipelines = pipelines
        if pipelines is None and isinstance(url, Entries):
            self.pipelines = url.pipelines

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.store.name!r})"

    def save(
        self,
        report: ReportData,
        dataset: str,
        remembered: Mapping[str, Memory],
        earlier: Baseline | None = None,
        provenance: Provenance | None = None,
    ) -> Baseline:
        """In one transaction, in place of any earlier run of the same partition, whose baseline is returned.

        A blocked run keeps that baseline, or puts back `earlier` if it is given.
        """
        partition = str(report.partition)
        run = report.model_dump(include={*runs.c.keys()}) | {
            "dataset": dataset,
            "sort_key": sort_key(partition),
            "partition_at": time_of(partition),
            "report": report.without_samples().model_dump_json(),
        }
        insert = self.store.insert(runs).values(run)
        with self.store.transaction(write=True) as connection:
            if earlier is None:
                earlier = baseline_of(connection, report.suite, dataset, partition)
            upsert = insert.on_conflict_do_update(index_elements=ENTRY, set_=run).returning(runs.c.id)
            id = connection.execute(upsert).scalar_one()
            kept = [{"key": key, "value": json.dumps(m.value), "waived": m.waived} for key, m in remembered.items()]
            if report.blocked and earlier:
                kept = list(marked(earlier).values())
            for table, rows in ((results, list(map(_flat, report.results))), (memories, kept)):
                connection.execute(table.delete().where(table.c.run == id))
                if rows:
                    connection.execute(table.insert().values(run=id), rows)
            note_provenance(connection, id, partition, provenance or Provenance())
        return earlier

    def recall(self, suite: str, dataset: str, before: str, key: str, count: int) -> list[Memory]:
        accepted = sa.select(runs.c.id, runs.c.sort_key, runs.c.partition).where(
            runs.c.suite == suite, runs.c.dataset == dataset, runs.c.sort_key < sort_key(before), WAS_ACCEPTED
        )
        recent = accepted.order_by(runs.c.sort_key.desc()).limit(SEARCHED * count).subquery()
        query = sa.select(memories.c.value, recent.c.partition, memories.c.waived)
        query = query.where(memories.c.run == recent.c.id, memories.c.key == key)
        with self.store.transaction() as connection:
            rows = connection.execute(query.order_by(recent.c.sort_key.desc()).limit(count)).all()[::-1]
        try:
            return [Memory(json.loads(value), time_of(partition), waived) for value, partition, waived in rows]
        except ValueError:
            raise self.store.damaged() from None

    def another_dataset(self, suite: str, dataset: str) -> str | None:
        """One that the suite has run on, if it has never run on this one."""
        of_suite = sa.select(runs.c.dataset).where(runs.c.suite == suite).limit(1)
        with self.store.transaction() as connection:
            known = connection.scalar(of_suite.where(runs.c.dataset == dataset))
            return None if known else connection.scalar(of_suite)

    def dataset_ending(self, suite: str, ending: str) -> str | None:
        """The latest that the suite has run on whose name ends so, in any letter case."""
        fits = sa.select(runs.c.dataset).where(runs.c.suite == suite, runs.c.dataset.iendswith(ending, autoescape=True))
        with self.store.transaction() as connection:
            found: str | None = connection.scalar(fits.order_by(runs.c.checked_at.desc()).limit(1))
        return found

    def _latest(self, limit: int | None, **wanted: str | datetime | None) -> sa.Select[Any]:
        query = sa.select(runs).where(*(runs.c[key] == value for key, value in wanted.items() if value is not None))
        one_series = wanted.get("suite") and wanted.get("dataset")
        return query.order_by((runs.c.sort_key if one_series else runs.c.checked_at).desc()).limit(limit)

    def _frame(self, query: sa.Select[Any]) -> "pd.DataFrame":
        import pandas as pd

        with self.store.transaction() as connection:
            table = pd.DataFrame(connection.execute(query).all(), columns=query.selected_columns.keys())
        times = [name for name in table.columns if name.endswith("_at")]
        return table.assign(**{name: pd.to_datetime(table[name], utc=True) for name in times})

    def runs(self, suite: str | None = None, dataset: str | None = None, limit: int | None = None) -> "pd.DataFrame":
        """A row for each of the latest `limit` runs, in the order of their partitions."""
        run = self._latest(limit, suite=suite, dataset=dataset).subquery().c
        shown = (column for column in run if column.name not in ("id", "sort_key", "report"))
        return self._frame(sa.select(*shown).order_by(run.suite, run.dataset, run.sort_key))

    def results(
        self, suite: str | None = None, dataset: str | None = None, name: str | None = None, limit: int | None = None
    ) -> "pd.DataFrame":
        """A row for each result of those runs, or for those of one name."""
        run = self._latest(limit, suite=suite, dataset=dataset).subquery().c
        query = sa.select(*(run[key] for key in (*ENTRY, "checked_at", "blocked")), *list(results.c)[1:])
        query = query.where(results.c.run == run.id, sa.true() if name is None else results.c.name == name)
        return self._frame(query.order_by(run.suite, run.dataset, run.sort_key, results.c.name))

    def report(
        self, suite: str, dataset: str | None = None, partition: str | None = None, checked_at: datetime | None = None
    ) -> ReportData | None:
        """The latest that fits."""
        moment = None if checked_at is None else in_utc(checked_at)
        query = self._latest(1, suite=suite, dataset=dataset, partition=partition, checked_at=moment)
        with self.store.transaction() as connection:
            run = connection.execute(query).first()
        return None if run is None else self.store.opened(run.report)

    def _series_of(self, report: ReportData) -> str:
        """The `dataset` under which the history keeps runs such as this one."""
        partition = report.partition or report.now.isoformat()
        names = [report.dataset + untimed_part(partition), *names_of(report.dataset, partition)]
        names += [joined for name in names for joined in calendar_names(name, partition)]
        with self.store.transaction() as connection:
            known = (name for name in names if connection.scalar(self._latest(1, suite=report.suite, dataset=name)))
            return next(known, report.dataset)

    def trends(self, report: ReportData, names: Sequence[str], limit: int) -> dict[str, list[Point]]:
        """These results in the `limit` partitions before the report's, blocked or not, the oldest first."""
        partition = report.partition or report.now.isoformat()
        found = defaultdict(list)
        series = self._latest(limit, suite=report.suite, dataset=self._series_of(report))
        with self.store.transaction() as connection:
            if self.pipelines is not None and self.store.version != 1:
                series = series.where(~has_origin(runs, ~among(self.pipelines)))
            run = series.where(runs.c.sort_key < sort_key(partition)).subquery().c
            result = results.c
            bounds = (result.expected_low.label("low"), result.expected_high.label("high"))
            is_warning = result.status.in_(["fail", "error"]) & (result.waived | (result.severity == "warn"))
            status = sa.case((is_warning, "warn"), else_=result.status).label("status")
            query = sa.select(result.name, run.partition, status, result.value, *bounds)
            query = query.where(result.run == run.id, result.name.in_(names)).order_by(run.sort_key)
            for row in connection.execute(query):
                found[row.name].append(Point(**row._mapping))
        return dict(found)

    def overview(
        self, suite: str | None = None, dataset: str | None = None, limit: int = 30, now: datetime | None = None
    ) -> OverviewData:
        """Each suite on each dataset, with its last `limit` partitions."""
        scope = Scope(suite, dataset, self.pipelines)
        with self.store.transaction() as connection:
            reader = OverviewReader(self.store, connection, scope, in_utc(now or datetime.now(UTC)))
            return OverviewData(datasets=reader.states(limit))

    def waivers(self, suite: str | None = None, dataset: str | None = None, limit: int | None = None) -> "pd.DataFrame":
        """A row for each of the latest `limit` uses of a waiver, the oldest first."""
        import pandas as pd

        with self.store.transaction() as connection:
            uses = waiver_log.latest(connection, self.store.version, suite, dataset, limit)
        table = pd.DataFrame([use.model_dump() for use in uses], columns=list(WaiverUse.model_fields))
        times = {name: pd.to_datetime(table[name], utc=True) for name in ("used_at", "expires")}
        return table.assign(**times).astype({"evaluated": "Int64", "failed": "Int64"})

    def prune(self, older_than: timedelta | str, suite: str | None = None, dataset: str | None = None) -> int:
        """Delete the runs that were checked longer ago than this, and say how many they were. The waivers stay."""
        try:
            cutoff = datetime.now(UTC) - abs(as_duration(older_than))
        except ValueError as error:
            raise SuiteError(str(error)) from None
        old = self._latest(None, suite=suite, dataset=dataset).where(runs.c.checked_at < cutoff)
        ids = old.with_only_columns(runs.c.id).order_by(None)
        self.store.prepare(create=False)
        with self.store.transaction(write=True) as connection:
            if suite is None and dataset is None:
                connection.execute(alerts.delete().where(alerts.c.sent_at < cutoff))
            return delete_entries(connection, ids)


def _flat(result: Result) -> dict[str, Any]:
    low, high = result.band or (None, None)
    return result.model_dump(include={*results.c.keys()}) | {
        "columns": ", ".join(result.columns),
        "value": float(result.value) if isinstance(result.value, int | float) else None,
        "expected_low": low,
        "expected_high": high,
        "waived": result.waived is not None,
    }
