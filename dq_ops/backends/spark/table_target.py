"""A table in Spark's catalogue. Spark has no commit that can wait, so it is written when its turn comes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote, unquote

from pyspark.sql import DataFrame

from dq_ops.backends.engine import REASONS
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.quarantine import Owner, not_a_quarantine
from dq_ops.backends.source import Source
from dq_ops.backends.spark.catalog import CatalogTable
from dq_ops.backends.spark.engine import SparkEngine
from dq_ops.backends.spark.errors import spark_errors
from dq_ops.backends.spark.fingerprint import fingerprint_of
from dq_ops.backends.spark.fitting import frame_for_target
from dq_ops.backends.spark.source import SparkSource
from dq_ops.backends.spark.table import SparkTable
from dq_ops.backends.spark.table_writing import TableWriting
from dq_ops.backends.target import PARTITION_COLUMN, QUARANTINE, Load, Target, earlier_load
from dq_ops.model.errors import OutageError, SuiteError
from dq_ops.storage.places import place_of


class SparkTableTarget(Target):
    modes = ("replace", "append", "upsert")

    def __init__(self, table: str, load: Load, engine: SparkEngine) -> None:
        self.name = table
        self.load = load
        self.engine = engine
        self.session = engine.session
        self.table = CatalogTable(engine.session, table)
        self.owner_property = f"dq_ops.owner.{quote(load.label, safe='')}"
        self._seen: str | None = None
        """The fingerprint of the partition, if it was read."""
        if load.mode == "upsert":
            self._require_merge()

    def _require_merge(self) -> None:
        with spark_errors():
            is_plain = self.table.is_plain
        if is_plain:
            raise SuiteError(
                f"{self.name} cannot be loaded in the mode upsert, since a {self.table.format} table has no MERGE; "
                "create it in a format that has, such as Delta or Iceberg"
            )

    def places(self) -> frozenset[str]:
        catalog = self.session.catalog
        with spark_errors():
            files = self.session.table(self.name).inputFiles() if catalog.tableExists(self.name) else []
        return frozenset([self.identity(), *(place_of(unquote(file)) for file in files)])

    def identity(self) -> str:
        catalog = self.session.catalog
        with spark_errors():
            parts = self.name.replace("`", "").lower().split(".")
            defaults = [catalog.currentCatalog(), catalog.currentDatabase()]
        left_out = max(3 - len(parts), 0)
        return f"spark:{'.'.join(defaults[:left_out] + parts)}"

    def latest(self, given: object) -> DataFrame | None:
        with spark_errors():
            return self.table.rows() if self.table.exists() else None

    def note_blocked(self) -> None:
        self.load = self.load.blocked()

    def quarantine(self) -> object:
        return SparkTable(re.sub("(`?)$", rf"{QUARANTINE}\1", self.name, count=1))

    def holds_partition(self) -> bool:
        with spark_errors():
            return self._stored() is not None

    def _stored(self) -> DataFrame | None:
        """The partition's rows, if it has any."""
        if not self.table.exists():
            return None
        stored = self.table.rows()
        partition = TableWriting(self.table, self.load, self.engine).partition(stored.schema)
        if partition is None:
            return None
        rows = stored.where(partition.condition).drop(PARTITION_COLUMN)
        return None if rows.isEmpty() else rows

    @property
    def gives_rows_back(self) -> bool:
        """They go through the driver, so only to an upsert, which cannot do without."""
        return self.load.owner is not None and self.load.owner.mode == "upsert"

    def partitions(self) -> list[str]:
        with spark_errors():
            if not self.table.exists() or PARTITION_COLUMN not in self.table.rows().columns:
                return []
            labels = self.table.rows().select(PARTITION_COLUMN).distinct().dropna().collect()
        return sorted(unquote(label) for (label,) in labels)

    def partition_rows(self) -> Source | None:
        with spark_errors():
            stored = self._stored()
            self._seen = _fingerprint(stored)
            if stored is None:
                return None
            if REASONS not in stored.columns:
                raise not_a_quarantine(self.name)
            return ArrowSource(stored.toArrow())

    def partition_owner(self) -> Owner | None:
        if not self.holds_partition():
            return None
        with spark_errors():
            return Owner.from_stamp(unquote(self.table.properties().get(self.owner_property, "")))

    def _note_owner(self, owner: Owner) -> None:
        stamp = quote(owner.stamp, safe="")  # a property takes only a plain literal
        setting = f"'{self.owner_property}' = '{stamp}'"
        self.session.sql(f"ALTER TABLE {self.table.sql} SET TBLPROPERTIES ({setting})")

    def _claim(self) -> None:
        """Raise if the table holds rows that this run would replace, and may not."""
        load = self.load
        if self._seen is not None and self._seen != _fingerprint(self._stored()):
            raise OutageError(f"the partition's rows in {self.name} changed while this run used them; run it again")
        if not self.table.exists():
            return
        stored = self.table.rows()
        if load.is_quarantine and REASONS not in stored.columns:
            raise not_a_quarantine(self.name)
        earlier = self.partition_owner() if load.owner else None
        holds_a_load = load.needs_empty_target and PARTITION_COLUMN in stored.columns and not stored.isEmpty()
        if holds_a_load and not (earlier and earlier.awaits_rerun):
            raise earlier_load(self.name)
        if load.owner:
            load.owner.refuse_other(self.name, earlier)

    @contextmanager
    def staged(self, given: Source) -> Iterator[None]:
        if not isinstance(given, SparkSource):  # a quarantine's rows, which an upsert has gone through
            given = self.engine.attach(f"the rows for {self.name}", given, frozen=True)
        rows = frame_for_target(given)
        with spark_errors():
            self._claim()
            plan = TableWriting(self.table, self.load, self.engine).plan(rows)
        yield
        with spark_errors():
            for step in plan.steps:
                step()
            if self.load.owner:
                self._note_owner(self.load.owner)
        self.written = plan.written


def _fingerprint(rows: DataFrame | None) -> str:
    return "no rows" if rows is None else fingerprint_of(rows)
