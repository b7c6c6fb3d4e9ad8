"""The worker's half of the pages: a gate records what they will show."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from airflow.sdk import Context, ObjectStoragePath
from airflow.sdk.bases.xcom import BaseXCom

import dq_ops as dq
from airflow_provider.locations import as_text
from airflow_provider.ui.records import XCOM_KEY, GateRecord, HistoryAddress, TaskKey
from dq_ops.integration import without_secrets
from dq_ops.integration.alerts import reason
from dq_ops.integration.pages import MOST_IN_BRIEF, format_of

log = logging.getLogger(__name__)

HARMLESS_SETTINGS = ("connect_timeout", "dbname", "host", "options", "port", "service", "sslmode", "user")
"""Those of a PostgreSQL URL that say where the database is. Any other may be a secret."""


def record_for_pages(
    report: dq.Report,
    context: Context,
    saved_at: Sequence[Any] = (),
    history: Any = None,
    history_conn_id: str | None = None,
) -> None:
    """It never raises: the data may be published by now, and a page is not worth a second load."""
    instance = context["ti"]
    map_index = -1 if instance.map_index is None else instance.map_index
    task = TaskKey(instance.dag_id, instance.run_id, instance.task_id, map_index)
    try:
        record = _summary(report, instance.try_number)
        record.saved_at = _address_of_json(saved_at)
        if history_conn_id:
            record.history = HistoryAddress(conn_id=history_conn_id)
        elif history is not None:
            record.history = HistoryAddress(url=_address_of_history(dq.History(history)))
        else:
            record.lacks_history = hasattr(context["task"], "history_conn_id")
        # Past any custom XCom backend, as Airflow stores a task's links: the list of datasets reads thousands at once.
        BaseXCom._set_xcom_in_db(XCOM_KEY, record.signed(task), **task._asdict())
    except Exception as error:
        log.warning("The Data quality tab will not show this run: %s", reason(error))


def _summary(report: dq.Report, try_number: int) -> GateRecord:
    problems = report.without_cells().reasons()
    return GateRecord(
        **report.model_dump(include={*GateRecord.model_fields}),
        try_number=try_number,
        verdict=report.verdict(),
        marks=Counter(result.mark for result in report.results),
        problems=problems[:MOST_IN_BRIEF],
        more_problems=len(problems[MOST_IN_BRIEF:]),
    )


def _address_of_json(places: Sequence[Any]) -> str | None:
    """Only from JSON can the server leave out the cell values for those who may not see them."""
    place = next(filter(_is_json, places), None)
    if place is None:
        return None
    if isinstance(place, ObjectStoragePath) and place.protocol:
        return as_text(place)
    if "://" in str(place):
        return without_secrets(place)
    return str(Path(str(place)).expanduser().absolute())


def _is_json(place: Any) -> bool:
    try:
        return format_of(place) == "json"
    except dq.SuiteError:  # an unknown suffix, which only a report that was read as JSON can have
        return True


def _address_of_history(history: dq.History) -> str:
    url = history.store.engine.url
    if history.store.is_sqlite:
        return str(Path(str(url.database)).absolute())
    settings = {name: value for name, value in url.query.items() if name in HARMLESS_SETTINGS}
    return str(url.create(url.drivername, url.username, None, url.host, url.port, url.database, settings))
