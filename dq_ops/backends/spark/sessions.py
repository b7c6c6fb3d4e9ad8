"""Spark sessions, and what can be told of one."""

import re
from typing import Any
from urllib.parse import quote

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from dq_ops.backends.backend import Login
from dq_ops.model.errors import OutageError, SuiteError


def default_session() -> SparkSession:
    """The active session, or else a local one that listens on loopback only."""
    settings: dict[str, Any] = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",  # Spark logs the cell that an expression failed on
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.shuffle.partitions": "16",
    }
    try:
        active = SparkSession.getActiveSession()
        return active or SparkSession.builder.appName("dq-ops").config(map=settings).getOrCreate()
    except PySparkException as error:
        raise OutageError(f"Spark did not start ({error.getCondition()}); is Java 17 or later installed?") from None


def remote_session(login: Login) -> SparkSession:
    address = (login.host or "").removeprefix("sc://") + (f":{login.port}" if login.port else "")
    options = {"user_id": login.user, "token": login.password, "use_ssl": login.extras.get("use_ssl")}
    suffix = "".join(f";{name}={quote(str(value), safe='')}" for name, value in options.items() if value)
    return SparkSession.builder.remote(f"sc://{address}/{suffix}").create()


def is_connect(session: SparkSession) -> bool:
    return "connect" in type(session).__module__


def shares_our_disk(session: SparkSession) -> bool:
    return not is_connect(session) and str(session.sparkContext.master).startswith("local")


def stream_id(batch: DataFrame) -> str | None:
    if is_connect(batch.sparkSession):
        raise SuiteError("under Spark Connect, give foreach_batch a `stream` name that no other checkpoint has used")
    return batch.sparkSession.sparkContext.getLocalProperty("sql.streaming.queryId")


def glob_escaped(url: str) -> str:
    """Spark reads every path as a glob."""
    return re.sub(r"[\[\]{}*?\\]", r"\\\g<0>", url)
