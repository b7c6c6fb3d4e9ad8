"""Rules on text as it was written."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StrictBool

from dq_ops.model.patterns import Pattern, check_pattern, like_to_regex
from dq_ops.model.settings import Keyword
from dq_ops.model.values import Listed, show_all
from dq_ops.rules.base import register
from dq_ops.rules.row import RowRule
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, all_of, any_of


def _like_as_regex(pattern: str) -> str:
    return check_pattern(like_to_regex(pattern, escape="\\"))


def _check_like(pattern: str) -> str:
    _like_as_regex(pattern)
    return pattern


Patterns = Annotated[Listed[Pattern], Field(min_length=1)]
Likes = Annotated[Listed[Annotated[str, AfterValidator(_check_like)]], Field(min_length=1)]
Require = Annotated[Literal["any", "all"], Keyword]
COMBINE = {"any": any_of, "all": all_of}


def _listed(patterns: tuple[str, ...], which: str) -> str:
    return f"{which} of {show_all(patterns)}" if len(patterns) > 1 else f"{patterns[0]:.200}"


@register("matches")
class Matches(RowRule):
    """The whole value matches a regular expression.

    Example: {rule: matches, column: country, pattern: "[A-Z]{2}"}
    """

    pattern: Patterns
    """One pattern or a list."""
    require: Require = "any"
    """How many of several patterns must fit."""
    partial: StrictBool = False
    """Accept a match anywhere in the value."""

    def good(self, column: Column) -> Expr:
        return COMBINE[self.require](column.text.matches(p, whole=not self.partial) for p in self.pattern)

    def requirement(self) -> str:
        return f"a match of {_listed(self.pattern, self.require)}"


@register("not_matches")
class NotMatches(RowRule):
    """A regular expression is found nowhere in the value.

    Example: {rule: not_matches, column: email, pattern: [test, '\\s']}
    """

    pattern: Patterns
    """One pattern or a list, of which none may be found."""

    def good(self, column: Column) -> Expr:
        return ~any_of(column.text.matches(pattern, whole=False) for pattern in self.pattern)

    def requirement(self) -> str:
        return f"no match of {_listed(self.pattern, 'any')}"


@register("like")
class Like(RowRule):
    """The value is like an SQL pattern: `%` is any text, `_` is one character, and a backslash escapes either.

    Example: {rule: like, column: email, pattern: "%@%"}
    """

    pattern: Likes
    """One pattern or a list."""
    require: Require = "any"
    """How many of several patterns must fit."""

    def good(self, column: Column) -> Expr:
        return COMBINE[self.require](column.text.matches(_like_as_regex(pattern)) for pattern in self.pattern)

    def requirement(self) -> str:
        return f"like {_listed(self.pattern, self.require)}"


@register("not_like")
class NotLike(RowRule):
    """The value is not like an SQL pattern.

    Example: {rule: not_like, column: email, pattern: "%@localhost"}
    """

    pattern: Likes
    """One pattern or a list, of which none may fit."""

    def good(self, column: Column) -> Expr:
        return ~any_of(column.text.matches(_like_as_regex(pattern)) for pattern in self.pattern)

    def requirement(self) -> str:
        return f"not like {_listed(self.pattern, 'any')}"
