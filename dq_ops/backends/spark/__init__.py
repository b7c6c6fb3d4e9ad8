"""Spark, classic or Connect: its frames, its engine, its tables, and the folders that only it can write."""

from typing import Any

from dq_ops.backends import Backend, Engine, Load, Login, Session, Source, Target
from dq_ops.backends.backend import is_instance
from dq_ops.backends.session import needs_extra
from dq_ops.backends.spark.table import SparkTable
from dq_ops.model.errors import SuiteError
from dq_ops.model.settings import CsvOptions
from dq_ops.storage.places import is_path


class SparkBackend(Backend):
    engine_name = "spark"

    def connect(self, login: Login) -> object | None:
        if login.kind != "spark_connect":
            return None
        with needs_extra("spark"):
            from dq_ops.backends.spark.sessions import remote_session
        return remote_session(login)

    def source(self, given: Any, session: Session, csv: CsvOptions) -> Source | None:
        if not is_instance(given, "pyspark.sql", "DataFrame"):
            return None
        from dq_ops.backends.spark.errors import spark_errors
        from dq_ops.backends.spark.source import SparkSource

        with spark_errors():
            return SparkSource(given, session.scratch)

    def engine(self, data: Source, session: Session) -> Engine:
        with needs_extra("spark"):
            from dq_ops.backends.spark.engine import SparkEngine
            from dq_ops.backends.spark.sessions import default_session
            from dq_ops.backends.spark.source import SparkSource
        spark = data.frame.sparkSession if isinstance(data, SparkSource) else session.options.spark
        return SparkEngine(spark or default_session(), session.scratch, session, session.lists_failures)

    def target(self, given: object, session: Session, load: Load) -> Target | None:
        if session.engine.dialect.name != self.engine_name:
            if isinstance(given, SparkTable):
                raise SuiteError("a SparkTable target needs a Spark frame, or engine='spark'; a replay cannot load one")
            return None
        from dq_ops.backends.spark.engine import SparkEngine
        from dq_ops.backends.spark.folder_target import SparkFolderTarget, only_spark_can_write
        from dq_ops.backends.spark.table_target import SparkTableTarget

        assert isinstance(session.engine, SparkEngine)
        if isinstance(given, SparkTable):
            return SparkTableTarget(given.table, load, session.engine)
        if is_path(given) and only_spark_can_write(str(given), session.engine.session):
            return SparkFolderTarget(str(given), load, session.engine.session)
        return None
