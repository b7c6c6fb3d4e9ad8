"""One partition's parts, and the file that holds them."""

import base64
import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

import pyarrow as pa

from dq_ops.model.errors import DataError
from dq_ops.model.past import dated_names

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Owner:
    """Whose state it is, as far as the run that stored it said."""

    suite: str | None = None
    dataset: str | None = None

    def __str__(self) -> str:
        return f"the dataset {self.dataset!r}" if self.dataset else f"the suite {self.suite!r}"


class Shape(NamedTuple):
    """One way in which a part has been worked out and stored."""

    name: str
    key_ranks: tuple[int, ...]
    """For each of its key columns, the place of that key when they are sorted by meaning."""


@dataclass
class State:
    partition: str
    tables: list[pa.Table] = field(default_factory=list)
    """Each has the keys of a grouping, and then a column for each of some parts."""
    places: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The table and the column of each part, by its names."""
    is_empty: bool = False
    """A partition without rows adds nothing to any rule, so it lacks no part."""
    owner: Owner = Owner()
    meanings: dict[str, list[Shape]] = field(default_factory=dict)
    """By what a part means, the shapes under which this state or another holds it."""

    def is_of_same_table(self, other: "State") -> bool:
        """By their datasets, which may name each one's partition, or else by their suites."""
        ours, theirs = self.owner, other.owner
        if ours.dataset and theirs.dataset:
            shared = set(dated_names(ours.dataset, self.partition)) & set(dated_names(theirs.dataset, other.partition))
            return ours.dataset == theirs.dataset or bool(shared)
        return ours.suite == theirs.suite or None in (ours.suite, theirs.suite)

    def add(self, keys: list[pa.Array], parts: list[tuple[tuple[str, ...], pa.Array]]) -> None:
        columns = [*keys, *(column for _, column in parts)]
        for position, (names, _) in enumerate(parts, len(keys)):
            for name in names:
                self.places.setdefault(name, (len(self.tables), position))
        self.tables.append(pa.table(columns, names=[str(position) for position in range(len(columns))]))

    def to_json(self) -> str:
        tables = [_packed(table) for table in self.tables]
        content = {"partition": self.partition, "is_empty": self.is_empty, "places": self.places, "tables": tables}
        content["owner"] = asdict(self.owner)
        content["meanings"] = self.meanings
        return json.dumps({"format_version": FORMAT_VERSION, "checksum": _checksum(content), "content": content})

    @classmethod
    def from_json(cls, text: bytes, partition: str, address: str) -> "State":
        try:
            stored = json.loads(text)
            version = int(stored["format_version"])
            if version != FORMAT_VERSION:
                raise DataError(f"{address} has format {version}, and this dq-ops reads format {FORMAT_VERSION}")
            content = stored["content"]
            if stored["checksum"] == _checksum(content) and content["partition"] == partition:
                tables = [pa.ipc.open_stream(base64.b64decode(table)).read_all() for table in content["tables"]]
                owner = Owner(**content.get("owner", {}))
                meanings = {
                    meaning: [Shape(name, tuple(ranks)) for name, ranks in shapes]
                    for meaning, shapes in content.get("meanings", {}).items()
                }
                return cls(partition, tables, content["places"], content["is_empty"], owner, meanings)
        except (ValueError, LookupError, TypeError, pa.ArrowException):
            pass
        raise DataError(f"{address} is damaged; store the state of partition {partition!r} again, or drop it")


def _checksum(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _packed(table: pa.Table) -> str:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd" if len(table) > 1 else None)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return base64.b64encode(sink.getvalue()).decode()
