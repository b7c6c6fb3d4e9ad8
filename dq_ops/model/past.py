"""Earlier runs, as rules see them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Protocol

DATE_IN_PATH = r"(?<!\d)(?:19|20)\d\d(?:\D{0,7}[01]?\d\D{0,5}[0-3]?\d(?:\D{0,6}\d\d){0,3})?(?!\d)"


@dataclass(frozen=True)
class Memory:
    """What a rule asked to have remembered in one run that was not blocked."""

    value: Any
    at: datetime | None = None
    """The time that the run's partition stands for, if it reads as one."""
    waived: bool = False
    """Whether the rule failed in that run, and somebody accepted it."""


class Past(Protocol):
    at: datetime | None
    """The time that this run's own partition stands for."""

    def recall(self, key: str, count: int) -> list[Memory]:
        """From the last `count` earlier partitions that were not blocked, the oldest first."""


def time_of(partition: str) -> datetime | None:
    """2026-01-31, 20260131, an ISO timestamp, or Dagster's 2026-01-31-06:00."""
    if re.match(r"\d{4}-?\d\d-?\d\d(?!\d)", partition):
        with suppress(ValueError):
            moment = datetime.fromisoformat(partition)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def sort_key(partition: str) -> str:
    """Times in their order, whatever their offsets; otherwise 9 before 10."""
    moment = time_of(partition)
    text = moment.isoformat(timespec="microseconds") if moment else partition
    return re.sub(r"\d+", lambda digits: f"{len(digits[0].lstrip('0')):02}{digits[0].lstrip('0')}", text)


def series_name(address: str, partition: str) -> str:
    """A path with its partition and its dates left open, so that each day's file continues one history."""
    if address.startswith("postgres://"):
        head, dot, address = address.rpartition(".")
        return head + dot + series_name(address, partition)
    last_mention = rf"(?s)(.*)(?<![^\W_]){re.escape(partition)}(?![^\W_])"
    return re.sub(DATE_IN_PATH, "*", re.sub(last_mention, r"\1*", address, count=1))
