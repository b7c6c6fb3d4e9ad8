"""Airflow Connections as the engine takes them."""

from typing import Any
from urllib.parse import quote

from airflow.sdk import Connection

from dq_ops.model.errors import SuiteError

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


def alert_reporter(conn_id: str, emails: Any) -> Any:
    """The fields and extras mean what they do to Airflow's own SMTP, Slack webhook and HTTP hooks."""
    from dq_ops.reporters.alerts import EmailReporter, WebhookReporter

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


def spark_connect_session(conn_id: str) -> Any:
    from pyspark.sql import SparkSession

    found = Connection.get(conn_id)
    address = found.host.removeprefix("sc://") + (f":{found.port}" if found.port else "")
    options = {"user_id": found.login, "token": found.password, "use_ssl": found.extra_dejson.get("use_ssl")}
    suffix = "".join(f";{name}={quote(str(value), safe='')}" for name, value in options.items() if value)
    return SparkSession.builder.remote(f"sc://{address}/{suffix}").create()
