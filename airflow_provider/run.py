"""What a DAG run means for a check."""

from datetime import UTC, datetime, time
from typing import Any

from airflow.sdk import Context
from airflow.sdk.definitions.param import ParamsDict


def default_partition(context: Context) -> str:
    """Publishing replaces a partition, so no two runs or mapped instances may share one: a bare date would not do."""
    run, index = context["dag_run"], context["ti"].map_index
    moment = (run.logical_date or run.run_after).astimezone(UTC)
    own = context.get("partition_key") or (moment.date() if moment.time() == time() else moment).isoformat()
    return own if index is None or index < 0 else f"{own}[{index}]"


def default_now(context: Context) -> datetime | None:
    """The end of a backfill's interval. Every other run goes by the clock."""
    run = context["dag_run"]
    return (run.data_interval_end or run.run_after) if run.run_type == "backfill" else None


def rendered_params(context: Context) -> dict[str, Any]:
    """The DAG's and the task's params. What a run's conf puts in their place is data, and never a template."""
    task, values = context["task"], context["params"]
    declared = ParamsDict(task.params).dump()
    return {
        name: task.render_template(values[name], context) if values[name] == default else values[name]
        for name, default in declared.items()
    }
