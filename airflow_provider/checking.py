"""The arguments that the operators and the sensor share, and their way into the engine."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NoReturn

from airflow.sdk import Context

import dq_ops as dq
from airflow_provider.connections import history_of, spark_session
from airflow_provider.keywords import CHECKING, argument_for, taking, templated
from airflow_provider.locations import PostgresTable, call, is_path, resolve, resolve_target
from airflow_provider.reporting import ReportingOperator
from airflow_provider.run import default_now, default_partition, rendered_params
from airflow_provider.waivers import how_to_waive, stored_waivers
from dq_ops.integration import Keyword, listed, remove_temporary_files


class CheckingOperator(ReportingOperator):
    """docs/airflow.md describes each argument."""

    run_keywords: ClassVar[Mapping[str, Keyword]] = CHECKING
    template_fields: Sequence[str] = (
        *("suite", "data", "table", "conn_id", "history_conn_id", "waivers_variable"),
        *templated(CHECKING),
        *ReportingOperator.template_fields,
    )

    @taking(CHECKING)
    def __init__(
        self,
        *,
        suite: Any,
        data: Any = None,
        table: str | None = None,
        conn_id: str | None = None,
        history_conn_id: str | None = None,
        spark_conn_id: str | None = None,
        waivers_variable: str | None = None,
        **kwargs: Any,
    ) -> None:
        if (data is None) == (table is None) or (table is not None and conn_id is None):
            raise ValueError("give either `data`, or `table` and `conn_id`")
        for keyword, connection in (("spark", spark_conn_id), ("history", history_conn_id)):
            if kwargs.get(keyword) and connection:
                raise ValueError(f"give either `{keyword}` or `{keyword}_conn_id`")
        arguments = {name: kwargs.pop(name, None) for name in map(argument_for, self.run_keywords)}
        super().__init__(**kwargs)
        self.suite = suite
        self.data = data
        self.table = table
        self.conn_id = conn_id
        self.history_conn_id = history_conn_id
        self.spark_conn_id = spark_conn_id
        self.waivers_variable = waivers_variable
        for name, value in arguments.items():
            setattr(self, name, value)

    @property
    def storage_conn_id(self) -> str | None:
        """Without a `table`, `conn_id` is for every URL that names no Connection of its own."""
        return self.conn_id if self.table is None else None

    def locate(self, given: Any, context: Context) -> Any:
        return resolve(given, context, self.storage_conn_id)

    def on_kill(self) -> None:
        """Airflow handles SIGTERM itself, and follows it with SIGKILL."""
        remove_temporary_files()

    def load_data(self, context: Context) -> Any:
        if self.table is not None and self.conn_id is not None:
            return self.locate(PostgresTable(str(self.table), str(self.conn_id)), context)
        return self.locate(self.data, context)

    def load_suite(self, context: Context) -> "dq.Suite":
        suite = self.locate(self.suite, context)
        if isinstance(suite, str) and "://" not in suite:
            return dq.Suite.from_yaml(Path(self.dag.fileloc).parent / suite)
        return dq.Suite.from_yaml(suite) if is_path(suite) else dq.as_suite(suite)

    @property
    def _variable(self) -> str:
        # One for each task, since the suites of two gates often have rules of the same name.
        return self.waivers_variable or f"dq_waivers.{self.dag_id}.{self.task_id}"

    def _argument(self, keyword: str, context: Context) -> Any:
        """With its addresses opened through their Connections."""
        given, how = getattr(self, argument_for(keyword)), self.run_keywords[keyword]
        if how.names is None:
            return given
        if how.shape == "pairs":
            return {name: self.locate(each, context) for name, each in (given or {}).items()}
        if how.shape == "list":
            return [self.locate(each, context) for each in listed(given)]
        return resolve_target(given, context, self.storage_conn_id)

    def keywords(self, context: Context) -> dict[str, Any]:
        """The task's arguments, over what the DAG run says."""
        from dq_ops.integration.alerts import recipients

        recipients(self.alert_to)  # to refuse a wrong address now; the alert waits for the task's end
        given = {keyword: self._argument(keyword, context) for keyword in self.run_keywords}
        if self.spark_conn_id:
            given["spark"] = spark_session(self.spark_conn_id)
        elif given["spark"]:
            given["spark"] = call(given["spark"], context)
        if self.history_conn_id:
            given["history"] = history_of(self.history_conn_id)
        if given["partition"] in (None, ""):
            given["partition"] = default_partition(context)
        return given | {
            "engine": given["engine"] or ("spark" if given["spark"] else None),
            "waivers": [*dq.Waiver.listed(given["waivers"] or ()), *stored_waivers(self._variable)],
            "now": given["now"] or default_now(context),
            "run_id": given["run_id"] or context["run_id"],
            "params": rendered_params(context),
            "report_url": self.report_url,
            "lineage": False,
        }

    def block(self, report: "dq.Report") -> NoReturn:
        if hint := how_to_waive(report, self._variable):
            self.log.info("%s", hint)
        super().block(report)
