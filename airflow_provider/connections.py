"""Airflow Connections as the engine takes them."""

from typing import Any
from urllib.parse import quote

from airflow.sdk import Connection

# A Connection's extras also hold settings of Airflow's own hook, which libpq would refuse.
LIBPQ_OPTIONS = (
    "application_name",
    "channel_binding",
    "connect_timeout",
    "gss",
    "keepalives",
    "options",
    "require_auth",
    "ssl",
    "target_session_attrs",
)


def database_url(conn_id: str) -> Any:
    """An object and not text, since it prints without its password."""
    from sqlalchemy import URL

    found = Connection.get(conn_id)
    options = {name: str(value) for name, value in found.extra_dejson.items() if name.startswith(LIBPQ_OPTIONS)}
    kind = found.conn_type or "postgres"
    if kind == "sqlite":
        return URL.create(kind, database=found.host or found.schema)
    return URL.create(kind, found.login, found.password, found.host, found.port, found.schema, options)


def spark_connect_session(conn_id: str) -> Any:
    from pyspark.sql import SparkSession

    found = Connection.get(conn_id)
    address = found.host.removeprefix("sc://") + (f":{found.port}" if found.port else "")
    options = {"user_id": found.login, "token": found.password, "use_ssl": found.extra_dejson.get("use_ssl")}
    suffix = "".join(f";{name}={quote(str(value), safe='')}" for name, value in options.items() if value)
    return SparkSession.builder.remote(f"sc://{address}/{suffix}").create()
