"""The rows and groups that a person could see fail. As many failures in others are another failure."""

import json
from typing import Any

from pydantic import Field

from airflow_provider.signing import signature
from dq_ops import Report, Result, Waiver

Seen = dict[str, list[str]]
"""Signatures, since all who may read a task can read its state, and a plain hash of a cell could be guessed."""

POSITION = ("dq_file", "dq_line")
"""A row that has only moved is the same row."""


def _key(result: Result, kind: str) -> str:
    """A worker with another secret finds nothing under it, and goes by the counts alone."""
    return signature("dq_seen", result.name, kind)


def _signed(result: Result, cells: dict[str, Any]) -> str:
    kept = {name: value for name, value in cells.items() if name not in POSITION}
    return signature("dq_seen", result.name, json.dumps(kept, sort_keys=True, default=str))


def _listed(result: Result) -> Seen:
    return {
        "rows": [_signed(result, sample) for sample in result.samples],
        "groups": [_signed(result, each.group) for each in result.groups],
    }


def seen_in(report: Report) -> Seen:
    """Only lists that are whole: of a longer one, the next check may well show another part."""
    seen = {}
    for result in report.results:
        counts = {"rows": result.failed, "groups": result.failed_groups}
        for kind, listed in _listed(result).items():
            if result.blocks and listed and len(listed) == counts[kind]:
                seen[_key(result, kind)] = listed
    return seen


class WaiverOfWhatWasSeen(Waiver):
    seen: Seen = Field(exclude=True, repr=False)

    def objection(self, result: Result) -> str | None:
        for kind, listed in _listed(result).items():
            approved = self.seen.get(_key(result, kind))
            if approved is not None and not set(listed) <= set(approved):
                return f"its approval is for other {kind}"
        return None
