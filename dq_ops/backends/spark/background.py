"""Queries that run side by side, so that executors work on one while the driver plans another."""

import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from pyspark import inheritable_thread_target
from pyspark.sql import SparkSession

from dq_ops.backends.spark.errors import spark_errors
from dq_ops.backends.spark.sessions import is_connect
from dq_ops.model.errors import DqError

Outcome = TypeVar("Outcome")
AT_ONCE = 3


class Background:
    """Its jobs have the caller's job group, tags and scheduler pool."""

    def __init__(self, session: SparkSession) -> None:
        self._session = session
        self._tag = f"dq-ops-{uuid.uuid4().hex}"
        self._threads = ThreadPoolExecutor(AT_ONCE, "dq-ops-spark")
        self._started: list[Future[Any]] = []

    def start(self, work: Callable[[], Outcome]) -> Future[Outcome]:
        def tagged() -> Outcome:
            with spark_errors():
                self._tag_jobs()
            return work()

        with spark_errors():
            future = self._threads.submit(inheritable_thread_target(self._session)(tagged))
        self._started.append(future)
        return future

    def close(self) -> None:
        """A run that ends early, by an error or a timeout, cancels its jobs."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        if not all(future.done() for future in self._started):
            with suppress(DqError), spark_errors():
                self._cancel_jobs()

    def _tag_jobs(self) -> None:
        if is_connect(self._session):
            self._session.addTag(self._tag)
        else:  # a classic session's tags are known only to the thread that added them
            self._session.sparkContext.addJobTag(self._tag)

    def _cancel_jobs(self) -> None:
        if is_connect(self._session):
            self._session.interruptTag(self._tag)
        else:
            self._session.sparkContext.cancelJobsWithTag(self._tag)
