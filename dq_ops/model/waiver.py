"""Passing one failed rule on somebody's word."""

import json
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, Field, PlainValidator, StrictBool, StrictInt, ValidationError, model_validator

from dq_ops.model.errors import SuiteError
from dq_ops.model.fields import Parsed, default
from dq_ops.model.values import Ordinal, Strict, as_ordinal, plain

if TYPE_CHECKING:
    from dq_ops.model.report import Result

Said = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"\S")]


def _as_limit(given: object) -> Any:
    """As a report holds a value: a number, or a time in ISO 8601."""
    return plain(as_ordinal(given))


def is_unset(value: object) -> bool:
    return value is None or value is False


Limit = Annotated[int | float | str, PlainValidator(_as_limit, json_schema_input_type=float | str)]
Dimensions = Annotated[dict[Said, Said], Field(min_length=1)]
"""Such as {"shop": "oslo"}. A run knows only its whole key, so the gate puts that in their place where they match."""
Count = Annotated[StrictInt, Field(ge=1)]
Expiry = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]
Flag = Annotated[StrictBool, Field(exclude_if=is_unset)]
"""It is written only when it is set."""


class Waiver(Strict):
    """Lets one failed rule pass. Its result stays `fail`, and records who and why. A rule that could not run is never
    waived."""

    rule: Said
    """The name of a result, or of the `for_each` rule that gave it."""
    partition: Said | Dimensions | None = None
    """The one partition that it covers. Without it, the waiver covers whichever run it is passed to. In Dagster it may
    be a mapping of some of the partition's dimensions."""
    reason: Said
    """Why the failure is acceptable."""
    by: Said
    """Who says so."""
    expires: Parsed[Expiry | None, date | str | None] = default(None)
    """When it stops applying, by the clock. It is in UTC unless it has an offset."""
    up_to: Parsed[Limit | None, Ordinal | str | None] = default(Field(default=None, exclude_if=is_unset))
    """The failure that you approve: a row rule's `failed`, or a metric's `value`. Anything worse blocks, as does a
    metric that misses on the other side. With `group_by`, it is for the worst group."""
    out_of: Count | None = Field(default=None, exclude_if=is_unset)
    """The row rule's `evaluated` that went with `up_to`. A larger share of failing rows then blocks too."""
    groups: Count | None = Field(default=None, exclude_if=is_unset)
    """With `group_by`, how many groups may fail."""
    empty_groups: Count | None = Field(default=None, exclude_if=is_unset)
    """With `up_to` or `groups`, how many groups may be absent or have no value. By default none may."""
    causes: dict[str, Count] | None = Field(default=None, exclude_if=is_unset)
    """For `bad_rate`, how many rows each rule made bad, as in `{"not_null_email": 12}`. Another rule, or more rows,
    block."""
    finding: str | None = Field(default=None, exclude_if=is_unset)
    """The `message` that was approved, for a failure that no number describes. Any other blocks."""
    new_level: Flag = False
    """Take this run as the new normal in the history. Otherwise it is a one-off, and later runs are not compared with
    it."""
    load_rows: Flag = False
    """Load the rows that only this rule made bad. Otherwise they go to quarantine."""

    @model_validator(mode="after")
    def _bad_rate_is_a_share(self) -> Self:
        if self.rule == "bad_rate" and isinstance(self.up_to, int | float) and self.up_to > 1:
            raise ValueError("`up_to` of bad_rate is a share of the rows, such as 0.03 for 3%")
        return self

    @model_validator(mode="after")
    def _only_bad_rate_has_causes(self) -> Self:
        if self.causes is not None and self.rule != "bad_rate":
            raise ValueError("only a waiver of bad_rate takes `causes`")
        return self

    def objection(self, result: "Result") -> str | None:
        """Why it does not cover the result, for a subclass that knows more of the failure than these keys say."""
        return None

    @classmethod
    def listed(cls, given: object) -> list["Waiver"]:
        """From one waiver or a list of them, each a Waiver or a mapping, or from the same as JSON text."""
        try:
            items = json.loads(given) if isinstance(given, str) else given
            return [cls.model_validate(item) for item in (items if isinstance(items, list | tuple) else [items])]
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, detail['loc'])) or 'it'}: {detail['msg']}" for detail in error.errors())
            raise SuiteError(f"a waiver is doubtful: {'; '.join(problems)}") from None
        except ValueError:
            raise SuiteError('waivers are JSON, such as [{"rule": "...", "reason": "...", "by": "..."}]') from None

    def __str__(self) -> str:
        until = f" until {self.expires.isoformat()}" if self.expires else ""
        limit = "" if self.up_to is None else f" up to {self.up_to}"
        return f"waived by {self.by}{limit}{until}: {self.reason}"
