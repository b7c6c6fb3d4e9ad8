"""Times as counts of microseconds, in SQL that depends on no session's zone.

Trino's intervals stop at milliseconds, so its calendar is given whole seconds, and the rest is carried beside them.
"""

from dq_ops.backends.trino.spelling import once

EPOCH = "TIMESTAMP '1970-01-01 00:00:00'"


def floor_divide(count: str, unit: str | int) -> str:
    return once(f"(({{0}} - ({{0}} % {unit} + {unit}) % {unit}) / {unit})", f"CAST(floor({count}) AS BIGINT)")


def days(date: str) -> str:
    return f"date_diff('day', DATE '1970-01-01', {date})"


def _milliseconds(timestamp: str) -> str:
    return f"to_milliseconds({timestamp} - {EPOCH})"


def _rest(timestamp: str, per_second: str) -> str:
    """What `_milliseconds` leaves out. So near to 1970, a double holds it exactly."""
    near_epoch = f"with_timezone({timestamp} - ({timestamp} - {EPOCH}), 'UTC')"
    return f"CAST(to_unixtime({near_epoch}) * {per_second} AS BIGINT)"


def micros(timestamp: str) -> str:
    return once(f"({_milliseconds('{0}')} * 1000 + {_rest('{0}', '1e6')})", timestamp)


def micros_with_nanos(timestamp: str) -> str:
    nanos = f"(CAST({_milliseconds('{0}')} AS DECIMAL(16, 0)) * 1000000 + {_rest('{0}', '1e9')})"
    return once(f"CAST({nanos} * DECIMAL '0.001' AS DECIMAL(22, 3))", timestamp)


def in_utc(instant: str, precision: int) -> str:
    return f"CAST(at_timezone({instant}, 'UTC') AS TIMESTAMP({precision}))"


def time_of_day(time: str) -> str:
    return parse_wall_clock(f"('1970-01-01 ' || CAST({time} AS VARCHAR))")


def _number_in(text: str, pattern: str, digits: int) -> str:
    return f"CAST(rpad(COALESCE(regexp_extract({text}, '{pattern}', 1), ''), {digits}, '0') AS BIGINT)"


def parse_wall_clock(text: str) -> str:
    whole = _milliseconds("CAST(replace(substr({0}, 1, 19), 'T', ' ') AS TIMESTAMP(0))")
    fraction = _number_in("{0}", "[.]([0-9]+)", 6)
    return once(f"({whole} * 1000 + {fraction})", text)


def parse_instant(text: str) -> str:
    """Trino's own reading takes no offset beyond 14 hours."""
    tail = "substr({0}, 20)"
    hours = _number_in(tail, "[+-]([0-9][0-9])", 2)
    minutes = _number_in(tail, "[+-][0-9][0-9]:?([0-9][0-9])", 2)
    offset = f"IF(strpos({tail}, '-') > 0, -1, 1) * ({hours} * 60 + {minutes}) * 60000000"
    return once(f"({parse_wall_clock('{0}')} - {offset})", text)


def calendar(wall: str) -> str:
    """The timestamp of the second that holds this wall clock."""
    return f"CAST({EPOCH} + INTERVAL '1' SECOND * {floor_divide(wall, 10**6)} AS TIMESTAMP(0))"


def truncate(wall: str, unit: str) -> str:
    start = f"date_trunc('{unit}', {calendar(wall)})"
    return f"({_milliseconds(start)} * 1000)"


def add_months(wall: str, months: str) -> str:
    later = f"date_add('month', CAST({{1}} AS BIGINT), {calendar('{0}')})"
    return once(f"({_milliseconds(later)} * 1000 + ({{0}} % 1000000 + 1000000) % 1000000)", wall, months)
