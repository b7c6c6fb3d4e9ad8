"""The target of the good rows, read as a load would find it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa

from dq_ops.backends import CsvOptions, Session, Source, Target, registry
from dq_ops.model.errors import DataNotFoundError, RuleError
from dq_ops.model.settings import TableSettings
from dq_ops.options import Options
from dq_ops.sql.names import find_name
from dq_ops.sql.types import Type

AS_PUBLISHED = CsvOptions(delimiter=",", quote='"', encoding="utf-8", header=True, skip_rows=0, decimal=".")


@contextmanager
def published(given: object, session: Session) -> Iterator[Source | None]:
    """None if nothing is there. It has a session of its own, since a database's reading must end before it writes."""
    theirs = session.settings
    settings = TableSettings(timezone=theirs.timezone, accept_row_security=theirs.accept_row_security)
    with Session(None, settings, Options(timeout=session.options.timeout)) as own:
        try:
            source = None if given is None else registry.open_source(given, own, AS_PUBLISHED)
        except DataNotFoundError:
            source = None
        yield source


@dataclass
class TargetRows:
    target: Target
    session: Session
    _schemas: dict[str, pa.Schema] = field(default_factory=dict)

    def whole(self) -> AbstractContextManager[Source | None]:
        return published(self.target.latest(self.session.options.good_to), self.session)

    def around_partition(self) -> AbstractContextManager[Source | None]:
        """Just the partition's rows if they lie apart, and otherwise all."""
        apart = self.target.partition_file()
        return self.whole() if apart is None else published(apart, self.session)

    @cached_property
    def types(self) -> dict[str, Type]:
        with self.whole() as source:
            if source is None:
                return {}
            types = {}
            for position, name in enumerate(source.names):
                with suppress(RuleError):  # the role may not read it
                    types[name] = source.type_of(position)
            return types

    def type_of(self, name: str) -> Type | None:
        position = find_name(name, list(self.types))
        return None if position is None else list(self.types.values())[position]

    def holds_uuids(self, name: str) -> bool:
        """Of a column that engines read as text."""
        if name not in self._schemas:
            self._schemas[name] = self._stored_schema(name)
        return pa.uuid() in self._schemas[name].types

    def _stored_schema(self, name: str) -> pa.Schema:
        with self.whole() as source:
            position = None if source is None else find_name(name, source.names)
            if source is None or position is None or source.engine_name is not None:
                return pa.schema([])
            with source.batches([position]) as reader:
                return reader.schema
