"""A run's data and refs, opened on an engine."""

import uuid
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

from dq_ops.backends import Session, Source, registry
from dq_ops.model.errors import DataError, SuiteError
from dq_ops.model.settings import CsvOptions
from dq_ops.model.zones import zone_named
from dq_ops.planner.planner import Planner
from dq_ops.progress import announce
from dq_ops.run.pruning import Pruner
from dq_ops.sql.table import DATA, Context
from dq_ops.storage.places import is_hidden, is_part_of, place_of

NEVER_DATA = (".html", ".md", ".xml")


class Workspace(Session):
    """`open` comes first."""

    given: Source
    """The data as its own backend opened it."""
    narrowed: Source
    """That without rows which the suite's `where` rules out, if no outcome needs them."""
    sources: dict[str, Source]
    """The data and the refs, as the engine holds them."""
    planner: Planner

    def open(self, frozen: bool = False) -> None:
        """With `frozen`, or if its rows are wanted, the data is fixed first: what is checked is what is published."""
        if DATA in self.options.refs:
            raise SuiteError(f"a ref cannot be named {DATA!r}, which stands for the checked table")
        clock = datetime.now(UTC)
        now = self.options.now or clock
        now = now.replace(tzinfo=now.tzinfo or zone_named(self.settings.timezone)).astimezone(UTC)

        announce("reading the data")
        pruner = Pruner(self, now, clock, is_on=not frozen)
        self.given = pruner.opened(DATA, partial(registry.open_source, self.data, self, self.settings.csv))
        self.given.confirm_header(self.settings)
        self.engine = registry.open_engine(self.given, self)
        self.narrowed = pruner.narrowed(DATA, self.given)
        self.sources = {DATA: self.engine.attach(DATA, self.narrowed, frozen or self.wants_rows)}
        for name, ref in self.options.refs.items():
            source = pruner.opened(name, partial(self._open_ref, name, ref))
            self.sources[name] = self.engine.attach(name, pruner.narrowed(name, source))
        if any(self.is_report_target(source.dataset) for source in self.sources.values()):
            raise SuiteError("`report_to` would overwrite the data")

        budgeted = getattr(self.settings, "max_bad_rate", None) is not None
        self.context = Context(self.sources, self.settings, self.options.params, now, clock, budgeted)
        self.planner = Planner(self.engine, self.context.facts)

    def _open_ref(self, name: str, ref: object) -> Source:
        try:
            return registry.open_source(ref, self, self.settings.ref_csv.get(name, CsvOptions()))
        except DataError as error:  # the reader names the keys that would settle it for the data
            raise type(error)(str(error).replace(" csv.", f" ref_csv.{name}.")) from None

    @cached_property
    def run_id(self) -> str:
        return self.options.run_id or str(uuid.uuid4())

    @property
    def dataset(self) -> str | None:
        return self.options.dataset or self.given.dataset

    def is_report_target(self, address: str | None) -> bool:
        """Whether a report would be saved at this address, or as a data file in that folder or glob."""
        return address is not None and any(
            place_of(target) == place_of(address) or (is_part_of(target, address) and _passes_for_data(target))
            for target in self.options.report_files
        )


def _passes_for_data(report: object) -> bool:
    name = Path(place_of(report))
    return name.suffix.lower() not in NEVER_DATA and not is_hidden(name.name)
