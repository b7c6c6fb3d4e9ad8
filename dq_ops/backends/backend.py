"""A backend offers any of three things: a source, an engine and a target."""

import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, ClassVar

from dq_ops.backends.engine import Engine
from dq_ops.backends.scratch_schema import ScratchSchema
from dq_ops.backends.session import Session
from dq_ops.backends.source import Source
from dq_ops.backends.target import Load, Target
from dq_ops.model.settings import CsvOptions


@dataclass(frozen=True)
class Login:
    """The fields of an orchestrator's stored connection."""

    kind: str
    host: str | None = None
    port: int | None = None
    database: str | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    extras: Mapping[str, Any] = field(default_factory=dict, repr=False)


def is_instance(given: object, module: str, name: str) -> bool:
    """Without importing the module: if nothing has, this is no object of its."""
    return module in sys.modules and isinstance(given, getattr(sys.modules[module], name))


class Backend:
    """Each method gives None for what is not this backend's.

    Every backend is loaded for every run, so its module must import its libraries only inside these methods.
    """

    engine_name: ClassVar[str | None] = None
    """What the keyword `engine` calls its engine, if it has one."""
    is_default: ClassVar[bool] = False
    """Whether it is asked last, since it takes whatever path, table or Arrow stream is left."""
    checks_any_source: ClassVar[bool] = False
    """Whether its engine is the one for sources that have none of their own."""

    def locate(self, address: str) -> object | None:
        """What an address on the command line or in YAML stands for, where that is not the text itself."""
        return None

    def connect(self, login: Login) -> object | None:
        """What its tables, or its engine, take as their connection."""
        return None

    def source(self, given: object, session: Session, csv: CsvOptions) -> Source | None:
        return None

    def target(self, given: object, session: Session, load: Load) -> Target | None:
        return None

    def engine(self, data: Source, session: Session) -> Engine | None:
        """Its engine, if that can check this data."""
        return None

    def scratch_schema(self, connection: object) -> AbstractContextManager[ScratchSchema] | None:
        """A new place at this connection for the conformance cases, which is removed when the context ends."""
        return None
