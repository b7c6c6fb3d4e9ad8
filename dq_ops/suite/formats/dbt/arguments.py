"""The arguments of one generic test, each read as dbt's macros use it."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from sqlglot import exp

from dq_ops.model.values import parse_number
from dq_ops.suite.formats.dbt.fragments import Term, operand, ref_name, term, text_literal, tree_of
from dq_ops.suite.formats.dbt.jinja import Relation, Scope, Template, resolved
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.sql import written

Number = int | float | Decimal
# dbt reads YAML 1.1, which has more words for them.
FLAGS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
DATE_PARTS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400}
MONTHS = {"month": 1, "quarter": 3, "year": 12}


def as_flag(given: object, key: str) -> bool:
    word = str(given).strip().lower()
    if word not in FLAGS:
        raise NotImportedError(f"`{key}` must be true or false")
    return FLAGS[word]


def as_number(given: object) -> Number | None:
    return parse_number(str(given).strip()) if isinstance(given, str | int | float) else None


class Arguments:
    """It knows which were never asked for, since those could have changed the verdict."""

    def __init__(self, given: Mapping[str, Any], scope: Scope, dialect: str | None) -> None:
        self.dialect = dialect
        self._given = {key: value for key, value in given.items() if value is not None}
        self._scope = scope
        self._asked: set[str] = set()

    @property
    def unread(self) -> list[str]:
        return [key for key in self._given if key not in self._asked]

    def ignore(self, *keys: str) -> None:
        self._asked.update(keys)

    def get(self, key: str, default: Any = None) -> Any:
        self._asked.add(key)
        return resolved(self._given.get(key, default), self._scope)

    def required(self, key: str) -> Any:
        value = self.get(key)
        if value is None or value == []:
            raise NotImportedError(f"it has no `{key}`")
        return value

    def listed(self, key: str) -> list[Any]:
        values = self.required(key)
        if not isinstance(values, list) or any(
            isinstance(value, list | dict | Relation | Template) for value in values
        ):
            raise NotImportedError(f"`{key}` must be a list of values")
        return values

    def flag(self, key: str, default: bool = False) -> bool:
        return as_flag(self.get(key, default), key)

    def number(self, key: str, default: Number | None = None) -> Number:
        number = as_number(self.get(key, default))
        if number is None:
            raise NotImportedError(f"`{key}` must be a number")
        return number

    def choice(self, key: str, choices: Sequence[str]) -> str:
        """The first is the default."""
        chosen = self.get(key, choices[0])
        if chosen not in choices:
            raise NotImportedError(f"`{key}` must be one of {', '.join(choices)}")
        return str(chosen)

    def column(self, key: str = "column_name") -> Term:
        return term(self.required(key), self.dialect)

    def columns(self, key: str, quoted: bool = False) -> list[Term]:
        return [term(f'"{name}"' if quoted else name, self.dialect) for name in self.listed(key)]

    def groups(self, key: str) -> list[Term]:
        return self.columns(key) if self.get(key) else []

    def ref(self, key: str) -> str:
        relation = self.required(key)
        if not isinstance(relation, Relation):
            raise NotImportedError(f"`{key}` must be a ref() or a source()")
        return ref_name(relation)

    def tree(self, key: str) -> exp.Expr:
        return tree_of(self.required(key), self.dialect)

    def condition(self, key: str) -> str | None:
        return written(self.tree(key)) if self.get(key) else None

    def loose_condition(self, key: str) -> str | None:
        """The condition, if it is an OR. Some macros put it beside an AND with no parentheses, which splits it."""
        return self.condition(key) if self.get(key) and isinstance(self.tree(key), exp.Or) else None

    def variable(self, name: str, default: str) -> Any:
        """One of the project's, which a macro reads for itself."""
        return resolved(f"var({name!r}, {default!r})", self._scope)

    def bound(self, key: str) -> Number | str | None:
        """A number, or else SQL."""
        given = self.get(key)
        if given is None:
            return None
        number = as_number(given)
        return operand(self.tree(key)) if number is None else number

    def members(self, key: str, quote_key: str) -> list[Any]:
        if self.flag(quote_key, True):
            return [text_literal(str(value), self.dialect) for value in self.listed(key)]
        return [self.constant(value, key) for value in self.listed(key)]

    def constant(self, given: object, key: str) -> Any:
        """The value of SQL such as `1`, `true` or `'open'`."""
        number = as_number(given)
        if number is not None:
            return number
        tree = tree_of(given, self.dialect)
        if not isinstance(tree, exp.Literal | exp.Boolean):
            raise NotImportedError(f"`{key}` holds SQL that is no constant; write an `expression` rule")
        return tree.to_py()

    def date_part(self) -> str:
        part = str(self.required("datepart")).lower().removesuffix("s")  # most warehouses take `hours` too
        if part not in DATE_PARTS and part not in MONTHS:
            raise NotImportedError(f"`datepart` must be one of {', '.join([*DATE_PARTS, *MONTHS])}")
        return part


def interval(count: Number, part: str) -> str:
    if part in MONTHS:
        return f"INTERVAL {count * MONTHS[part]} MONTH"
    return f"INTERVAL {count * 7} DAY" if part == "week" else f"INTERVAL {count} {part.upper()}"
