"""Where a table is: its catalog, and its name there."""

import posixpath
import re
from dataclasses import dataclass
from functools import partial
from typing import Self
from urllib.parse import urlparse

import pyarrow as pa
from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchPropertyException, NoSuchTableError
from pyiceberg.io import FileIO
from pyiceberg.io.fsspec import FsspecFileIO
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema, assign_fresh_schema_ids
from pyiceberg.table import StaticTable, Table, TableProperties, Transaction
from pyiceberg.transforms import IdentityTransform

from dq_ops.backends.iceberg.errors import iceberg_errors
from dq_ops.backends.session import Session
from dq_ops.backends.target import QUARANTINE
from dq_ops.model.errors import DataError, SuiteError
from dq_ops.storage.places import ICEBERG_PREFIX, Folder, StoredPath
from dq_ops.storage.secrets import without_secrets

NAME = r"[^./=@]+(\.[^./=@]+){2,}"
FIRST_PARTITION_ID = 1000
# As Spark does. pyiceberg would leave a manifest for each load, and each makes the table slower to read.
NEW_TABLE = {TableProperties.MANIFEST_MERGE_ENABLED: "true"}


@dataclass(frozen=True, repr=False)
class Address:
    catalog: Catalog
    identifier: tuple[str, ...]
    name: str

    @classmethod
    def of(cls, given: str | Table, session: Session) -> Self:
        if isinstance(given, StaticTable):
            return cls(given.catalog, given.name(), without_secrets(given.location()))
        if isinstance(given, Table):
            return cls(given.catalog, given.name(), ICEBERG_PREFIX + ".".join([given.catalog.name, *given.name()]))
        dotted = given.removeprefix(ICEBERG_PREFIX)
        if not re.fullmatch(NAME, dotted):  # it is not shown, since it may be a catalog's URL
            raise SuiteError(
                f"write an Iceberg table as {ICEBERG_PREFIX}CATALOG.NAMESPACE.TABLE, "
                "where CATALOG is a name in pyiceberg's configuration, or pass a pyiceberg Table"
            )
        catalog_name, *identifier = dotted.split(".")
        catalog = session.shared((ICEBERG_PREFIX, catalog_name), lambda: _connect(catalog_name, given, session))
        return cls(catalog, tuple(identifier), given)

    def load(self) -> Table | None:
        """As it is now. None if there is no such table."""
        with iceberg_errors(self.name, "read"):
            try:
                return self.catalog.load_table(self.identifier)
            except (NoSuchTableError, NoSuchNamespaceError):
                return None

    def require_namespace(self) -> None:
        with iceberg_errors(self.name, "create"):
            if not self.catalog.namespace_exists(self.identifier[:-1]):
                raise DataError(f"{self.name} cannot be created, since its namespace does not exist; create that first")

    def creation(self, columns: pa.Schema, partition_by: str | None = None, location: str | None = None) -> Transaction:
        """Nothing exists until it is committed."""
        with iceberg_errors(self.name, "create"):
            schema = as_iceberg(columns)
            fields = [
                PartitionField(field.field_id, FIRST_PARTITION_ID, IdentityTransform(), field.name)
                for field in schema.fields
                if field.name == partition_by
            ]
            create = partial(self.catalog.create_table_transaction, self.identifier, schema, properties=NEW_TABLE)
            spec = PartitionSpec(*fields)
            creation = create(None, spec)
            if location in (None, creation.table_metadata.location):
                return creation
            # Some catalogs think of a new location each time, and some take none from us.
            return create(location, spec)


def _connect(catalog_name: str, table: str, session: Session) -> Catalog:
    with iceberg_errors(table, "reach"):
        try:
            catalog = load_catalog(catalog_name)
        except (ValueError, NoSuchPropertyException) as error:
            if isinstance(error, OSError):
                raise
            raise DataError(
                f"{table}: pyiceberg has no usable settings for the catalog {catalog_name!r}; give them in "
                f".pyiceberg.yaml, or in variables such as PYICEBERG_CATALOG__{catalog_name.upper()}__URI"
            ) from None
    session.callback(catalog.close)
    return catalog


def as_iceberg(columns: pa.Schema) -> Schema:
    return assign_fresh_schema_ids(Catalog._convert_schema_if_needed(columns))


def local_path(location: str, io: FileIO) -> str | None:
    scheme, _, path = PyArrowFileIO.parse_location(location, io.properties)
    return path if scheme == "file" else None


def folder_beside(name: str, location: str, io: FileIO) -> object:
    """For a table's bad rows. It is opened with the table's own credentials."""
    local = local_path(location, io)
    parent, leaf = posixpath.split((local or location).rstrip("/"))
    folder = posixpath.join(parent, QUARANTINE, leaf)
    if local:
        return f"{folder}/"
    url = urlparse(location)
    if not url.path.strip("/"):
        raise SuiteError(f"{name} is a whole bucket, with no place beside it for bad rows; give a `bad_to`")
    try:
        store = FsspecFileIO(io.properties).get_fs(url.scheme, url.hostname)
    except (ImportError, ValueError):
        raise SuiteError(
            f"the bad rows of {name} go to a folder beside it, but fsspec cannot open {url.scheme}://; "
            "install its package for that store, or give a `bad_to`"
        ) from None
    return Folder(StoredPath(store, store._strip_protocol(folder), without_secrets(folder)))
