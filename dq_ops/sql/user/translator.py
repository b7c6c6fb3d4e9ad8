"""One SQL expression, rebuilt as a typed expression."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from functools import partial, reduce
from typing import Any

from sqlglot import exp

from dq_ops.model.errors import RuleError, SqlError, did_you_mean
from dq_ops.model.patterns import like_to_regex
from dq_ops.model.settings import ColumnType
from dq_ops.model.values import as_scalar
from dq_ops.sql import times
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, TRUE, Expr, Operand, all_of, any_of, case, lit
from dq_ops.sql.kinds import aligned, inferred_kind
from dq_ops.sql.operators import MIRRORED, OPPOSITES, calculate, cast, compare, unify
from dq_ops.sql.primitives import Arithmetic, Comparison, Op
from dq_ops.sql.stored import readable
from dq_ops.sql.table import Table
from dq_ops.sql.types import INTEGER, NULL, WALL_CLOCK
from dq_ops.sql.user import dates, functions, json_access
from dq_ops.sql.user.casts import converted
from dq_ops.sql.user.syntax import (
    arguments,
    expect_only,
    function_name,
    path_of,
    quantified,
    spelled_out,
    unsupported,
    without_parens,
)

COMPARISONS: dict[str, Comparison] = {"eq": "=", "neq": "!=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
ARITHMETIC: dict[str, Arithmetic] = {"add": "+", "sub": "-", "mul": "*", "div": "/", "mod": "%"}


class Translator(ABC):
    """A method `_on_key` translates the SQLGlot node of that key. What has no method and no function is refused."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.mentioned: list[Column] = []

    @abstractmethod
    def column(self, path: list[str]) -> Column: ...

    @abstractmethod
    def aggregate(self, value: Expr, inputs: Sequence[Column], fault: Expr) -> Column: ...

    def selected(self) -> Expr:
        """The rows that aggregates are over."""
        return TRUE

    def unreadable(self, column: Column, reading: Expr) -> Expr:
        return column.fault | column.unreadable(reading)

    def translate(self, node: exp.Expr) -> Column:
        name = function_name(node)
        if path := path_of(node):
            self.mentioned.append(self.column(path))
            return self.mentioned[-1]
        if name in json_access.FUNCTIONS:
            return self._json(json_access.inside(node), json_access.FUNCTIONS[name])
        if name == "json_value":
            return self._json(json_access.inside(node), json_access.as_text)
        if name != "paren" and json_access.gives_json(node):
            raise SqlError(f"`{node.sql(dialect='duckdb'):.60}` is JSON; use ->> to get a member's value")
        if isinstance(node, exp.Anonymous) and name not in ("now", *functions.SCALARS, *functions.AGGREGATES):
            raise unsupported(node)
        if name in COMPARISONS:
            return self._comparison(node, COMPARISONS[name])
        if name in ARITHMETIC:
            return self._arithmetic(node, ARITHMETIC[name])
        if name in functions.AGGREGATES:
            return self._aggregate(node, self._derive(TRUE))
        if method := getattr(self, f"_on_{name}", None):
            return method(node)  # type: ignore[no-any-return]
        return self._call(name, node)

    def _derive(self, value: Operand, *inputs: Column, fault: Expr | None = None) -> Column:
        fault = any_of(column.fault for column in inputs) if fault is None else fault
        return Column(self.table, lit(value), sensitive=any(column.sensitive for column in inputs), fault=fault)

    def _faults(self, columns: Sequence[Column], readings: Sequence[Expr]) -> Expr:
        return any_of(map(self.unreadable, columns, readings))

    def _read(self, column: Column, letter: str) -> Expr:
        readings: dict[str, Callable[[], Expr]] = {
            "n": lambda: column.number,
            "r": lambda: column.real,
            "i": lambda: column.number if column.type.kind == "integer" else cast(column.number, INTEGER),
            "t": lambda: column.text,
            "b": lambda: column.boolean,
            "w": lambda: times.wall_clock(column.moment, self.table.zone),
            "z": lambda: column.instant,
            "m": lambda: column.moment,
            "v": lambda: column.value if column.type.kind == "array" else column.text,
            "s": lambda: column.value if column.type.kind == "binary" else column.text,
            "k": lambda: column.key,
            "o": lambda: column.ordered,
        }
        return readings[letter]()

    def _operands(
        self, node: exp.Expr, signature: str, nodes: Sequence[exp.Expr]
    ) -> tuple[list[Any], list[Column], Expr]:
        required = sum(letter.islower() for letter in signature)
        if not required <= len(nodes) <= len(signature):
            raise unsupported(node)
        values = []
        columns = []
        fault = FALSE
        for letter, operand in zip(signature.lower(), nodes, strict=False):
            column = self._derive(operand.name) if isinstance(operand, exp.Var) else self.translate(operand)
            columns.append(column)
            if letter != "c":
                reading = self._read(column, letter)
                values.append(reading)
                fault |= self.unreadable(column, reading)
            elif column.value.is_literal and column.value.detail is not None:
                values.append(column.value.detail)
            else:
                refusal = SqlError if operand.find(exp.Column) else RuleError  # a param may yet be given a value
                raise refusal(f"`{operand.sql(dialect='duckdb'):.40}` must be a constant here")
        return values, columns, fault

    def _call(self, name: str, node: exp.Expr) -> Column:
        if name not in functions.SCALARS:
            raise unsupported(node)
        signature, function = functions.SCALARS[name]
        values, columns, fault = self._operands(node, signature, arguments(node))
        result = function(*values)
        if name in functions.PARTIAL:
            fault |= result.is_null() & all_of(~column.missing for column in columns)
        return self._derive(result, *columns, fault=fault)

    def _aggregate(self, node: exp.Expr, within: Column) -> Column:
        name = function_name(node)
        nodes = arguments(node)
        if name == "count" and nodes and isinstance(nodes[0], exp.Distinct):
            name = "count_distinct"
            nodes = nodes[0].expressions
        elif name == "count" and (not nodes or isinstance(nodes[0], exp.Star)):
            nodes = [exp.true()]
        if any(operand.find(exp.AggFunc) for operand in nodes) and not node.find_ancestor(exp.Window):
            raise SqlError("an aggregate cannot hold another")
        signature, function = functions.AGGREGATES[name]
        mentioned_before = len(self.mentioned)
        values, columns, fault = self._operands(node, signature, nodes)
        if name in functions.SPREADS:
            # What a query calculates cannot be looked at beforehand, so the columns that go into it speak for it.
            sources = columns if all(value.per_row for value in values) else self.mentioned[mentioned_before:]
            extremes = [column.has_extremes for column in sources]
            function = partial(function, extremes=any(extremes))
        rows = self.selected() & within.value
        result = function(*(value.only(rows) if isinstance(value, Expr) else value for value in values))
        return self.aggregate(result, columns, within.fault | (fault & rows.is_true()))

    def _on_filter(self, node: exp.Filter) -> Column:
        if function_name(node.this) not in functions.AGGREGATES:
            raise unsupported(node)
        return self._aggregate(node.this, self.condition(node.expression.this))

    def _on_paren(self, node: exp.Paren) -> Column:
        return self.translate(node.this)

    def _on_literal(self, node: exp.Literal) -> Column:
        return self._derive(node.name if node.is_string else Decimal(node.name))

    def _on_boolean(self, node: exp.Boolean) -> Column:
        return self._derive(bool(node.this))

    def _on_null(self, node: exp.Null) -> Column:
        return self._derive(None)

    def _params(self, node: exp.Expr) -> list[Column]:
        params = self.table.context.params
        if params.get(node.name) is None:
            raise RuleError(f"the param :{node.name} has no value{did_you_mean(node.name, set(params) - {node.name})}")
        given = params[node.name]
        try:
            values = given if isinstance(given, list | tuple | set) else [given]
            scalars = [value if isinstance(value, timedelta) else as_scalar(value) for value in values]
        except ValueError as error:
            raise RuleError(f"the param :{node.name}: {error}") from None
        self.table.depends_on("param", node.name, sorted(map(repr, scalars)))
        return [self._derive(scalar) for scalar in scalars]

    def _on_placeholder(self, node: exp.Placeholder) -> Column:
        if len(values := self._params(node)) != 1:
            raise RuleError(f"the param :{node.name} is a list, so use it as `IN (:{node.name})`")
        return values[0]

    def _on_now(self, node: exp.Expr) -> Column:
        expect_only(node, "this")
        self.table.depends_on("now", self.table.context.now)
        return self._derive(self.table.context.now)

    _on_currenttimestamp = _on_now

    def _on_currentdate(self, node: exp.Expr) -> Column:
        expect_only(node)
        self.table.depends_on("now", self.table.context.now)
        return self._derive(times.date_of(lit(self.table.context.now), self.table.zone))

    def condition(self, node: exp.Expr) -> Column:
        column = self.translate(node)
        if column.type.numeric or (column.is_text and column.value.is_literal):
            raise RuleError(f"`{node.sql(dialect='duckdb'):.80}` is not a condition; compare it with something")
        return self._derive(column.boolean, column, fault=self.unreadable(column, column.boolean))

    def _on_not(self, node: exp.Not) -> Column:
        inner = self.condition(node.this)
        return self._derive(~inner.value, inner)

    def _on_and(self, node: exp.Connector) -> Column:
        """A fault does not count where another operand settles the answer, so `b = 0 OR a / b > 1` is a guard."""
        parts = [self.condition(part) for part in node.flatten()]
        conjunction = node.key == "and"
        settled = any_of((~part.value if conjunction else part.value).is_true() & ~part.fault for part in parts)
        value = (all_of if conjunction else any_of)(part.value for part in parts)
        return self._derive(value, *parts, fault=any_of(part.fault for part in parts) & ~settled)

    _on_or = _on_and

    def compare(self, left: Column, op: Comparison, right: Column) -> Column:
        readings = aligned([left, right], ordering=op not in ("=", "!="))
        return self._derive(left.compare(op, right), left, right, fault=self._faults([left, right], readings))

    def _comparison(self, node: exp.Expr, op: Comparison) -> Column:
        value = self.translate(node.this)
        quantifier = quantified(node.expression)
        if quantifier is None:
            return self.compare(value, op, self.translate(node.expression))
        is_all, members = quantifier
        if not is_all:
            return self.holds_for_any(value, op, members)
        exception = self.holds_for_any(value, OPPOSITES[op], members)
        return self._derive(~exception.value, exception)

    def holds_for_any(self, value: Column, op: Comparison, members: exp.Expr) -> Column:
        if isinstance(members, exp.Array):
            return self._among(value, op, members.expressions)
        if isinstance(members, exp.Placeholder):
            return self._among(value, op, [members])
        array = self.translate(members)
        if array.type.kind != "array":
            raise RuleError("ANY and ALL take a list such as [1, 2], a param, an array or a subquery")
        return self._in_array(value, op, array)

    def _on_between(self, node: exp.Between) -> Column:
        expect_only(node, "this", "low", "high")
        value, low, high = map(self.translate, arguments(node))
        above = self.compare(value, ">=", low)
        below = self.compare(value, "<=", high)
        return self._derive(above.value & below.value, above, below)

    def _on_nullsafeeq(self, node: exp.Binary) -> Column:
        left = self.translate(node.this)
        right = self.translate(node.expression)
        equal = self.compare(left, "=", right)
        same = equal.value.is_true() | (left.missing & right.missing)
        return self._derive(same if node.key == "nullsafeeq" else ~same, equal)

    _on_nullsafeneq = _on_nullsafeeq

    def _on_is(self, node: exp.Is) -> Column:
        if isinstance(node.expression, exp.Null):
            column = self._tested_for_null(node.this)
            result = self._derive(column.missing, column)
        elif isinstance(node.expression, exp.Boolean):
            column = self.condition(node.this)
            result = self._derive((column.value if node.expression.this else ~column.value).is_true(), column)
        else:
            raise unsupported(node)
        return self._derive(~result.value, result) if node.args.get("negate") else result

    def _tested_for_null(self, node: exp.Expr) -> Column:
        """An object or an array in JSON has no text, but is there."""
        node = without_parens(node)
        if function_name(node) in json_access.GIVING_TEXT:
            return self._json(json_access.inside(node), json_access.has_value)
        if function_name(node) != "json_value" and json_access.gives_json(node):
            return self._json(json_access.member_of(node), json_access.is_there)
        return self.translate(node)

    def _json(self, member: json_access.Member, reading: json_access.Reading) -> Column:
        return self.read_json(self.translate(member.text), partial(self._member, member, reading))

    def _member(self, member: json_access.Member, reading: json_access.Reading, text: Column) -> Column:
        value, fault = reading(text, member)
        return Column(text.table, value.shared(), sensitive=text.sensitive, fault=text.fault | fault)

    def read_json(self, text: Column, read: Callable[[Column], Column]) -> Column:
        if not text.value.per_row:
            raise RuleError("take the members of JSON inside the aggregate, and not of its result")
        return read(text)

    def _on_in(self, node: exp.In) -> Column:
        expect_only(node, "this", "expressions", "field")
        if isinstance(node.this, exp.Tuple):
            return self.translate(spelled_out(node))
        members = node.expressions or [node.args.get("field") or exp.null()]
        return self._among(self.translate(node.this), "=", members)

    def _among(self, value: Column, op: Comparison, nodes: Sequence[exp.Expr]) -> Column:
        members = []
        for listed in nodes:
            members += self._params(listed) if isinstance(listed, exp.Placeholder) else [self.translate(listed)]
        # As in `values`, a NULL is ignored: it would make NOT IN select nothing.
        tests = [self.compare(value, op, member) for member in members if member.type != NULL]
        found = any_of(test.value for test in tests)
        return self._derive(found, *tests, fault=any_of(test.fault for test in tests) & ~found.is_true())

    def _on_like(self, node: exp.Expr, escape: str = "") -> Column:
        (text, like), columns, fault = self._operands(node, "tc", arguments(node))
        flags = "(?i)" if node.key == "ilike" else ""
        found = text.matches(flags + like_to_regex(str(like), escape))
        return self._derive(~found if node.args.get("negate") else found, *columns, fault=fault)

    _on_ilike = _on_like

    def _on_escape(self, node: exp.Escape) -> Column:
        if node.this.key not in ("like", "ilike") or len(node.expression.name) != 1:
            raise unsupported(node)
        return self._on_like(node.this, node.expression.name)

    def _on_pad(self, node: exp.Pad) -> Column:
        return self._call("lpad" if node.args.get("is_left") else "rpad", node)

    def _on_attimezone(self, node: exp.AtTimeZone) -> Column:
        operands = [node.args["zone"].copy(), node.this.copy()]
        return self._call("timezone", exp.Anonymous(this="timezone", expressions=operands))

    def _on_isnan(self, node: exp.Expr) -> Column:
        raise SqlError("NaN is a missing value here, so write IS NULL for isnan")

    def _on_trim(self, node: exp.Trim) -> Column:
        side = node.text("position").upper()
        return self._call({"LEADING": "ltrim", "TRAILING": "rtrim"}.get(side, "trim"), node)

    def _choose(self, branches: Sequence[tuple[Column, Column]], otherwise: Column) -> Column:
        whens = [when for when, _ in branches]
        options = [*(then for _, then in branches), otherwise]
        readings = aligned(options)
        value = case(*zip((when.value for when in whens), readings[:-1], strict=True), otherwise=readings[-1])
        # A fault counts only in the conditions that are reached, and in the option that is chosen.
        faults = list(map(self.unreadable, options, readings))
        fault = any_of([*faults, *(when.fault for when in whens)])
        if fault is not FALSE:
            steps = []
            for when, option_fault in zip(whens, faults[:-1], strict=True):
                steps += [(when.fault, TRUE), (when.value, option_fault)]
            fault = case(*steps, otherwise=faults[-1])
        return self._derive(value, *options, fault=fault.is_true())

    def _on_case(self, node: exp.Case) -> Column:
        def when(test: exp.Expr) -> Column:
            if node.this:
                return self.compare(self.translate(node.this), "=", self.translate(test))
            return self.condition(test)

        branches = [(when(branch.this), self.translate(branch.args["true"])) for branch in node.args["ifs"]]
        return self._choose(branches, self.translate(node.args.get("default") or exp.null()))

    def _on_if(self, node: exp.If) -> Column:
        otherwise = node.args.get("false") or exp.null()
        return self._on_case(exp.Case(ifs=[node.copy()], default=otherwise.copy()))

    def _on_coalesce(self, node: exp.Coalesce) -> Column:
        *firsts, last = map(self.translate, arguments(node))
        return self._choose([(self._derive(~column.missing, column), column) for column in firsts], last)

    def _on_nullif(self, node: exp.Nullif) -> Column:
        value, other = map(self.translate, arguments(node))
        equal = self.compare(value, "=", other)
        return replace(value, value=value.value.only(~equal.value.is_true()), fault=equal.fault)

    def _on_greatest(self, node: exp.Func) -> Column:
        columns = [self.translate(operand) for operand in arguments(node)]
        readings = aligned(columns, ordering=True)
        alike = unify(*readings)
        op: Op = "greatest" if isinstance(node, exp.Greatest) else "least"
        best = reduce(lambda a, b: Expr(op, a.type, a, b), alike)
        return self._derive(best, *columns, fault=self._faults(columns, readings))

    _on_least = _on_greatest

    def _quantity(self, column: Column, op: Arithmetic) -> Expr:
        kind = inferred_kind([column]) if column.undeclared_text and op in "+-" else column.kind
        if kind == "date":
            return times.date_of(column.moment, self.table.zone)
        if kind in ("timestamp", "time", "duration"):
            return column.as_kind(kind)
        return column.factor if op == "*" else column.number

    def _arithmetic(self, node: exp.Expr, op: Arithmetic) -> Column:
        first, second = node.iter_expressions()
        if op == "+" and isinstance(first, exp.Interval):
            first, second = second, first
        if isinstance(second, exp.Interval) and op in "+-":
            return self._shifted(self.translate(first), op, second)
        columns = [self.translate(first), self.translate(second)]
        readings = [self._quantity(column, op) for column in columns]
        left, right = readings
        if any(side.type.kind in ("timestamp", "duration") for side in readings):
            left, right = (times.instant(side, self.table.zone) if side.type.dated else side for side in readings)
        result = calculate(left, op, right).shared()
        undefined = result.is_null() & left.is_present() & right.is_present()
        return self._derive(result, *columns, fault=self._faults(columns, readings) | undefined)

    def _interval(self, node: exp.Interval) -> tuple[Expr, Expr, Column]:
        count = self.translate(node.this)
        if count.is_text and count.value.is_literal:
            return *dates.interval(count.value.detail, node.text("unit")), count
        number = self._read(count, "i")
        return *dates.interval(number, node.text("unit")), replace(count, fault=self.unreadable(count, number))

    def _on_interval(self, node: exp.Interval) -> Column:
        months, fixed, count = self._interval(node)
        if months is not lit(0):
            raise SqlError("months and years have no fixed length; add them to a date instead")
        return self._derive(fixed, count)

    def _shifted(self, column: Column, op: Arithmetic, node: exp.Interval) -> Column:
        months, fixed, count = self._interval(node)
        reading = column.value if column.type.kind in ("time", "duration") else column.moment
        moment = reading
        if months is not lit(0):
            wall = times.wall_clock(reading, self.table.zone)
            moment = Expr("add_months", WALL_CLOCK, wall, calculate(lit(0), op, months))
        if moment.type.dated:
            moment = times.instant(moment, self.table.zone)
        fault = count.fault | self.unreadable(column, reading)
        return self._derive(calculate(moment, op, fixed), column, count, fault=fault)

    def _on_cast(self, node: exp.Cast) -> Column:
        expect_only(node, "this", "to", "safe")
        if json_access.gives_json(node.this) and not node.to.is_type(*exp.DataType.TEXT_TYPES):
            column = self._json(json_access.member_of(node.this), json_access.as_text)
        else:  # as text, a JSON string has its quotes in some dialects and not in others
            column = self.translate(node.this)
        if node.to.is_type(*exp.DataType.TEXT_TYPES):
            return replace(self._derive(column.text, column), declared=ColumnType(type="text"))
        if column.type == NULL:
            return column
        value = converted(column, node.to)
        if node.key == "trycast":
            return self._derive(value, column)
        fault = self.unreadable(column, value) | (value.is_null() & ~column.missing)
        return self._derive(value, column, fault=fault)

    _on_trycast = _on_cast

    def _array(self, node: exp.Expr) -> Column:
        if (array := self.translate(node.this)).type.kind != "array":
            raise RuleError(f"{array.name} is not an array")
        return array

    def _on_bracket(self, node: exp.Bracket) -> Column:
        array = self._array(node)
        (index,), _, fault = self._operands(node, "i", node.expressions)
        position = case((index < 0, array.value.length() + index + 1), otherwise=index)
        item = Expr("item", array.type.item or NULL, array.value, position.only(position > 0))
        return self._derive(readable(item), array, fault=array.fault | fault)

    def _on_arraycontains(self, node: exp.ArrayContains) -> Column:
        array = self._array(node)
        return self._in_array(self.translate(node.expression), "=", array)

    def _in_array(self, wanted: Column, op: Comparison, array: Column) -> Column:
        variable = Expr("variable", array.type.item or NULL, detail=0)
        each_item = replace(self._derive(readable(variable)), declared=ColumnType(type="text"))
        item, sought = aligned([each_item, wanted])
        is_match = compare(item, MIRRORED[op], sought).is_true()
        found = ~Expr("every", TRUE.type, array.value, variable, ~is_match)
        fault = array.fault | self.unreadable(wanted, sought)
        return self._derive(found.only(~array.missing & ~wanted.missing), array, wanted, fault=fault)
