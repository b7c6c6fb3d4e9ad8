"""Which waivers apply to a check's results, and what follows from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

from dq_ops.model.errors import did_you_mean
from dq_ops.model.past import Memory
from dq_ops.model.report import BUILT_IN, IN_PARTITION, Result
from dq_ops.model.values import as_ordinal
from dq_ops.model.waiver import Waiver
from dq_ops.model.zones import zone_named
from dq_ops.reporters.views import Report
from dq_ops.rules.metric import MeasuredRule
from dq_ops.run.check import Check
from dq_ops.run.reporting import report_of

WOULD_DROP = "its rows would be dropped; give the gate a `bad_to`, or the waiver `load_rows`"


@dataclass(frozen=True)
class Waivers:
    given: Sequence[Waiver]
    check: Check
    has_quarantine: bool
    """Whether bad rows that are left out are kept somewhere."""

    def apply(self, report: Report) -> Report:
        """The report with its waivers. Rows that they let load are no longer counted as bad."""
        if not self.given:
            return report
        waived = self._applied(report)
        loading = [result for result in waived.results if result.waived and result.waived.load_rows]
        if not loading:
            return waived

        self.check.excuse(result.name for result in loading)
        waived = self._applied(report_of(self.check, report.partition))
        if any(result.rule == "bad_rate" and result.waived and result.waived.load_rows for result in waived.results):
            self.check.excuse(result.name for result in waived.causes())
        return waived.model_copy(update={"bad_row_count": self.check.bad_row_count})

    def _applied(self, report: Report) -> Report:
        known = {*self.check.rules, *self.check.parents.values(), *BUILT_IN, IN_PARTITION}
        unknown = [waiver.rule for waiver in self.given if waiver.rule not in known]
        notes = [
            f"a waiver names {rule!r}, which is no rule of this suite{did_you_mean(rule, known)}" for rule in unknown
        ]
        results: list[Result] = []
        for result in report.results:
            results.append(self._waived(result, earlier=results))
        return report.model_copy(update={"results": results}).noting(notes)

    def _waived(self, result: Result, earlier: Sequence[Result]) -> Result:
        """`bad_rate` comes after the rules that make rows bad, so `earlier` has them, with their waivers."""
        obstacles = []
        for waiver in self.given:
            # Under `max_bad_rate` a row rule passes, and yet its rows are bad.
            has_effect = result.status == "fail" or (waiver.load_rows and result.leaves_bad_rows)
            if has_effect and waiver.rule in (result.name, result.expanded_from):
                obstacle = self._obstacle(waiver, result) or _obstacle_in_causes(waiver, earlier)
                if obstacle is None:
                    return result.model_copy(update={"waived": waiver})
                obstacles.append(obstacle)
        if not obstacles:
            return result
        return result.model_copy(update={"message": f"{result.message}; {obstacles[-1]}"})

    def _obstacle(self, waiver: Waiver, result: Result) -> str | None:
        if result.rule == IN_PARTITION:
            return "no waiver lets rows into another partition; load each partition by itself"
        if waiver.load_rows and result.name in self.check.key_rules:
            return "its waiver cannot have `load_rows`, since an upsert needs one row for each key"
        if waiver.expires is not None and waiver.expires <= self.check.context.clock:
            return f"its waiver expired at {waiver.expires.isoformat(timespec='seconds')}"
        if waiver.partition not in (None, self.check.workspace.options.partition):
            return f"its waiver is only for the partition {waiver.partition!r}"
        # The approved message may go on to say why an older waiver was not used.
        if waiver.finding is not None and not f"{waiver.finding}; ".startswith(f"{result.message}; "):
            return "its waiver was given for a different failure, which its `finding` quotes"
        observed = result.value if result.failed is None else result.failed
        if waiver.up_to is not None and not self._is_within(waiver, result, observed):
            share = f" of {waiver.out_of:,}" if waiver.out_of else ""
            return f"its waiver is for no worse than {waiver.up_to}{share}"
        if obstacle := self._obstacle_in_groups(waiver, result):
            return obstacle
        leaves_rows = result.leaves_bad_rows or result.rule == "bad_rate"
        if leaves_rows and not (waiver.load_rows or self.has_quarantine):
            return f"its waiver is not used, since {WOULD_DROP}"
        return waiver.objection(result)

    def _obstacle_in_groups(self, waiver: Waiver, result: Result) -> str | None:
        """A result's value is that of its worst group, and says nothing of the others."""
        if not result.failed_groups or (waiver.up_to is None and waiver.groups is None):
            return None
        if result.empty_groups > (waiver.empty_groups or 0):
            return f"its waiver is for {waiver.empty_groups or 0} `empty_groups`, and there are {result.empty_groups}"
        if waiver.groups is not None:
            is_covered = result.failed_groups <= waiver.groups
        else:
            values = [group.value for group in result.groups if group.value is not None]
            are_all_within = len(result.groups) == result.failed_groups and all(
                self._is_within(waiver, result, value) for value in values
            )
            is_covered = result.failed is not None or are_all_within  # a row rule's `up_to` counts all groups' rows
        if is_covered:
            return None
        return f"its waiver does not cover every failing group; to waive them, set `groups` to {result.failed_groups}"

    def _is_within(self, waiver: Waiver, result: Result, observed: float | str | None) -> bool:
        if observed is None or isinstance(observed, str) != isinstance(waiver.up_to, str):
            return False
        value, approved = self._position(observed), self._position(waiver.up_to)
        if result.failed is not None:
            is_larger_share = waiver.out_of and value * waiver.out_of > approved * (result.evaluated or 0)
            return value <= approved and not is_larger_share
        if math.isclose(value, approved, rel_tol=0 if isinstance(observed, int | str) else 1e-9):
            return True
        return any(min(approved, edge) <= value <= max(approved, edge) for edge in self._missed_edges(result, value))

    def _missed_edges(self, result: Result, value: float) -> list[float]:
        """The bounds that the value is on the wrong side of. Between one of them and `up_to`, it is less bad."""
        rule = self.check.rules.get(result.name)
        if result.band is not None:
            limits: Sequence[tuple[str, Any]] = [(">=", result.band[0]), ("<=", result.band[1])]
        elif isinstance(rule, MeasuredRule):
            limits = rule.limits()
        else:  # a count or a share of what is wrong
            limits = [("<=", 0)]
        edges = [(op, self._position(bound)) for op, bound in limits if bound is not None]
        return [
            edge for op, edge in edges if op == "=" or ("<" in op and value >= edge) or (">" in op and value <= edge)
        ]

    def _position(self, given: Any) -> float:
        """A number as it is, and a time in seconds."""
        value = as_ordinal(given)
        if isinstance(value, time):
            value = datetime.combine(date(1970, 1, 1), value)
        if not isinstance(value, date):
            return value if isinstance(value, int) else float(value)
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return moment.replace(tzinfo=moment.tzinfo or zone_named(self.check.suite.timezone)).timestamp()


def _obstacle_in_causes(waiver: Waiver, results: Sequence[Result]) -> str | None:
    """The same share of bad rows may be bad for quite another reason."""
    if waiver.causes is None:
        return None
    for result in results:
        approved = waiver.causes.get(result.name, 0)
        if result.leaves_bad_rows and (result.failed or 0) > approved:
            return f"its waiver's `causes` allow {approved:,} failures of {result.name}"
    return None


def memories(check: Check, report: Report) -> dict[str, Memory]:
    """What later runs may go by. A waived run is a one-off, but for the rules whose waivers say `new_level`."""
    is_one_off = any(result.waived and not result.waived.new_level for result in report.results)
    results = [result for result in report.results if result.name in check.rules]
    remembered = {}
    # Two rules may remember the same thing, and then a new level counts for both.
    for result in sorted(results, key=lambda result: result.waived is not None):
        is_new_level = result.waived is not None and result.waived.new_level
        if is_new_level or not is_one_off:
            for key, value in check.outcome(result.name).remember.items():
                remembered[key] = Memory(value, waived=is_new_level)
    return remembered
