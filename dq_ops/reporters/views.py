"""Results as users hold them: plain data that can also be shown and saved."""

from typing import Any

from pydantic import Field, ValidationError

from dq_ops.model.errors import DataError, DqError
from dq_ops.model.overview import OverviewData
from dq_ops.model.profile import ProfileData
from dq_ops.model.report import ReportData
from dq_ops.reporters import formats
from dq_ops.reporters.waiver_drafts import waiver_drafts
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import read_whole


class Viewable:
    """What a report, a profile, a scan and an overview share."""

    def to_json(self) -> str:
        return self.render("json")

    def render(self, format: str, history: Any = None) -> str:
        """As `json`, `html` or `console` text; a report also as `markdown`, `junit`, `csv` or `log`."""
        return formats.render(self, format, history)

    def write(self, url: object, history: Any = None, **storage_options: Any) -> None:
        """Save to a path or an fsspec URL, in the format of its suffix. With `history`, a report's page has trends."""
        formats.write(self, url, history, storage_options)

    def show(self, format: str | None = None, history: Any = None) -> None:
        """In the terminal or in Jupyter; or printed in a format of `render`, or as `zeppelin`."""
        formats.show(self, format, history)

    def _repr_html_(self) -> str:
        return self.render("notebook")


class Overview(Viewable, OverviewData):
    """The last verdicts of each dataset in a history."""


class Profile(Viewable, ProfileData):
    """What each column of a table holds, and how they relate."""


class Report(Viewable, ReportData):
    """The outcome of a check."""

    next_step: str | None = Field(default=None, exclude=True)
    """What the reader of an alert can do now. Only the copy that a reporter gets has it."""

    def raise_if_blocked(self) -> None:
        if self.blocked:
            raise BlockedError(self)

    def waivers_to_complete(self) -> list[dict[str, Any]]:
        """For each failure that blocks, a waiver of just that failure. It lacks only `reason` and `by`."""
        return waiver_drafts(self)

    @classmethod
    def read(cls, url: object, **storage_options: Any) -> "Report":
        """Open a report that `write` saved as JSON."""
        text = read_whole(url, storage_options)
        try:
            return cls.model_validate_json(text)
        except ValidationError:
            raise DataError(
                f"{without_secrets(url)} is not a report in JSON that this version of dq-ops can read"
            ) from None


class BlockedError(DqError):
    """The data may not load."""

    def __init__(self, report: "Report") -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return self.report.explain()
