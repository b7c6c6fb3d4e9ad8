"""What every operator with a suite shares: the keywords of a run, with their addresses opened through Connections."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from airflow.sdk import Context

import dq_ops as dq
from airflow_provider.connections import Databases
from airflow_provider.keywords import argument_for
from airflow_provider.locations import is_path, resolve, resolve_target
from airflow_provider.reporting import ReportingOperator
from airflow_provider.run import default_now, default_partition, rendered_params
from dq_ops.integration import Keyword, listed, remove_temporary_files


class SuiteOperator(ReportingOperator):
    run_keywords: ClassVar[Mapping[str, Keyword]]
    template_fields: Sequence[str] = ("suite", "conn_id", *ReportingOperator.template_fields)

    def __init__(self, *, suite: Any, conn_id: str | None = None, **kwargs: Any) -> None:
        arguments = {name: kwargs.pop(name, None) for name in map(argument_for, self.run_keywords)}
        super().__init__(**kwargs)
        self.suite = suite
        self.conn_id = conn_id
        self._databases = Databases()
        for name, value in arguments.items():
            setattr(self, name, value)

    @property
    def storage_conn_id(self) -> str | None:
        """For every URL that names no Connection of its own."""
        return self.conn_id

    def locate(self, given: Any, context: Context) -> Any:
        return resolve(given, context, self.storage_conn_id, self._databases)

    def on_kill(self) -> None:
        """Airflow handles SIGTERM itself, and follows it with SIGKILL."""
        remove_temporary_files()

    def _suite_file(self, given: Any, context: Context) -> Any:
        """A relative path starts at the DAG file's folder."""
        found = self.locate(given, context)
        if isinstance(found, str) and "://" not in found:
            return Path(self.dag.fileloc).parent / found
        return found

    def load_suite(self, context: Context) -> "dq.Suite":
        suite = self._suite_file(self.suite, context)
        if isinstance(suite, Mapping) and "extends" in suite:
            suite = {**suite, "extends": [self._suite_file(base, context) for base in listed(suite["extends"])]}
        return dq.Suite.from_yaml(suite) if is_path(suite) else dq.as_suite(suite)

    def _argument(self, keyword: str, context: Context) -> Any:
        """With its addresses opened through their Connections."""
        given, how = getattr(self, argument_for(keyword)), self.run_keywords[keyword]
        if how.names is None:
            return given
        if how.shape == "pairs":
            return {name: self.locate(each, context) for name, each in (given or {}).items()}
        if how.shape == "list":
            return [self.locate(each, context) for each in listed(given)]
        return resolve_target(given, context, self.storage_conn_id, self._databases)

    def keywords(self, context: Context) -> dict[str, Any]:
        """The task's arguments, over what the DAG run says."""
        from dq_ops.integration.alerts import recipients

        recipients(self.alert_to)  # to refuse a wrong address now; the alert waits for the task's end
        given = {keyword: self._argument(keyword, context) for keyword in self.run_keywords}
        if given["partition"] in (None, ""):
            given["partition"] = default_partition(context)
        return given | {
            "now": given["now"] or default_now(context),
            "run_id": given["run_id"] or context["run_id"],
            "params": rendered_params(context),
            "report_url": self.report_url,
            "lineage": False,
        }
