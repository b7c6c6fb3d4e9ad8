"""Quarantined rows are checked beside those that the target has, with their keys as the target would store them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from dq_ops.backends import Source
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.stream import StreamSource
from dq_ops.backends.target import NO_PARTITION, PARTITION_COLUMN
from dq_ops.options import Options
from dq_ops.reporters.views import Report
from dq_ops.rules.across_rows import FunctionalDependency, Unique
from dq_ops.run.check import Check
from dq_ops.run.recheck import Hold, Loaded, Rechecked, compared_names, goes_by_key, recheck, target_columns
from dq_ops.run.spellings import Spellings, with_table
from dq_ops.run.target_rows import TargetRows
from dq_ops.suite.model import Suite

SAME_WHEN_STORED = "in the target's types, another quarantined row has their key"
PERHAPS_SAME = "the target's type may hold their key equal to another row's, which differs only in case or layout"
PLAIN_KINDS = ("text", "integer", "decimal", "boolean", "date", "timestamp")


@dataclass(frozen=True)
class BesideTarget:
    suite: Suite
    options: Options
    target: TargetRows

    def recheck(self, rows: ArrowSource, listing: Callable[[Check, Report], Report]) -> Rechecked:
        if not any(map(goes_by_key, self.suite.rules)):
            return recheck(rows, self.suite, self.options, None, listing)
        spellings = Spellings(self.target, compared_names(self.suite, rows.names))
        stored = spellings.as_stored(rows)
        if stored is rows:
            with self._loaded() as loaded:
                found = recheck(rows, self.suite, self.options, loaded, listing)
        else:  # the other rules must see the values as they are written
            found = recheck(rows, self.suite, self.options, None, listing)
            with self._loaded() as loaded:
                found = self._with_key_rules(found, stored, loaded, None)
        if spellings.leave_doubt(stored.table):
            with self._loaded(folding=spellings) as loaded:
                folded = with_table(stored, spellings.folded(stored.table))
                found = self._with_key_rules(found, folded, loaded, PERHAPS_SAME)
        return found

    def _with_key_rules(self, found: Rechecked, rows: Source, loaded: Loaded | None, why: str | None) -> Rechecked:
        """It also holds the rows that those rules stop in this spelling."""
        if found.report.blocked:
            return found
        keys_only = self.suite.model_copy(update={"rules": tuple(filter(goes_by_key, self.suite.rules)), "where": None})
        again = recheck(rows, keys_only, replace(self.options, partition_column=None), loaded)
        if again.report.blocked:
            return again
        holds = list(again.holds)
        for name, failing in again.failures.items():
            if again.report[name].rule in (Unique.kind(), FunctionalDependency.kind()):
                holds.append(Hold(name, SAME_WHEN_STORED, failing & ~found.failures.get(name, failing & False)))
        return replace(found, holds=[*found.holds, *(replace(hold, why=why or hold.why) for hold in holds)])

    def _partition(self) -> tuple[str, str] | None:
        """The column and the value by which a table tells the partition's rows, if it surely can."""
        if self.options.mode == "upsert" or self.target.target.partition_file() is not None:
            return None
        column = self.options.partition_column or PARTITION_COLUMN
        type = self.target.type_of(column)
        if type is None or type.kind not in PLAIN_KINDS or (type.kind == "text" and self.target.holds_uuids(column)):
            return None
        return column, self.options.partition or NO_PARTITION

    @contextmanager
    def _loaded(self, folding: Spellings | None = None) -> Iterator[Loaded | None]:
        """The rules saw just the partition when it was loaded. Only an upsert's rows have no partition to be in."""
        partition = self._partition()
        with self.target.around_partition() as source:
            if source is None:
                yield None
                return
            reader = source.batches(target_columns(self.suite, source.names, partition[:1] if partition else ()))
            batches = reader if folding is None else map(folding.folded, reader)
            yield Loaded(StreamSource(reader.schema, batches), partition)
