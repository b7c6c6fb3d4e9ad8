"""The interface through which a report reaches people and other systems."""

import json
import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass

from dq_ops.reporters.views import Report
from dq_ops.reporters.words import log_records


class Reporter(ABC):
    """In `report_to` it gets every report, whole. In `alert_to` it gets the blocked ones, without cell values."""

    @abstractmethod
    def send(self, report: Report) -> None:
        """`report.link` says where the report was saved, if it was."""

    def recovered(self, report: Report) -> None:  # noqa: B027
        """In `alert_to`, with a history: a partition that it was told of has now passed."""

    def address(self) -> str:
        """What a history knows it by, to tell it of a failure only once. Only a digest is stored."""
        return f"{type(self).__module__}.{type(self).__qualname__}"


@dataclass(frozen=True)
class ConsoleReporter(Reporter):
    """Shows each report as `report.show(format)` does. Its output may be a task's log, so samples must be asked for."""

    format: str | None = None
    samples: bool = False

    def send(self, report: Report) -> None:
        shown = report if self.samples else report.without_cells()
        shown.show(self.format)


@dataclass(frozen=True)
class LogReporter(Reporter):
    """A record for each result: JSON in its message, and the same as a mapping in its attribute `dq`."""

    logger: str = "dq_ops.results"

    def send(self, report: Report) -> None:
        log = logging.getLogger(self.logger)
        for result, fields in zip(report.results, log_records(report), strict=True):
            level = logging.WARNING if result.problem else logging.INFO
            if result.blocks:
                level = logging.ERROR
            log.log(level, "%s", json.dumps(fields), extra={"dq": fields})
