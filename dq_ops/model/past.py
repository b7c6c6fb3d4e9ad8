"""Earlier runs, as rules see them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, zip_longest
from typing import Any, Protocol

from dq_ops.model.written_dates import calendar_opened, is_unordered_date, written_time

_YEAR = r"(?:19|20)\d\d"
DATE_IN_PATH = (
    rf"(?<!\d)(?:{_YEAR}(?:[-_./]|\Wmonth=)?[01]?\d(?:\D{{0,5}}[0-3]?\d(?:\D{{0,6}}\d\d){{0,3}})?"
    rf"|[0-3]?\d[-_.][0-3]?\d[-_.]{_YEAR})(?!\d)"
)
SERIAL = r"(?i)[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|\d+"  # a UUID, or a number


@dataclass(frozen=True)
class Memory:
    """What a rule asked to have remembered in one run that was not blocked."""

    value: Any
    at: datetime | None = None
    """The time that the run's partition stands for, if it reads as one."""
    waived: bool = False
    """Whether the rule failed in that run, and somebody accepted it as the new level."""


class Past(Protocol):
    at: datetime | None
    """The time that this run's own partition stands for."""

    def recall(self, key: str, count: int) -> list[Memory]:
        """From the last `count` earlier partitions that were not blocked, the oldest first."""


def _as_time(text: str) -> datetime | None:
    """2026-01, 2026-01-31, 20260131, an ISO timestamp, Dagster's 2026-01-31-06:00, or a written date."""
    text = re.sub(r"^\d{4}-\d\d$", r"\g<0>-01", text)  # a month stands for its first day
    if re.match(r"\d{4}-?\d\d-?\d\d(?!\d)", text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return written_time(text)


def _dimensions(partition: str) -> list[str]:
    """Of Dagster's 2026-01-31|eu, or of a mapped Airflow task's 2026-01-31[3]."""
    return re.sub(r"\[(\d+)\]$", r"|\1", partition).split("|")


def time_of(partition: str) -> datetime | None:
    return next(filter(None, map(_as_time, _dimensions(partition))), None)


def is_clock_reading(partition: str) -> bool:
    """Whether it is the moment at which a run without a partition began. No later run will have the same."""
    moment = time_of(partition)
    return moment is not None and moment.microsecond != 0


def has_written_date(partition: str) -> bool:
    return any(map(written_time, _dimensions(partition)))


def can_be_ordered(partition: str) -> bool:
    return time_of(partition) is not None or not any(map(is_unordered_date, _dimensions(partition)))


def untimed_part(partition: str) -> str:
    """What a partition has beside its time. One region's past says nothing of another's."""
    return "".join(f"|{part}" for part in _dimensions(partition) if not _as_time(part)) if time_of(partition) else ""


def sort_key(partition: str) -> str:
    """Times in their order, whatever their offsets; otherwise 9 before 10."""
    moment = time_of(partition)
    text = moment.isoformat(timespec="microseconds") if moment else partition
    return re.sub(r"\d+", lambda digits: f"{len(digits[0].lstrip('0')):02}{digits[0].lstrip('0')}", text)


def _split_server(address: str) -> tuple[str, str]:
    """A bucket, a host or a database never varies from one load to the next."""
    server = re.match(r"postgres://.*\.|\w+://[^/]*", address)
    return (server[0], address[server.end() :]) if server else ("", address)


def dated_names(address: str, partition: str) -> list[str]:
    """An address with its dates left open, and then with the last mention of its partition left open too."""
    server, path = _split_server(address)
    last_mention = rf"(?s)(.*)(?<![^\W_]){re.escape(partition)}(?![^\W_])"
    without_partition = re.sub(last_mention, r"\1*", path, count=1)
    return [server + re.sub(DATE_IN_PATH, "*", each) for each in (path, without_partition)]


def calendar_names(name: str, partition: str) -> list[str]:
    """A series' name with its months, weekdays and years left open, the widest first."""
    address, bar, untimed = name.partition("|")
    server, path = _split_server(address)
    year = (time_of(partition) or datetime.now(UTC)).year
    return [server + opened + bar + untimed for opened in calendar_opened(path, year)]


def _numbers_opened(name: str) -> Iterator[str]:
    """With one more of its numbers left open each time, from the last to the first."""
    server, path = _split_server(name)
    for number in reversed(list(re.finditer(SERIAL, path))):
        path = f"{path[: number.start()]}*{path[number.end() :]}"
        yield server + path


def series_names(address: str, partition: str) -> list[str]:
    """The series that an address may belong to, the narrowest first."""
    dated = dated_names(address, partition)
    numbered = chain.from_iterable(zip_longest(*map(_numbers_opened, dated)))
    return list(dict.fromkeys([*dated, *filter(None, numbered)]))
