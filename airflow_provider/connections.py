"""Airflow Connections as the engine takes them."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from airflow.sdk import Connection

from dq_ops import SuiteError


def _through_backend(found: Connection, kind: str) -> Any:
    from dq_ops.integration.running import Login, connect

    return connect(Login(kind, found.host, found.port, found.schema, found.login, found.password, found.extra_dejson))


def database_url(conn_id: str) -> Any:
    """What a dq.SqlTable takes as its connection, from the backend for this type of Connection."""
    found = Connection.get(conn_id)
    return _through_backend(found, found.conn_type or "postgres")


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
