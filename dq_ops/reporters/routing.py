"""Who is to hear of which failures."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dq_ops.model.errors import SuiteError
from dq_ops.model.report import Result
from dq_ops.options import listed
from dq_ops.reporters.base import Reporter
from dq_ops.reporters.views import Report

ANY_OTHER = "*"
ROUTE_AS_TEXT = r"(?s)([^=:]+)=(\w+://.*)"


@dataclass(frozen=True)
class Route:
    owner: str
    """Or ANY_OTHER."""
    reporter: Reporter


Recipient = Reporter | Route
"""A bare reporter hears of every failure."""


def recipients(alert_to: Any) -> list[Recipient]:
    """An address that cannot be right raises, so that it is not found out on the night of the first alert."""
    if not listed(alert_to):
        return []
    from dq_ops.reporters.alerts import as_reporter  # SMTP and TLS are slow to import

    found: list[Recipient] = []
    for given in listed(alert_to):
        route = re.fullmatch(ROUTE_AS_TEXT, given) if isinstance(given, str) else None
        if route:
            found.append(Route(route[1].strip(), as_reporter(route[2])))
        elif isinstance(given, Mapping):
            for owner, addresses in given.items():
                if not isinstance(owner, str) or "://" in owner or not listed(addresses):
                    raise SuiteError("a mapping in `alert_to` has owners as its keys, each with one address or several")
                found += [Route(owner.strip(), as_reporter(address)) for address in listed(addresses)]
        else:
            found.append(as_reporter(given))
    return found


def reporters_of(given: Sequence[Recipient]) -> list[Reporter]:
    """One that is given twice is there once."""
    found: list[Reporter] = []
    for each in given:
        reporter = each.reporter if isinstance(each, Route) else each
        if reporter not in found:
            found.append(reporter)
    return found


def _reporters_for(result: Result, report: Report, given: Sequence[Recipient]) -> list[Reporter]:
    always = [each for each in given if not isinstance(each, Route)]
    routes = [each for each in given if isinstance(each, Route)]
    for owner in filter(None, (result.owner, report.owner, ANY_OTHER)):
        routed = [route.reporter for route in routes if route.owner.casefold() == owner.casefold()]
        if routed:
            return always + routed
    return always or reporters_of(given)  # better the wrong people than nobody


def failures_for(reporter: Reporter, report: Report, given: Sequence[Recipient]) -> list[Result]:
    """What blocks the run, and is this reporter's concern."""
    blocking = [result for result in report.results if result.blocks]
    return [result for result in [*blocking, *report.causes()] if reporter in _reporters_for(result, report, given)]
