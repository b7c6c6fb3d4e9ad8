"""Delta and Iceberg tables in the current folder, made and read back by their own libraries."""

from pathlib import Path

import pyarrow as pa
import pyiceberg.catalog
from deltalake import DeltaTable, write_deltalake
from pyiceberg.utils.config import Config

import dq_ops as dq
from dq_ops.backends import registry
from dq_ops.backends.delta import commits as delta_commits
from dq_ops.backends.iceberg import commits as iceberg_commits
from dq_ops.backends.session import Session
from dq_ops.model.settings import TableSettings
from dq_ops.options import Options

POSITIVE = {"rule": "in_range", "name": "positive", "column": "x", "min": 0}
SUITE = {"name": "orders", "key": ["id"], "max_bad_rate": 0.5, "rules": [POSITIVE]}
ANY_ROWS = {"key": ["id"], "allow_empty": True, "rules": [{"rule": "row_count", "min": 0}]}


def rows(*xs, first=1, **constants):
    columns = {"id": pa.array(range(first, first + len(xs)), pa.int64()), "x": pa.array(xs, pa.int64())}
    return pa.table(columns | {name: pa.repeat(value, len(xs)) for name, value in constants.items()})


def open_target(address, load):
    session = Session(None, TableSettings(), Options.parse({}, "check"))
    session.scratch = Path.cwd()
    return registry.open_target(address, session, load)


def configure_catalog(patch, name, **settings):
    """pyiceberg reads its configuration when it is imported."""
    for key, value in settings.items():
        patch.setenv(f"PYICEBERG_CATALOG__{name}__{key}".upper(), value)
    patch.setattr(pyiceberg.catalog, "_ENV_CONFIG", Config())


class Lake:
    def __init__(self, patch=None):
        self.patch = patch

    def load(self, data, suite=SUITE, to=None, **options):
        written = dq.publish(data, suite, to or self.address(), **options).written["good"]
        return written.added, written.updated, written.removed

    def stored(self, *names, table="lake", **options):
        picked = [tuple(row[name] for name in names) for row in self.read(table, **options).to_pylist()]
        return sorted((row[0] if len(names) == 1 else row for row in picked), key=repr)

    def just_before_the_commit(self, rival):
        """Another writer gets in once ours has planned its commit."""
        originals = {method: getattr(self.Commit, method) for method in self.commit_methods}

        def late(original):
            def commit(*args):
                for method in originals:
                    self.patch.setattr(self.Commit, method, originals[method])
                rival()
                return original(*args)

            return commit

        for method, original in originals.items():
            self.patch.setattr(self.Commit, method, late(original))


class Delta(Lake):
    Commit = delta_commits.Commit
    commit_methods = ("create", "append", "replace", "upsert")

    def address(self, table="lake"):
        return f"delta:{table}"

    def exists(self, table="lake"):
        return DeltaTable.is_deltatable(table)

    def read(self, table="lake", **options):
        return pa.table(DeltaTable(table, storage_options=options or None).scan())

    def commits(self, table="lake"):
        return DeltaTable(table).version() + 1

    def create(self, data, partition_by=None):
        write_deltalake("lake", data, partition_by=partition_by)

    def append(self, data):
        write_deltalake("lake", data, mode="append")

    def delete(self, where=None):
        DeltaTable("lake").delete(where)

    def correct(self, table, wrong, right):
        DeltaTable(table).update({"x": str(right)}, predicate=f"x = {wrong}")


class Iceberg(Lake):
    Commit = iceberg_commits.Commit
    commit_methods = ("make",)

    def __init__(self, patch):
        super().__init__(patch)
        configure_catalog(patch, "main", uri=f"sqlite:///{Path.cwd()}/catalog.db")
        self.catalog.create_namespace("shop", {"location": f"file://{Path.cwd()}"})

    @property
    def catalog(self):
        """A new one each time, so that no connection crosses a fork."""
        return pyiceberg.catalog.load_catalog("main")

    def table(self, table="lake"):
        return self.catalog.load_table(("shop", table))

    def address(self, table="lake"):
        return f"iceberg:main.shop.{table}"

    def exists(self, table="lake"):
        return self.catalog.table_exists(("shop", table))

    def read(self, table="lake"):
        return self.table(table).scan().to_arrow()

    def commits(self, table="lake"):
        return len(self.table(table).snapshots())

    def create(self, data, partition_by=None, **properties):
        with self.catalog.create_table_transaction("shop.lake", data.schema, properties=properties) as creation:
            if partition_by:
                with creation.update_spec() as spec:
                    spec.add_field(*([partition_by, "identity"] if isinstance(partition_by, str) else partition_by))
        self.append(data)

    def append(self, data):
        self.table().append(data)

    def delete(self, where="true"):
        self.table().delete(where)

    def correct(self, table, wrong, right):
        old = self.read(table)
        xs = pa.array([right if x == wrong else x for x in old["x"].to_pylist()])
        self.table(table).overwrite(old.set_column(old.column_names.index("x"), "x", xs))


LAKES = {"delta": Delta, "iceberg": Iceberg}
