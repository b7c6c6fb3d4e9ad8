"""What a DAG run means for a check."""

import re
from datetime import UTC, datetime, time
from typing import Any

from airflow.sdk import Context

from dq_ops import SuiteError
from dq_ops.integration import Origin


def origin_of(context: Context) -> Origin:
    ti = context["ti"]
    return Origin(ti.dag_id, ti.task_id, -1 if ti.map_index is None else ti.map_index)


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
    """The DAG's and the task's params, or what the run's conf puts in their place."""
    task, conf = context["task"], context["dag_run"].conf or {}
    values = {name: context["params"][name] for name in task.params}
    # Whoever triggers a run must not run templates on a worker; and left as it is, a template could select no rows.
    if templates := [name for name in values if name in conf and re.search(r"\{[{%]", str(conf[name]))]:
        raise SuiteError(f"the run's conf gives the param {templates[0]!r} a template; give it a value")
    return {name: value if name in conf else task.render_template(value, context) for name, value in values.items()}
