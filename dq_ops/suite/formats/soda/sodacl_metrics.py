"""SodaCL's checks of the form `metric(column) threshold`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.quoting import column_sql
from dq_ops.suite.formats.soda import measures, named_formats
from dq_ops.suite.formats.soda.measures import COUNT, BadRows, Measure, Unit
from dq_ops.suite.formats.soda.user_sql import UserSql, both
from dq_ops.suite.formats.soda.validity import (
    SETTINGS,
    Condition,
    Subject,
    Validity,
    conditions_of,
    found,
    listed_values,
)
from dq_ops.suite.formats.soda.variables import as_number

PERCENT = Unit(is_percent=True, rounded=True)
VALIDITY_KEYS = (
    *SETTINGS,
    *("valid format", "invalid format", "missing values", "missing format", "missing regex", "include null"),
)
ROUNDED = "The share is of all rows, and allows for Soda's rounding to 0.01%."


@dataclass(frozen=True)
class Call:
    """A metric's arguments and configuration."""

    arguments: Sequence[str]
    settings: Mapping[str, Any]
    sql: UserSql

    def column(self) -> Subject:
        if len(self.arguments) != 1:
            raise NotImportedError("its metric takes one column; write a check for each")
        return Subject.of(self.arguments[0])

    def as_number(self) -> str:
        """Under a `valid format`, Soda drops all but digits, signs and separators, and reads the rest."""
        digits = f"regexp_replace({self.column().sql}, '[^-0-9.,]', '', 'g')"
        return f"try_cast(replace({digits}, ',', '.') AS DOUBLE)"

    def validity(self) -> Validity:
        subject = self.column()
        settings = {key: value for key, value in self.settings.items() if value is not None and value != []}
        conditions = []
        for side in ("valid", "invalid"):
            if name := settings.get(f"{side} format"):
                conditions += conditions_of(subject.sql, {f"{side} regex": named_formats.pattern_of(name)}, self.sql)
        if "valid format" in settings:
            ends = {key: settings.pop(key, None) for key in ("valid min", "valid max")}
            for each in conditions_of(self.as_number(), ends, self.sql):
                conditions.append(Condition(f"coalesce({each.sql}, true)", None))
        conditions += conditions_of(subject.sql, settings, self.sql)
        patterns = [settings["missing regex"]] if "missing regex" in settings else []
        if "missing format" in settings:
            patterns.append(named_formats.pattern_of(settings["missing format"]))
        tests = [found(subject.sql, pattern, self.sql).sql for pattern in patterns]
        return Validity(subject, listed_values(settings.get("missing values", []), self.sql), tests, conditions)

    def valid_rows(self) -> str:
        """Soda heeds the `invalid` keys here only if there is no `valid` one."""
        settings = self.settings
        if any(key.startswith("valid ") for key in settings):
            settings = {key: value for key, value in settings.items() if not key.startswith("invalid ")}
        validity = replace(self, settings=settings).validity()
        rows = f"{both(validity.present(), validity.valid())}"
        if validity.conditions and settings.get("include null") is True:
            return f"{rows} OR {validity.subject.sql} IS NULL"
        return rows


def _row_count(call: Call) -> Measure:
    return measures.RowCount()


def _missing(unit: Unit, call: Call) -> Measure:
    return BadRows.missing(call.validity(), unit)


def _invalid(unit: Unit, call: Call) -> Measure:
    validity = call.validity()
    rows = BadRows.invalid(validity, unit)
    if call.settings.get("include null") is not True:
        return rows
    named = [*rows.named, {"rule": "not_null", "column": validity.subject.column}] if rows.named else []
    return BadRows(f"{validity.subject.sql} IS NOT NULL AND ({rows.good})", unit, named)


def _valid(call: Call) -> Measure:
    return BadRows(f"NOT ({call.valid_rows()})")


def _duplicates(unit: Unit, call: Call) -> Measure:
    if not call.arguments:
        raise NotImportedError("its metric needs a column")
    key = [column_sql(name) for name in call.arguments]
    whole = " AND ".join(f"{column} IS NOT NULL" for column in key)
    unique = {"rule": "unique", "columns": list(call.arguments), "where": whole if len(key) > 1 else None}
    return measures.Duplicates(key, whole, "count_if(copies > 1)", "sum(total)", unit, [unique])


def _measured(call: Call) -> tuple[Subject, str | None]:
    """A statistic's values, and which of them count."""
    counted = call.valid_rows() if call.settings else None
    if call.settings.get("valid format") in named_formats.NUMERIC:
        return Subject(call.as_number()), counted
    return call.column(), counted


def _statistic(function: measures.Function, call: Call) -> Measure:
    return measures.Statistic(function, *_measured(call))


def _percentile(call: Call) -> Measure:
    share = as_number(call.arguments[1]) if len(call.arguments) == 2 else None
    if share is None or not 0 <= share <= 1:
        raise NotImportedError("`percentile` takes a column and a share from 0 to 1")
    subject, counted = _measured(replace(call, arguments=call.arguments[:1]))
    return measures.Percentile(subject, share, counted)


@dataclass(frozen=True)
class Metric:
    ours: str
    measure: Callable[[Call], Measure]
    note: str = ""


METRICS = {
    "row_count": Metric("`row_count`", _row_count),
    "missing_count": Metric("`not_null`", partial(_missing, COUNT)),
    "missing_percent": Metric("`not_null`", partial(_missing, PERCENT), ROUNDED),
    "invalid_count": Metric(
        "a rule for each key below",
        partial(_invalid, COUNT),
        "Keys that share an allowance of bad rows make one `expression`.",
    ),
    "invalid_percent": Metric("`expression`", partial(_invalid, PERCENT), ROUNDED),
    "valid_count": Metric("`aggregate`", _valid),
    "duplicate_count": Metric(
        "`unique` or `query`",
        partial(_duplicates, COUNT),
        "A key with any part missing is passed over. If some are allowed, the query counts keys that repeat.",
    ),
    "duplicate_percent": Metric("`query`", partial(_duplicates, PERCENT), ROUNDED),
    **{name: Metric(each.ours, partial(_statistic, each), each.note) for name, each in measures.FUNCTIONS.items()},
    "percentile": Metric("`query`", _percentile, "It is one of the values, where `quantile` would interpolate."),
}
