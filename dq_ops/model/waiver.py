"""Passing one failed rule on somebody's word."""

import json
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationError

from dq_ops.model.errors import SuiteError
from dq_ops.model.values import Strict

Said = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"\S")]


class Waiver(Strict):
    """Leaves a result `fail`, records who and why, and unblocks it. A rule that could not run is never waived."""

    rule: Said
    """The name of a result, or of the `for_each` rule that gave it."""
    partition: Said | None = None
    """Without one, it is for whichever run it is passed to."""
    reason: Said
    by: Said
    expires: Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))] | None = None
    """By the clock; UTC unless it has an offset."""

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
        return f"waived by {self.by}{until}: {self.reason}"
