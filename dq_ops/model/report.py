"""The outcome of a check."""

from collections import Counter
from collections.abc import Iterable, Sequence, Sized
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, computed_field

from dq_ops.model.text import counted, printable
from dq_ops.model.waiver import Flag, Waiver, is_unset

if TYPE_CHECKING:
    import pandas as pd

Status = Literal["pass", "fail", "error", "skip"]
Severity = Literal["error", "warn"]
Dimension = Literal["completeness", "uniqueness", "validity", "accuracy", "consistency", "timeliness"]
Characteristic = Literal["accuracy", "completeness", "consistency", "currentness", "accessibility", "compliance"]

KEY_PRESENT, KEY_UNIQUE, IN_PARTITION = "upsert_key_present", "upsert_key_unique", "rows_in_partition"
BUILT_IN = ("not_empty", "bad_rate")
MARKS = {
    "fail": "failed",
    "error": "could not run",
    "warn": "warned",
    "waived": "waived",
    "pass": "passed",
    "skip": "skipped",
}
MASK = "***"
FILE, LINE = "dq_file", "dq_line"
"""Where a row of a file came from, in samples and among failing rows."""
MOST_IN_BRIEF = 20
LACKS_PAST = "there is too little past to go by, so the data was not compared with earlier loads"
CELL_FIELDS = {"samples", "groups", "breakdown"}
"""The fields of a result that hold cell values."""
RUN = ("suite", "dataset", "partition", "run_id", "engine", "checked_at", "row_count")


def _is_empty(items: Sized) -> bool:
    return not items


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class FailedGroup(Record):
    group: dict[str, Any]
    value: int | float | str | None = None
    evaluated: int | None = None
    failed: int | None = None
    absent: bool = False


class Segment(Record):
    """The rows with these values, in which a rule's failures gather."""

    segment: dict[str, Any]
    failed: int
    evaluated: int


def _contacts(owner: str | None, runbook: str | None) -> list[tuple[str, str]]:
    return [(label, " ".join(said.split())) for label, said in (("owner", owner), ("runbook", runbook)) if said]


class Result(Record):
    name: str
    rule: str
    columns: list[str] = Field(default_factory=list)
    dimension: Dimension
    characteristics: list[Characteristic] = Field(default_factory=list)
    severity: Severity = "error"
    status: Status
    value: int | float | str | None = None
    expected: str = ""
    band: tuple[float | None, float | None] | None = None
    """The lowest and the highest value that `anomaly` would accept."""
    is_rate: Flag = False
    """Whether the `value` and the `band` of an `anomaly` are shares of rows, from 0 to 1."""
    evaluated: int | None = None
    failed: int | None = None
    groups: list[FailedGroup] = Field(default_factory=list)
    failed_groups: int | None = Field(default=None, exclude_if=is_unset)
    """How many groups failed or are absent. `groups` has only the worst of them."""
    waived: Waiver | None = None
    message: str = ""
    samples: list[dict[str, Any]] = Field(default_factory=list, repr=False)
    breakdown: list[Segment] = Field(default_factory=list, repr=False, exclude_if=_is_empty)
    """Where the failures gather, the most telling first. It goes only where samples go."""
    description: str | None = None
    owner: str | None = Field(default=None, exclude_if=is_unset)
    """The rule's own, or else the suite's, as is `runbook`."""
    runbook: str | None = Field(default=None, exclude_if=is_unset)
    where: str | None = None
    group_by: list[str] = Field(default_factory=list)
    expanded_from: str | None = None
    """The name of the `for_each` rule that gave this result."""

    @property
    def problem(self) -> bool:
        return self.status in ("fail", "error")

    @property
    def is_built_in(self) -> bool:
        """Whether the run added it by itself, so that it says nothing of what the suite found."""
        return self.rule in (*BUILT_IN, IN_PARTITION) or self.name in (KEY_PRESENT, KEY_UNIQUE)

    @property
    def blocks(self) -> bool:
        return self.problem and self.severity == "error" and not self.waived

    @property
    def mark(self) -> str:
        """The status as it bears on the verdict: one of MARKS."""
        if self.waived:
            return "waived"
        return "warn" if self.problem and not self.blocks else self.status

    @property
    def leaves_bad_rows(self) -> bool:
        """Whether it is a blocking row rule that some rows failed, and that keeps them from loading."""
        is_excused = self.waived is not None and self.waived.load_rows
        return self.severity == "error" and bool(self.evaluated and self.failed) and not is_excused

    @property
    def empty_groups(self) -> int:
        """How many of `groups` are absent, or have no value. They are listed first."""
        return sum(group.value is None for group in self.groups)

    @property
    def reason_mark(self) -> str:
        """Its mark among a report's `reasons`, where a rule that passed is a cause of `bad_rate`."""
        return "cause" if self.mark == "pass" else self.mark

    def contacts(self) -> list[tuple[str, str]]:
        """Its owner and its runbook, each with its label and on one line."""
        return _contacts(self.owner, self.runbook)

    def bullet(self) -> str:
        prefix = {"cause": "(behind bad_rate) ", "warn": "(warning) ", "waived": "(warning) "}.get(self.reason_mark, "")
        return f"- {prefix}{self.explain()}"

    def explain(self) -> str:
        """Observed against expected, with no cell values."""
        if self.status == "error":
            return f"{self.name}: could not run: {self.message}"
        waiver = f" ({self.waived})" if self.waived else ""
        return f"{self.name}: {self.message}; expected {self.expected}{waiver}"


class Written(Record):
    """What a load did to a target's rows."""

    added: int = 0
    updated: int = 0
    removed: int = 0
    version: str | None = Field(default=None, exclude_if=is_unset)
    """The table's version afterwards, if it has versions."""

    def __str__(self) -> str:
        version = f", version {self.version}" if self.version else ""
        return f"{self.added:,} added, {self.updated:,} updated, {self.removed:,} removed{version}"


class ReportData(Record):
    """What a report says. Users get a `dq.Report`, which can also show and save itself."""

    format_version: Literal[1] = 1
    suite: str
    suite_hash: str
    owner: str | None = Field(default=None, exclude_if=is_unset)
    """The suite's, as is `runbook`."""
    runbook: str | None = Field(default=None, exclude_if=is_unset)
    dataset: str
    partition: str | None = None
    run_id: str
    metadata: dict[str, Any] = Field(default_factory=dict)
    engine: str
    checked_at: datetime
    now: datetime
    row_count: int | None
    """Rows that the suite's `where` selects; None if that could not run."""
    bad_row_count: int | None
    notes: list[str] = Field(default_factory=list)
    results: list[Result] = Field(min_length=1)
    column_types: dict[str, str] = Field(default_factory=dict)
    refs: dict[str, str] = Field(default_factory=dict)
    """The dataset of each ref that has a name."""
    outputs: dict[Literal["good", "bad"], str] = Field(default_factory=dict)
    """Where rows were published."""
    written: dict[Literal["good", "bad"], Written] = Field(default_factory=dict, exclude_if=_is_empty)
    """What that did to each of those targets."""
    version: str | None = Field(default=None, exclude_if=is_unset)
    """The version that was checked, of a table that has versions."""
    ref_versions: dict[str, str] = Field(default_factory=dict, exclude_if=_is_empty)
    lacks_past: Flag = False
    """Whether a blocking rule had no earlier runs to go by, or the table no other stored state."""
    link: str | None = Field(default=None, exclude=True)
    """Where the report was saved. Only the copy that a reporter gets has it."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> Literal["pass", "warn", "fail", "error"]:
        if blocking := {result.status for result in self.results if result.blocks}:
            return "fail" if "fail" in blocking else "error"
        judged = any(result.status != "skip" for result in self.results if not result.is_built_in)
        is_clean = not any(result.problem or result.waived for result in self.results)
        return "pass" if judged and is_clean and not self.lacks_past else "warn"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def blocked(self) -> bool:
        return any(result.blocks for result in self.results)

    def __getitem__(self, name: str) -> Result:
        return {result.name: result for result in self.results}[name]

    def __bool__(self) -> bool:
        raise TypeError("a report is neither true nor false; test report.blocked")

    def __repr__(self) -> str:
        return f"<Report {self.headline()}>"

    def __str__(self) -> str:
        return self.explain()

    def verdict(self) -> str:
        if self.blocked:
            return "BLOCKED"
        return "PASSED WITH WARNINGS" if self.status == "warn" else "PASSED"

    def subject(self) -> str:
        subject = self.suite if self.dataset == self.suite else f"{self.suite} on {self.dataset}"
        return f"{subject} at version {self.version}" if self.version else subject

    def headline(self) -> str:
        counts = Counter(result.mark for result in self.results)
        tally = ", ".join(f"{counts[mark]:,} {word}" for mark, word in MARKS.items() if counts[mark])
        rows = "" if self.row_count is None else f" ({counted(self.row_count, 'row')})"
        return f"{self.verdict()}: suite {self.subject()}{rows}: {tally}"

    def contacts(self) -> list[tuple[str, str]]:
        """The suite's owner and runbook, each with its label and on one line."""
        return _contacts(self.owner, self.runbook)

    def problems(self) -> list[Result]:
        """What failed or could not run, the blocking results first."""
        return sorted((result for result in self.results if result.problem), key=lambda result: not result.blocks)

    def causes(self) -> list[Result]:
        """The rules that passed only by leaving the verdict to a `bad_rate` that then failed, the worst first."""
        if not any(result.rule == "bad_rate" and result.status == "fail" for result in self.results):
            return []
        found = [result for result in self.results if result.mark == "pass" and result.leaves_bad_rows]
        return sorted(found, key=lambda result: result.failed or 0, reverse=True)

    def reasons(self) -> list[Result]:
        """All that a person must see: what blocks, its causes, and then what only warns or was waived."""
        blocking = [result for result in self.results if result.blocks]
        others = [result for result in self.results if result.mark in ("warn", "waived")]
        return [*blocking, *self.causes(), *others]

    def explain(self) -> str:
        """The verdict and its reasons. Safe for logs: it holds no cell values."""
        lines = [self.headline()]
        for result in self.reasons():
            lines.append(result.bullet())
            own = [contact for contact in result.contacts() if contact not in self.contacts()]
            lines += [f"  {label}: {said}" for label, said in own]
        if self.reasons():
            lines += [f"- {label}: {said}" for label, said in self.contacts()]
        lines += [f"- {line}" for line in self.loads()]
        if self.lacks_past:
            lines.append(f"- (warning) {LACKS_PAST}")
        return "\n".join(map(printable, lines))

    def loads(self) -> list[str]:
        """A line for each target."""
        lines = []
        for kind, target in self.outputs.items():
            counts = f": {self.written[kind]}" if kind in self.written else ""
            lines.append(f"{kind} rows were written to {target}{counts}")
        return lines

    def brief(self) -> dict[str, Any]:
        """A small plain-JSON summary, for XCom and asset metadata. It holds no cell values."""
        run = self.model_dump(mode="json", exclude={"results", "column_types", "refs", "notes", "format_version"})
        shown = {"name", "rule", "severity", "status", "value", "expected", "evaluated", "failed", "waived", "message"}
        shown |= {"owner", "runbook"}
        problems = self.reasons()
        return run | {
            "counts": dict(Counter(result.status for result in self.results)),
            "problems": [result.model_dump(mode="json", include=shown) for result in problems[:MOST_IN_BRIEF]],
        }

    def noting(self, notes: Iterable[str]) -> Self:
        return self.model_copy(update={"notes": [*self.notes, *notes]})

    def owned_by(self, owner: str | None, runbook: str | None) -> Self:
        """With the suite's owner and runbook, which also go to each result that has none of its own."""
        if owner is None and runbook is None:
            return self
        results = [
            result.model_copy(update={"owner": result.owner or owner, "runbook": result.runbook or runbook})
            for result in self.results
        ]
        return self.model_copy(update={"owner": owner, "runbook": runbook, "results": results})

    def without_samples(self) -> Self:
        """With neither samples nor breakdowns."""
        results = [result.model_copy(update={"samples": [], "breakdown": []}) for result in self.results]
        return self.model_copy(update={"results": results})

    def without_cells(self) -> Self:
        """With no samples, breakdowns or labels of groups."""
        results = [result.model_copy(update={name: [] for name in CELL_FIELDS}) for result in self.results]
        return self.model_copy(update={"results": results})

    def to_pandas(self) -> "pd.DataFrame":
        """One row a result, with the run and the suite's metadata on each. It holds no cell values."""
        from dq_ops.model.result_frames import results_frame  # pandas is slow to import

        run = self.model_dump(include=set(RUN))
        rows = [run | result.model_dump(exclude={*CELL_FIELDS, "is_rate"}) for result in self.results]
        return results_frame(rows, self.metadata)

    def summary(self, by: str | Sequence[str] = "dimension") -> "pd.DataFrame":
        """Pass rates rolled up by `dimension`, `column`, `characteristic` or any column of `to_pandas()`."""
        from dq_ops.model.result_frames import rolled_up

        return rolled_up(self.to_pandas(), [by] if isinstance(by, str) else list(by))
