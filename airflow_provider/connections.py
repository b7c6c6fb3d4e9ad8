"""Airflow Connections as the engine takes them."""

import logging
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowException

from dq_ops import DataError, SuiteError


def _through_backend(found: Connection, kind: str) -> Any:
    from dq_ops.integration.running import Login, connect

    return connect(Login(kind, found.host, found.port, found.schema, found.login, found.password, found.extra_dejson))


def database_url(conn_id: str) -> Any:
    """What a dq.SqlTable takes as its connection, from the backend for this type of Connection."""
    found = Connection.get(conn_id)
    return _through_backend(found, found.conn_type or "postgres")


class Databases:
    """The databases of one task. Its data and its refs share an engine, and so they are read from one snapshot."""

    def __init__(self) -> None:
        self._engines: dict[str, Any] = {}

    def open(self, conn_id: str) -> Any:
        """What a dq.SqlTable takes as its connection."""
        if conn_id in self._engines:
            return self._engines[conn_id]
        found = Connection.get(conn_id)
        if found.conn_type in (None, "", "postgres", "postgresql"):  # it needs no provider
            return database_url(conn_id)
        hook = _database_hook(found)
        if hook is None:
            return _without_hook(found)
        try:
            engine = hook.get_sqlalchemy_engine({"pool_pre_ping": True})  # a sensor's connection lies idle
            engine.connect().close()
        except Exception:
            # An engine knows more of the columns' types, but only `get_conn` works for every hook. SQLAlchemy may have
            # no dialect, and a hook's URL may lack its way of logging in, or garble a password.
            engine = None
        if engine is None:
            return hook.get_conn()
        self._engines[conn_id] = engine
        return engine


def _database_hook(found: Connection) -> Any:
    """None if no installed provider has a DbApiHook for this type."""
    from airflow.providers.common.sql.hooks.sql import DbApiHook
    from airflow.sdk.log import mask_secret

    if found.password:  # Airflow masks it as it is, but a hook logs its URL
        mask_secret([quote(found.password, safe=""), quote_plus(found.password)])
    try:
        hook = found.get_hook()  # type: ignore[no-untyped-call]
    except AirflowException:
        return None
    if not isinstance(hook, DbApiHook):
        return None
    # At the level DEBUG a hook logs its URL, and the scheduler's copy of a task's log is not masked.
    quiet = logging.getLogger(f"{__name__}.hook")
    quiet.setLevel(logging.INFO)
    setattr(hook, "_log", quiet)  # noqa: B010
    return hook


def _without_hook(found: Connection) -> Any:
    try:
        return _through_backend(found, str(found.conn_type))
    except DataError as error:
        advice = f"for the Connection {found.conn_id}, install the Airflow provider that has its database's hook"
        raise DataError(f"{error}; {advice}") from None


def spark_session(conn_id: str) -> Any:
    return _through_backend(Connection.get(conn_id), "spark_connect")


def history_of(conn_id: str) -> Any:
    found = Connection.get(conn_id)
    return Path(found.host or found.schema or "") if found.conn_type == "sqlite" else database_url(conn_id)


def alert_reporter(conn_id: str, emails: Any) -> Any:
    """The fields and extras mean what they do to Airflow's own SMTP, Slack webhook and HTTP hooks."""
    from dq_ops import EmailReporter, WebhookReporter

    found = Connection.get(conn_id)
    extra, host, secret = found.extra_dejson, found.host or "", found.password or ""
    if found.conn_type in ("smtp", "email"):
        tls: Any = "ssl" if not extra.get("disable_ssl") else "none" if extra.get("disable_tls") else "starttls"
        to = emails or extra.get("to")
        return EmailReporter(host, to, extra.get("from_email"), found.port, found.login, secret, tls)
    if found.conn_type == "slackwebhook":
        base = host if "://" in host else f"{found.schema or 'https'}://{host or 'hooks.slack.com/services'}"
        return WebhookReporter(secret if "://" in secret else f"{base.rstrip('/')}/{secret.lstrip('/')}")
    if found.conn_type not in ("http", "https"):
        raise SuiteError(f"the Connection {conn_id} is not of the type smtp, slackwebhook or http")
    scheme, _, rest = host.rpartition("://")
    address, slash, path = rest.partition("/")
    login = f"{quote(found.login, safe='')}:{quote(secret, safe='')}@" if found.login else ""
    port = f":{found.port}" if found.port else ""
    return WebhookReporter(f"{scheme or found.schema or found.conn_type}://{login}{address}{port}{slash}{path}")
