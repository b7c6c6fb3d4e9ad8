"""What a run lends to its backends."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

from dq_ops.backends.engine import Engine
from dq_ops.model.errors import DataError
from dq_ops.model.settings import TableSettings
from dq_ops.options import Options
from dq_ops.sql.bounds import Bounds
from dq_ops.sql.pruning import KnownValues
from dq_ops.sql.table import Context, Schema
from dq_ops.storage.scratch import scratch_folder

Shared = TypeVar("Shared")
HandedBack = Literal["rows", "data", "failures"] | None
NeededBounds = Callable[[Schema, KnownValues | None], Bounds]


class Session(ExitStack):
    """Whatever is entered here is closed when the run ends."""

    engine: Engine
    context: Context
    """Both are there once the data is open, and so before any target is."""
    needed_bounds: NeededBounds | None = None
    """For a source that is costly to open whole, while it opens: the rows that the run needs, given its columns."""

    def __init__(self, data: object, settings: TableSettings, options: Options, hands_back: HandedBack = None) -> None:
        super().__init__()
        self.data = data
        self.settings = settings
        self.options = replace(options, params=settings.with_default_params(options.params))
        self.hands_back_rows = hands_back == "rows"
        """Whether the caller gets the good rows and the bad."""
        self.hands_back_data = hands_back is not None
        """Whether it gets those or all the rows, so that even a stream must be held in memory."""
        self.lists_failures = hands_back == "failures" or options.failing_to is not None
        """Whether the rows that fail will be read, once it is known which do."""
        self.reads = self.enter_context(ExitStack())
        """For what must end before a target writes, as a read-only transaction on the same connection must."""
        self._shared: dict[Hashable, Any] = {}

    @cached_property
    def scratch(self) -> Path:
        return self.enter_context(scratch_folder())

    @property
    def targets(self) -> list[object]:
        """As the user gave them."""
        return [given for given in (self.options.good_to, self.options.bad_to) if given is not None]

    @property
    def wants_rows(self) -> bool:
        """Whether the data's rows will be divided, and must then be those that were checked."""
        return self.hands_back_rows or bool(self.targets)

    def shared(self, key: Hashable, make: Callable[[], Shared]) -> Shared:
        """One for the whole run, such as a connection."""
        if key not in self._shared:
            self._shared[key] = make()
        return cast(Shared, self._shared[key])


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the import of a library that the base install lacks."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise DataError(f"{error.name} is not installed; install dq-ops with its `{extra}` extra") from None
