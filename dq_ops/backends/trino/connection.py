"""From what a user gives, a URL or an object of SQLAlchemy's or of Trino's client, to a connection."""

import json
from contextlib import ExitStack, closing
from typing import Any, cast

import sqlalchemy
from trino.dbapi import Connection
from trino.exceptions import TrinoAuthError
from trino.sqlalchemy.dialect import TrinoDialect

from dq_ops.backends import Login
from dq_ops.backends.database_urls import refuse_unescaped_password
from dq_ops.model.errors import DataError

USAGE = "write trino://user@host:port/catalog/schema"
# By its name among an Airflow Connection's extras, each option of a URL.
TEXT_EXTRAS = {
    "protocol": "http_scheme",
    "timezone": "timezone",
    "source": "source",
    "jwt__token": "access_token",
    "certs__client_cert_path": "cert",
    "certs__client_key_path": "key",
}
JSON_EXTRAS = ("session_properties", "client_tags", "extra_credential", "roles", "verify")


def connect(given: Any, cleanup: ExitStack) -> Connection:
    if isinstance(given, str | sqlalchemy.URL):
        return cleanup.enter_context(closing(_from_url(given)))
    if isinstance(given, sqlalchemy.Engine):
        given = cleanup.enter_context(given.connect())
    if isinstance(given, sqlalchemy.Connection):
        return cast(Connection, given.connection.driver_connection)
    if not isinstance(given, Connection):
        raise DataError(f"a {type(given).__name__} is not a connection to Trino; {USAGE}")
    return given


def from_login(login: Login) -> Connection:
    """It has sent nothing yet. Unlike a URL, it prints without its token."""
    extras = login.extras
    if extras.get("auth") == "kerberos" or "jwt__file" in extras:
        raise DataError("this Trino connection's way to log in is not supported; pass the hook's own connection")
    options = {option: str(extras[name]) for name, option in TEXT_EXTRAS.items() if name in extras}
    options |= {name: _as_json(extras[name]) for name in JSON_EXTRAS if name in extras}
    place = login.database or ""
    if "/" not in place:  # Airflow keeps the catalog apart, and this is its default
        place = f"{extras.get('catalog', 'hive')}/{place}".rstrip("/")
    return _from_url(sqlalchemy.URL.create("trino", login.user, login.password, login.host, login.port, place, options))


def _as_json(value: object) -> str:
    """A form gives a boolean as text."""
    is_boolean = isinstance(value, str) and value.lower() in ("true", "false")
    return str(value).lower() if is_boolean else json.dumps(value)


def _from_url(given: str | sqlalchemy.URL) -> Connection:
    try:
        url = sqlalchemy.make_url(given)
        _, options = TrinoDialect().create_connect_args(url)  # type: ignore[no-untyped-call]
    except (sqlalchemy.exc.ArgumentError, ValueError, TypeError):
        raise DataError(f"that is not a URL of Trino's; {USAGE}") from None
    refuse_unescaped_password(url.host, url.database)
    if not url.host:
        raise DataError(f"the URL has no host; {USAGE}")

    settings = dict(options)
    settings["source"] = url.query.get("source", "dq-ops")
    settings["timezone"] = url.query.get("timezone", "UTC")  # and not that of whichever machine runs the check
    if "http_scheme" in url.query:
        settings["http_scheme"] = url.query["http_scheme"]
    elif "auth" in settings and not settings.get("allow_insecure_auth"):
        settings["http_scheme"] = "https"
    try:
        return Connection(**settings)
    except TrinoAuthError:
        raise DataError("a password or a token goes to Trino only over HTTPS; leave out http_scheme=http") from None
    except (KeyError, ValueError):
        raise DataError("the URL's `timezone` is not a zone's name, or its host is not a host's") from None
