"""The arguments that the operators and the sensor share, and their way into the engine."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NoReturn

from airflow.sdk import Context

import dq_ops as dq
from airflow_provider.connections import history_of, spark_session
from airflow_provider.keywords import CHECKING, taking, templated
from airflow_provider.locations import DatabaseQuery, DatabaseTable, call
from airflow_provider.running import SuiteOperator
from airflow_provider.waivers import how_to_waive, stored_waivers
from dq_ops.integration import Keyword


class CheckingOperator(SuiteOperator):
    """Names the data and the suite. It takes exactly one of `data`, `table` and `query`.

    Args:
        suite: A path, a URL, a mapping, rules or a `Suite`. A relative path starts at the DAG file's folder.
        data: A path, folder, glob, URL or `ObjectStoragePath`; an upstream task's output; or a function that returns
            one of these or a frame. The function gets the context keys that it names, such as `ds`.
        table: A table in the database of `conn_id`.
        query: A SELECT in the database of `conn_id`, in its own dialect.
        conn_id: The Connection of the `table` or the `query`. With `data`, it serves each URL that names none.
        history_conn_id: A PostgreSQL or SQLite Connection, in place of `history`.
        spark_conn_id: A Spark Connect Connection, in place of `spark`. Either one implies `engine="spark"`.
        waivers_variable: The Variable that holds waivers; by default `dq_waivers.DAG_ID.TASK_ID`.
    """

    run_keywords: ClassVar[Mapping[str, Keyword]] = CHECKING
    template_fields: Sequence[str] = (
        *("data", "table", "query", "history_conn_id", "waivers_variable"),
        *templated(CHECKING),
        *SuiteOperator.template_fields,
    )

    @taking(CHECKING)
    def __init__(
        self,
        *,
        suite: Any,
        data: Any = None,
        table: str | None = None,
        query: str | None = None,
        conn_id: str | None = None,
        history_conn_id: str | None = None,
        spark_conn_id: str | None = None,
        waivers_variable: str | None = None,
        **kwargs: Any,
    ) -> None:
        sources = sum(source is not None for source in (data, table, query))
        if sources != 1 or (data is None and conn_id is None):
            raise ValueError("give either `data`, or `table` and `conn_id`, or `query` and `conn_id`")
        for keyword, connection in (("spark", spark_conn_id), ("history", history_conn_id)):
            if kwargs.get(keyword) and connection:
                raise ValueError(f"give either `{keyword}` or `{keyword}_conn_id`")
        super().__init__(suite=suite, conn_id=conn_id, **kwargs)
        self.data = data
        self.table = table
        self.query = query
        self.history_conn_id = history_conn_id
        self.spark_conn_id = spark_conn_id
        self.waivers_variable = waivers_variable
        if history_conn_id or kwargs.get("history"):
            self.tell_of_the_end()

    def history_in_use(self, context: Context) -> Any:
        return history_of(self.history_conn_id) if self.history_conn_id else self._argument("history", context)

    @property
    def storage_conn_id(self) -> str | None:
        """With a `table` or a `query`, `conn_id` is its database."""
        return self.conn_id if self.table is None and self.query is None else None

    def load_data(self, context: Context) -> Any:
        if self.table is not None:
            return self.locate(DatabaseTable(str(self.table), str(self.conn_id)), context)
        if self.query is not None:
            return self.locate(DatabaseQuery(str(self.query), str(self.conn_id)), context)
        return self.locate(self.data, context)

    @property
    def _variable(self) -> str:
        # One for each task, since the suites of two gates often have rules of the same name.
        return self.waivers_variable or f"dq_waivers.{self.dag_id}.{self.task_id}"

    def keywords(self, context: Context) -> dict[str, Any]:
        given = super().keywords(context)
        if self.spark_conn_id:
            given["spark"] = spark_session(self.spark_conn_id)
        elif given["spark"]:
            given["spark"] = call(given["spark"], context)
        return given | {
            "history": self.history_in_use(context),
            "engine": given["engine"] or ("spark" if given["spark"] else None),
            "waivers": [*dq.Waiver.listed(given["waivers"] or ()), *stored_waivers(self._variable)],
        }

    def block(self, report: "dq.Report", why: str | None = None) -> NoReturn:
        if hint := how_to_waive(report, self._variable):
            self.log.info("%s", hint)
        super().block(report, why)
