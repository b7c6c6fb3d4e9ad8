"""The arguments that the operators and the sensor share, and their way into the engine."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from airflow.sdk import Context

from airflow_provider.connections import database_url, spark_connect_session
from airflow_provider.locations import PostgresTable, call, is_path, resolve
from airflow_provider.reporting import ReportingOperator
from airflow_provider.run import default_now, default_partition, rendered_params
from airflow_provider.waivers import how_to_waive, stored_waivers
from dq_ops.model import scratch

if TYPE_CHECKING:
    from dq_ops.engine.options import Options
    from dq_ops.model.report import Report
    from dq_ops.suite.model import Suite


class CheckingOperator(ReportingOperator):
    """docs/airflow.md describes each argument."""

    template_fields: Sequence[str] = (
        *("suite", "data", "table", "conn_id", "refs", "report_to", "states", "history_conn_id"),
        *("partition", "now", "dataset", "run_id", "waivers", "waivers_variable"),
        *ReportingOperator.template_fields,
    )

    def __init__(
        self,
        *,
        suite: Any,
        data: Any = None,
        table: str | None = None,
        conn_id: str | None = None,
        refs: Mapping[str, Any] | None = None,
        report_to: Any = None,
        history: Any = None,
        history_conn_id: str | None = None,
        states: Any = None,
        partition: str | None = None,
        now: datetime | str | None = None,
        dataset: str | None = None,
        run_id: str | None = None,
        waivers: Any = None,
        waivers_variable: str | None = None,
        engine: Literal["pandas", "spark", "postgresql"] | None = None,
        spark: Callable[..., Any] | None = None,
        spark_conn_id: str | None = None,
        query_timeout: timedelta | str | float | None = None,
        **kwargs: Any,
    ) -> None:
        if (data is None) == (table is None) or (table is not None and conn_id is None):
            raise ValueError("give either `data`, or `table` and `conn_id`")
        if spark and spark_conn_id:
            raise ValueError("give either `spark` or `spark_conn_id`")
        if history and history_conn_id:
            raise ValueError("give either `history` or `history_conn_id`")
        super().__init__(**kwargs)
        self.suite = suite
        self.data = data
        self.table = table
        self.conn_id = conn_id
        self.refs = refs
        self.report_to = report_to
        self.history = history  # not templated, since the UI would show its password
        self.history_conn_id = history_conn_id
        self.states = states
        self.partition = partition
        self.now = now
        self.dataset = dataset
        self.run_id = run_id
        self.waivers = waivers
        self.waivers_variable = waivers_variable
        self.engine = engine or ("spark" if spark or spark_conn_id else None)
        self.spark = spark
        self.spark_conn_id = spark_conn_id
        self.query_timeout = query_timeout

    @property
    def storage_conn_id(self) -> str | None:
        """Without a `table`, `conn_id` is for every URL that names no Connection of its own."""
        return self.conn_id if self.table is None else None

    def locate(self, given: Any, context: Context) -> Any:
        return resolve(given, context, self.storage_conn_id)

    def on_kill(self) -> None:
        """Airflow handles SIGTERM itself, and follows it with SIGKILL."""
        scratch.remove_all()

    def load_data(self, context: Context) -> Any:
        in_database = self.table is not None and self.conn_id is not None
        return self.locate(PostgresTable(str(self.table), str(self.conn_id)) if in_database else self.data, context)

    def load_suite(self, context: Context) -> "Suite":
        from dq_ops.suite.model import Suite, as_suite

        suite = self.locate(self.suite, context)
        if isinstance(suite, str) and "://" not in suite:
            return Suite.from_yaml(Path(self.dag.fileloc).parent / suite)
        return Suite.from_yaml(suite) if is_path(suite) else as_suite(suite)

    @property
    def _variable(self) -> str:
        # One for each task, since the suites of two gates often have rules of the same name.
        return self.waivers_variable or f"dq_waivers.{self.dag_id}.{self.task_id}"

    def _spark_session(self, context: Context) -> Any:
        if self.spark_conn_id:
            return spark_connect_session(self.spark_conn_id)
        return call(self.spark, context) if self.spark else None

    def options(self, context: Context) -> "Options":
        from dq_ops.engine.options import listed
        from dq_ops.model.waiver import Waiver
        from dq_ops.reporters.delivery import recipients

        recipients(self.alert_to)  # to refuse a wrong address now; the alert waits for the task's end
        return {
            "waivers": [*Waiver.listed(self.waivers or ()), *stored_waivers(self._variable)],
            "spark": self._spark_session(context),
            "refs": {name: self.locate(ref, context) for name, ref in (self.refs or {}).items()},
            "report_to": [self.locate(target, context) for target in listed(self.report_to)],
            "report_url": self.report_url,
            "states": self.locate(self.states, context),
            "history": database_url(self.history_conn_id) if self.history_conn_id else self.history,
            # A DAG that renders native objects turns 20130208 into a number.
            "partition": default_partition(context) if self.partition in (None, "") else str(self.partition),
            "now": self.now or default_now(context),
            "params": rendered_params(context),
            "dataset": self.dataset,
            "run_id": str(self.run_id or context["run_id"]),
            "engine": self.engine,
            "timeout": self.query_timeout,
            "lineage": False,  # Airflow's listener sends it
        }

    def block(self, report: "Report") -> NoReturn:
        if hint := how_to_waive(report, self._variable):
            self.log.info("%s", hint)
        super().block(report)
