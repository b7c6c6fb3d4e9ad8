"""The history that a record names, as one user may see it."""

from collections.abc import Collection

import dq_ops as dq
from airflow_provider.connections import history_of
from airflow_provider.ui.records import HistoryAddress
from dq_ops.integration.alerts import reason


def open_history(address: HistoryAddress, dag_ids: Collection[str]) -> dq.History:
    """Without what other DAGs have put in it."""
    place = history_of(address.conn_id) if address.conn_id else address.url
    return dq.History(place, pipelines=dag_ids)


def why_unreadable(address: HistoryAddress, error: Exception) -> str:
    if address.conn_id:
        return f"The API server could not read the history of the Connection {address.conn_id}: {reason(error)}."
    return (
        f"The API server could not read the history: {reason(error)}. "
        "Set history_conn_id to a database that it can reach; it is never given a password from a URL."
    )
