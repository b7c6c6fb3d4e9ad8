"""What every format says in the same way."""

import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from dq_ops.model.report import CELL_FIELDS, FILE, LACKS_PAST, LINE, RUN, FailedGroup, ReportData, Result
from dq_ops.model.values import show

if TYPE_CHECKING:
    from dq_ops.model.profile import ColumnProfile, ProfileData
    from dq_ops.model.scan import ColumnScan, Finding, ScanData

LIKELY = "likely right value"


def figure(value: object, digits: int = 6) -> str:
    """Rounded to so many digits, but never within its whole part."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    return f"{round(value):,}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:,.{digits}g}"


def percent(share: float | None) -> str:
    """Cut short as in the rules' messages, so that a failure never reads as 100%. Nor do a few rows read as 0%."""
    if share is None:
        return ""
    return "<0.01%" if 0 < share < 1e-4 else f"{int(Decimal(repr(share)) * 10_000) / 100:g}%"


def moment(given: object) -> str:
    """A time to the minute. Any other text is left as it is."""
    found = re.fullmatch(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d):[\d.]+(.*)", str(given))
    return f"{found[1]} {found[2]}{found[3].replace('+00:00', ' UTC')}" if found else str(given)


def point(value: object) -> str:
    """A value of a column, briefly. It has no separators, since it may be a year or a code."""
    if isinstance(value, float):
        return figure(value).replace(",", "")
    return moment(value)


def cell(value: object) -> str:
    return "missing" if value is None else show(value)


def pairs(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={cell(value)}" for name, value in values.items())


def origin(sample: Mapping[str, Any]) -> str:
    """Where a sample is in the data's files. It is empty for one of a frame or a table."""
    file = [str(sample[FILE])] if FILE in sample else []
    line = [f"line {sample[LINE]}"] if LINE in sample else []
    return ", ".join(file + line)


def sampled_names(samples: Iterable[Mapping[str, Any]]) -> list[str]:
    """Those of the data's own columns."""
    return list(dict.fromkeys(name for sample in samples for name in sample if name not in (FILE, LINE)))


def sample_line(sample: Mapping[str, Any]) -> str:
    values = pairs({name: sample[name] for name in sampled_names([sample])})
    return ": ".join(filter(None, [origin(sample), values]))


def distinct(samples: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Without a key, failing rows often look alike."""
    return list({repr(sample): sample for sample in samples}.values())


def group_outcome(group: FailedGroup) -> str:
    if group.evaluated:
        return f"{group.failed:,} of {group.evaluated:,} failed"
    if group.absent:
        return "absent"
    return "no value" if group.value is None else show(group.value)


def _segment_value(value: object) -> str:
    """Text has quotes only where it could be misread without them."""
    is_one_word = isinstance(value, str) and re.fullmatch(r"\w[\w.:/+-]*", value) and value != "missing"
    return str(value) if is_one_word else cell(value)


def segments(result: Result) -> list[str]:
    """A sentence for each segment in which its failures gather. They hold cell values."""
    sentences = []
    for each in result.breakdown:
        values = " and ".join(f"{name} {_segment_value(value)}" for name, value in each.segment.items())
        rate = f"{percent(each.failed / each.evaluated)} of {each.evaluated:,} rows fail"
        if each.failed == each.evaluated:
            rate = "every row fails"
        sentences.append(f"{each.failed:,} of {result.failed:,} have {values}, where {rate}")
    return sentences


def web_address(runbook: str | None) -> str | None:
    """The runbook, if it may be made a link. Any other scheme could run code in the reader's browser."""
    address = (runbook or "").strip()
    is_web = re.fullmatch(r'https?://[^\s<>"\\/][^\s<>"\\]*', address, re.IGNORECASE) and address.isprintable()
    return address if is_web else None


def findings(result: Result) -> Iterator[tuple[str, str]]:
    """Observed against expected, each with its label."""
    yield "could not run" if result.status == "error" else "observed", result.message
    if result.expected:
        yield "expected", result.expected
    if result.description and not result.expected.startswith(result.description):  # as for a user's own rule
        yield "purpose", " ".join(result.description.split())
    if result.waived:
        yield "waiver", str(result.waived)
    yield from result.contacts()


def other_results(report: ReportData) -> list[Result]:
    """Those that are not among its reasons."""
    shown = {result.name for result in report.reasons()}
    return [result for result in report.results if result.name not in shown]


def remarks(report: ReportData) -> list[str]:
    past = [LACKS_PAST] if report.lacks_past else []
    written = report.loads()
    return [*past, *report.notes, *written]


def log_records(report: ReportData) -> Iterator[dict[str, Any]]:
    run = report.model_dump(mode="json", include={*RUN, "metadata", "blocked"})
    return (run | result.model_dump(mode="json", exclude=CELL_FIELDS) for result in report.results)


def sampling(profile: "ProfileData") -> str:
    fields = ", ".join(profile.estimated).replace("_", " ")
    return f"Estimated from a sample of {profile.sample_rows:,} rows: {fields}. The rest is exact."


def span(low: object, high: object) -> str:
    return "" if low is None else " to ".join(dict.fromkeys(map(point, (low, high))))


def column_facts(column: "ColumnProfile") -> Iterator[tuple[str, str]]:
    """Those that it lacks are empty."""
    are_only_nulls = column.missing_spellings.keys() <= {"(null)"}
    spellings = "" if are_only_nulls else ", ".join(column.missing_spellings)
    missing = f"{column.missing:,} ({percent(column.missing_share)})" if column.missing else "none"
    yield "missing", missing + (f", as {spellings}" if spellings else "")
    yield "unreadable", figure(column.unreadable or None)
    yield "distinct", figure(column.distinct)
    yield "range", span(column.min, column.max)
    deviation = f", deviation {figure(column.stddev, 4)}" if column.stddev else ""
    yield "mean", figure(column.mean, 4) + deviation
    yield "median", point(column.quantiles.get("50%", ""))
    yield "middle half", span(column.quantiles.get("25%"), column.quantiles.get("75%"))
    yield "length", span(column.min_length, column.max_length)
    yield "formats", column.time_format or ", ".join(f"{f.value} ({percent(f.share)})" for f in column.formats[:3])
    if guess := column.predictability:
        yield "predictable", f"in {guess.accuracy:.0%} of rows; {guess.baseline:.0%} by chance"


def relations(profile: "ProfileData") -> Iterator[tuple[str, str]]:
    yield from (("key", ", ".join(key)) for key in profile.keys)
    for each in profile.dependencies:
        yield "dependency", f"{each.column} determines {each.determines} in {percent(each.strength)} of rows"
    for pair in profile.correlations:
        method = {"pearson": "Pearson", "cramers_v": "Cramér's V"}.get(pair.method, pair.method)
        yield "correlation", f"{' and '.join(pair.columns)}: {pair.value:.2f} ({method})"


def finding_title(finding: "Finding") -> str:
    return f"{', '.join(finding.columns) or 'the table'}: {finding.issue.replace('_', ' ')}"


def examples(finding: "Finding") -> str:
    shown = distinct([{name: row[name] for name in finding.columns if name in row} or row for row in finding.samples])
    return "; ".join(cell(*row.values()) if len(row) == 1 else pairs(row) for row in shown[:3])


def samples_with_likely(finding: "Finding") -> list[dict[str, Any]]:
    if not finding.likely:
        return finding.samples
    return [row | {LIKELY: likely or ""} for row, likely in zip(finding.samples, finding.likely, strict=True)]


def corrections(finding: "Finding") -> str:
    """A few flagged values, each with the one that was likely meant."""
    found: dict[str, None] = {}
    for row, likely in zip(finding.samples, finding.likely, strict=False):
        if likely is not None:
            found[f"{cell(row.get(finding.columns[-1]))} → {cell(likely)}"] = None
    return "; ".join(list(found)[:3])


def certainty(finding: "Finding") -> str:
    return "" if finding.confidence is None else f"{finding.confidence:.0%} sure"


def worst_columns(scan: "ScanData") -> list["ColumnScan"]:
    return sorted(scan.columns, key=lambda column: column.score or 0)
