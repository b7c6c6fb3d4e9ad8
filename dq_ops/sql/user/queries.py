"""A user's SELECT over `data` and the refs, rebuilt clause by clause under names of our own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

from sqlglot import exp

from dq_ops.model.errors import RuleError, SqlError, did_you_mean
from dq_ops.sql.column import Column, Subquery
from dq_ops.sql.expr import FALSE, TRUE, Expr, all_of, coalesce
from dq_ops.sql.kinds import aligned
from dq_ops.sql.names import find_name
from dq_ops.sql.operators import compare, unify
from dq_ops.sql.primitives import Comparison
from dq_ops.sql.relations import Statement
from dq_ops.sql.table import DATA, Table
from dq_ops.sql.types import BOOLEAN, INTEGER, NULL
from dq_ops.sql.user import functions
from dq_ops.sql.user.fragments import listed, projection, sql
from dq_ops.sql.user.syntax import arguments, expect_only, function_name, parse, unsupported
from dq_ops.sql.user.translator import Translator
from dq_ops.sql.user.windows import frame_clause, windowed

JOINS = {"", "INNER", "CROSS", "LEFT", "RIGHT", "FULL", "LEFT OUTER", "RIGHT OUTER", "FULL OUTER"}


@dataclass(frozen=True)
class Select:
    statement: Expr
    """Its columns are v0, v1 and so on."""
    columns: list[Column]
    chosen: list[bool]
    """Whether the query names each column, and does not just take it with a star."""

    def seen_from(self, alias: str) -> list[Column]:
        return [_outside(column, alias, position) for position, column in enumerate(self.columns)]


def _outside(column: Column, alias: str, position: int) -> Column:
    return replace(column, value=sql(f"{alias}.v{position}", type=column.type), fault=FALSE, written=None)


def _output(value: Expr, alias: str, outputs: list[Expr]) -> Expr:
    if value not in outputs:
        outputs.append(value)
    return sql(f"{alias}.v{outputs.index(value)}", type=value.type)


@dataclass
class _From:
    """One table of a FROM clause."""

    name: str
    names: Sequence[str]
    column: Callable[[str], Column]
    has: Callable[[str], bool]
    text: Callable[[], Expr]
    """Asked for last, when it is known which columns are read."""


@dataclass
class Query:
    table: Table
    unreadable: dict[tuple[Table, Expr], str] = field(default_factory=dict)
    """Rows that the query would pass over because it cannot read them, and the column at fault."""
    numbers: Iterator[int] = field(default_factory=count)
    readings: dict[Expr, list[Expr]] = field(default_factory=dict)
    """For a column of a FROM clause, the readings of it that its subquery supplies too."""

    def compile(self, text: str) -> Select:
        if not isinstance(node := parse(text), exp.Query):
            raise SqlError("a query must be one SELECT")
        return self.select(node, None, {})

    def alias(self) -> str:
        return f"q{next(self.numbers)}"

    def supplied(self, column: Column, alias: str, outputs: list[Expr]) -> Column:
        """A subquery's column as the query sees it. Its `outputs` grow with what the query reads."""
        outside = _output(column.value, alias, outputs)
        subquery = Subquery(outside, column.value, partial(self._export, outside, alias, outputs))
        return replace(column, value=outside, fault=FALSE, written=None, subquery=subquery)

    def _export(self, column: Expr, alias: str, outputs: list[Expr], reading: Expr) -> Expr:
        exported = _output(reading, alias, outputs)
        self.readings.setdefault(column, []).append(exported)
        return exported

    def select(self, node: exp.Expr, outer: "_Scope | None", named: dict[str, Select]) -> Select:
        if clause := node.args.get("with_"):
            expect_only(clause, "expressions")
            for cte in clause.expressions:
                select = _renamed(self.select(cte.this, outer, named), cte)
                named = named | {cte.alias.casefold(): select}
        if isinstance(node, exp.Subquery):
            expect_only(node, "this", "alias", "with_")
            return _renamed(self.select(node.this, outer, named), node)
        if isinstance(node, exp.Select):
            return _Scope(self, outer, named).select(node)
        if not isinstance(node, exp.SetOperation):
            raise unsupported(node)
        return self._set_operation(node, outer, named)

    def _set_operation(self, node: exp.SetOperation, outer: "_Scope | None", named: dict[str, Select]) -> Select:
        expect_only(node, "this", "expression", "distinct", "with_")
        sides = [(self.select(side, outer, named), self.alias()) for side in (node.this, node.expression)]
        left, right = (side.seen_from(alias) for side, alias in sides)
        if len(left) != len(right):
            raise RuleError(f"both sides of {node.key.upper()} must have as many columns")
        scope = _Scope(self, outer, named)
        pairs = [unify(*scope.align(pair)) for pair in zip(left, right, strict=True)]
        first, second = (
            sql("SELECT", projection([pair[n] for pair in pairs]), "FROM (", side.statement, f") {alias}")
            for n, (side, alias) in enumerate(sides)
        )
        columns = [
            replace(a, value=pair[0], sensitive=a.sensitive or b.sensitive, origin=None)
            for a, b, pair in zip(left, right, pairs, strict=True)
        ]
        operator = node.key.upper() + ("" if node.args.get("distinct") else " ALL")
        return Select(sql(first, operator, second), columns, sides[0][0].chosen)


def _renamed(select: Select, node: exp.Expr) -> Select:
    columns = [replace(c, name=name) for c, name in zip(select.columns, node.alias_column_names, strict=False)]
    return replace(select, columns=columns + select.columns[len(columns) :])


class _Scope(Translator):
    def __init__(self, query: Query, outer: "_Scope | None", named: dict[str, Select]) -> None:
        super().__init__(query.table)
        self.query = query
        self.outer = outer
        self.named = named
        self.tables: list[_From] = []
        self.merged: dict[str, Column] = {}  # the columns of USING
        self.aliases: dict[str, Column] = {}

    def aggregate(self, value: Expr, inputs: Sequence[Column], fault: Expr) -> Column:
        return self._derive(value, *inputs, fault=FALSE)

    def unreadable(self, column: Column, reading: Expr) -> Expr:
        if column.origin and column.unreadable(reading) is not FALSE:
            origin = replace(column.origin, declared=column.declared)
            self.query.unreadable[origin.table, origin.unreadable(origin.as_kind(reading.type.kind))] = origin.name
        return super().unreadable(column, reading)

    def align(self, columns: Sequence[Column], ordering: bool = False) -> list[Expr]:
        readings = aligned(columns, ordering)
        self._faults(columns, readings)
        return readings

    def compare(self, left: Column, op: Comparison, right: Column) -> Column:
        if op != "=" or not (left.is_text and right.is_text) or left.declared or right.declared:
            return super().compare(left, op, right)
        return self._derive(left.value.eq(right.value), left, right)  # as written, so that a join can hash it

    def column(self, path: list[str]) -> Column:
        name = ".".join(path)
        if "[*]" in name:
            raise SqlError("a query cannot use [*]; use an `expression` rule")
        for table in self.tables:
            if len(path) > 1 and table.name == path[0].casefold():
                return table.column(".".join(path[1:]))
        if name.casefold() in self.merged:
            return self.merged[name.casefold()]
        holders = [table for table in self.tables if table.has(name)]
        if len(holders) > 1:
            raise RuleError(f"several tables have {name!r}; say which, as in {holders[0].name}.{name}")
        if holders:
            return holders[0].column(name)
        if name.casefold() in self.aliases:
            return self.aliases[name.casefold()]
        if self.outer:
            return self.outer.column(path)
        known = [each for table in self.tables for each in table.names]
        raise RuleError(f"no column {name!r}{did_you_mean(name, known)}")

    def _from(self, node: exp.Expr) -> _From:
        name = node.alias_or_name.casefold()
        alias = self.query.alias()
        if isinstance(node, exp.Subquery):
            return _from_select(self.query, name, alias, self.query.select(node, self.outer, self.named))
        if not isinstance(node, exp.Table) or not isinstance(node.this, exp.Identifier) or node.alias_column_names:
            raise unsupported(node)
        expect_only(node, "this", "alias")
        if node.name.casefold() in self.named:
            return _from_select(self.query, name, alias, self.named[node.name.casefold()])
        bound = list(self.table.context.schemas)
        position = find_name(node.name, bound)
        source = node.name if position is None else bound[position]
        table = self.table if source == DATA else self.table.ref(source)
        return _from_table(self.query, name, alias, table)

    def _join(self, node: exp.Join) -> Callable[[], Expr]:
        expect_only(node, "this", "side", "kind", "on", "using")
        table = self._from(node.this)
        kind = f"{node.side} {node.kind}".strip()
        shared = [(self.column([name.name]), table.column(name.name)) for name in node.args.get("using") or []]
        self.tables.append(table)
        on = all_of(self.compare(ours, "=", theirs).value for ours, theirs in shared)
        if node.args.get("on"):
            on &= self.condition(node.args["on"]).value
        for ours, theirs in shared:
            either = ours
            if node.side in ("RIGHT", "FULL"):
                either = replace(ours, value=coalesce(*aligned([ours, theirs])))
            self.merged[theirs.name.casefold()] = either
        if node.kind in ("SEMI", "ANTI"):
            self.tables.pop()
            test = "EXISTS" if node.kind == "SEMI" else "NOT EXISTS"
            return lambda: sql(test, "(SELECT 1 FROM", table.text(), "WHERE", on, ")", type=BOOLEAN)
        if kind not in JOINS:
            raise unsupported(node)
        return lambda: sql(node.side, "JOIN", table.text(), "ON", on)

    def _outputs(self, node: exp.Select) -> Iterator[tuple[Column, exp.Expr]]:
        for item in node.expressions:
            if not item.is_star or isinstance(item, exp.Subquery):
                column = replace(self.translate(item.unalias()), name=item.alias_or_name or item.sql(dialect="duckdb"))
                self.aliases[column.name.casefold()] = column
                yield column, item
                continue
            expect_only(item if isinstance(item, exp.Star) else item.this)
            tables = [table for table in self.tables if item.text("table").casefold() in ("", table.name)]
            if not tables:
                raise unsupported(item)
            seen: set[str] = set()
            for table, name in [(each, name) for each in tables for name in each.names]:
                merged = self.merged.get(name.casefold()) if len(tables) > 1 else None
                if not (merged and name.casefold() in seen):
                    yield merged or table.column(name), item
                seen.add(name.casefold())

    def select(self, node: exp.Select) -> Select:
        clauses = "expressions", "from_", "joins", "where", "group", "having", "qualify", "order", "limit"
        expect_only(node, *clauses, "distinct", "with_")
        self.tables = [self._from(node.args["from_"].this)] if node.args.get("from_") else []
        joins = [self._join(join) for join in node.args.get("joins") or []]
        where = self._filter(node.args.get("where"))
        outputs = list(self._outputs(node))
        columns = [column for column, _ in outputs]
        having = self._filter(node.args.get("having"))
        qualify = self._filter(node.args.get("qualify"))
        limit = self._limit(node, columns, qualify)  # before the grouping, which must know of every reading
        tail = self._group(node.args.get("group"), outputs)
        if having is not TRUE:
            tail.append(sql("HAVING", having))
        tail += limit
        if distinct := node.args.get("distinct"):
            expect_only(distinct)
        joined = [join() for join in joins]
        where = all_of([where, *(test for test in joined if test.type == BOOLEAN)])
        source: list[Expr | str] = ["FROM", self.tables[0].text()] if self.tables else []
        source += [join for join in joined if join.type != BOOLEAN]
        head = "SELECT DISTINCT" if distinct else "SELECT"
        values = [column.key for column in columns]
        columns = [replace(column, value=value) for column, value in zip(columns, values, strict=True)]
        if qualify is TRUE:
            statement = sql(head, projection(values), *source, "WHERE", where, *tail)
        else:
            inner = sql("SELECT", projection([*values, qualify]), *source, "WHERE", where, *tail)
            kept = ", ".join(f"v{position}" for position in range(len(values)))
            statement = sql(head, kept, "FROM (", inner, f") {self.query.alias()} WHERE v{len(values)}")
        return Select(statement, columns, [not item.is_star for _, item in outputs])

    def _limit(self, node: exp.Select, columns: Sequence[Column], qualify: Expr) -> list[Expr | str]:
        """With its ORDER BY, which without a limit changes nothing."""
        limit = node.args.get("limit")
        if not limit:
            return []
        if qualify is not TRUE or not isinstance(limit, exp.Limit) or not limit.expression.is_int:
            raise unsupported(limit)
        return [*self._order(node.args.get("order"), columns), f"LIMIT {int(limit.expression.name)}"]

    def _filter(self, clause: exp.Expr | None) -> Expr:
        """The outermost query returns the bad rows, so there a division by zero keeps its row."""
        if clause is None:
            return TRUE
        test = self.condition(clause.this)
        outermost = clause.parent is not None and clause.parent.find_ancestor(exp.Select, exp.CTE) is None
        return test.value | test.fault if outermost else test.value

    def _positional(self, node: exp.Expr, columns: Sequence[Column]) -> Column:
        if node.is_int and not 0 < int(node.name) <= len(columns):
            raise RuleError(f"the query has no column number {node.name}")
        return columns[int(node.name) - 1] if node.is_int else self.translate(node)

    def _group(self, clause: exp.Expr | None, outputs: Sequence[tuple[Column, exp.Expr]]) -> list[Expr | str]:
        if clause is None:
            return []
        expect_only(clause, "expressions", "all")
        keys = [self._positional(key, [column for column, _ in outputs]) for key in clause.expressions]
        if clause.args.get("all"):
            keys += [column for column, item in outputs if not item.find(exp.AggFunc)]
        varying = [key.key for key in keys if not key.value.is_literal]
        # A reading follows from its column and splits no group, but engines cannot know that.
        readings = [reading for key in varying for reading in self.query.readings.get(key, [])]
        varying += dict.fromkeys(readings)
        return ["GROUP BY", listed(varying)] if varying else []

    def _order(self, clause: exp.Expr | None, columns: Sequence[Column] = ()) -> list[Expr | str]:
        keys = []
        for item in clause.expressions if clause else []:
            column = self._positional(item.this, columns)
            self.unreadable(column, column.ordered)
            direction = "DESC" if item.args.get("desc") else "ASC"
            keys.append(sql(column.ordered, direction, "NULLS FIRST" if item.args.get("nulls_first") else "NULLS LAST"))
        return ["ORDER BY", listed(keys)] if keys else []

    def _on_window(self, node: exp.Window) -> Column:
        expect_only(node, "this", "partition_by", "order", "spec", "over")
        keys = [self.translate(key).key for key in node.args.get("partition_by") or []]
        partition: list[Expr | str] = ["PARTITION BY", listed(keys)] if keys else []
        over = sql("OVER (", *partition, *self._order(node.args.get("order")), frame_clause(node.args.get("spec")), ")")
        name = function_name(node.this)
        if name in ("rownumber", "rank", "denserank"):
            call = {"rownumber": "row_number", "denserank": "dense_rank"}.get(name, name)
            return self._derive(sql(f"{call}()", over, type=INTEGER))
        if name in ("lag", "lead"):
            first, *steps = arguments(node.this)
            if len(steps) > 1 or not all(step.is_int for step in steps):
                raise unsupported(node.this)
            column = self.translate(first)
            distance = int(steps[0].name) if steps else 1
            value = sql(f"{name}(", column.value, f", {distance})", over, type=column.type)
            return replace(column, value=value, fault=FALSE)
        if isinstance(node.this, exp.FirstValue | exp.LastValue | exp.IgnoreNulls | exp.RespectNulls):
            return self._end_of_frame(node.this, over)
        if name not in (*functions.AGGREGATES, "filter"):
            raise unsupported(node.this)
        column = self.translate(node.this)
        return replace(column, value=windowed(column.value, over))

    def _end_of_frame(self, node: exp.Expr, over: Expr) -> Column:
        function = node if isinstance(node, exp.FirstValue | exp.LastValue) else node.this
        if not isinstance(function, exp.FirstValue | exp.LastValue):
            raise unsupported(node)
        column = self.translate(function.this)
        is_first = isinstance(function, exp.FirstValue)
        if not isinstance(node, exp.IgnoreNulls):
            value = sql("first_value(" if is_first else "last_value(", column.value, ")", over, type=column.type)
        elif column.type.nested:
            raise RuleError("IGNORE NULLS takes no array, struct or map")
        else:
            value = Expr("first_present" if is_first else "last_present", column.type, column.value, over)
        return replace(column, value=value, fault=FALSE)

    def read_json(self, text: Column, read: Callable[[Column], Column]) -> Column:
        """The subquery that supplies the text works it out, since here it would be megabytes of SQL."""
        if text.value.per_row:  # a constant
            return read(text)
        supplier = text.subquery
        if supplier is None or supplier.outside is not text.value:
            raise RuleError("in a query, take the members of JSON from a column; select other text in a subquery first")
        inside = read(replace(text, value=supplier.inside, subquery=None, fault=FALSE))
        outside = supplier.export(inside.value)

        def export(reading: Expr) -> Expr:
            exported = supplier.export(reading)
            self.query.readings.setdefault(outside, []).append(exported)
            return exported

        origin = None
        fault = FALSE
        if text.origin:
            origin = replace(read(text.origin), name=text.origin.name)
            if origin.fault is not FALSE:
                self.query.unreadable[origin.table, origin.fault] = origin.name
        elif inside.fault is not FALSE:
            fault = export(inside.fault).is_true()
        subquery = Subquery(outside, inside.value, export)
        return replace(inside, value=outside, fault=fault, origin=origin, subquery=subquery)

    def _subquery(self, node: exp.Expr) -> Select:
        select = self.query.select(node, self, self.named)
        if len(select.columns) != 1:
            raise RuleError("a subquery used as a value must have one column")
        return select

    def _on_subquery(self, node: exp.Subquery) -> Column:
        select = self._subquery(node)
        (column,) = select.columns
        return replace(column, value=sql("(", select.statement, ")", type=column.type), fault=FALSE)

    def _on_exists(self, node: exp.Exists) -> Column:
        select = self.query.select(node.this, self, self.named)
        return self._derive(sql("EXISTS (", select.statement, ")", type=BOOLEAN))

    def _on_in(self, node: exp.In) -> Column:
        if not node.args.get("query"):
            return super()._on_in(node)
        sought = node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this]
        values = list(map(self.translate, sought))
        return self._in_subquery(values, "=", node.args["query"])

    def holds_for_any(self, value: Column, op: Comparison, members: exp.Expr) -> Column:
        if isinstance(members, exp.Query):
            return self._in_subquery([value], op, members)
        return super().holds_for_any(value, op, members)

    def _in_subquery(self, values: Sequence[Column], op: Comparison, query: exp.Expr) -> Column:
        select = self.query.select(query, self, self.named)
        alias = self.query.alias()
        if len(values) != len(select.columns):
            raise RuleError(f"the subquery must have {len(values)} column{'s' * (len(values) > 1)}")
        ordering = op not in ("=", "!=")
        pairs = [self.align(pair, ordering) for pair in zip(values, select.seen_from(alias), strict=True)]
        same = all_of(compare(ours, op, theirs) for ours, theirs in pairs)
        # Spelled with EXISTS, since one NULL in the subquery would make NOT IN select nothing.
        found = sql("EXISTS (SELECT 1 FROM (", select.statement, f") {alias} WHERE", same, ")", type=BOOLEAN)
        return self._derive(found | FALSE.only(all_of(ours.is_present() for ours, _ in pairs)), *values)


def _from_select(query: Query, name: str, alias: str, select: Select) -> _From:
    names = [column.name for column in select.columns]
    slots = [Expr("slot", column.type, detail=position) for position, column in enumerate(select.columns)]
    outputs = list(slots)

    def column(wanted: str) -> Column:
        position = find_name(wanted, names)
        if position is None:
            raise RuleError(f"no column {wanted!r} in {name or 'the subquery'}{did_you_mean(wanted, names)}")
        return query.supplied(replace(select.columns[position], value=slots[position]), alias, outputs)

    def text() -> Expr:
        statement = select.statement
        if len(outputs) > len(slots):
            statement = Expr("rows", NULL, detail=(Statement(statement), tuple(outputs)))
        return sql("(", statement, f") {alias}")

    return _From(name, names, column, lambda wanted: find_name(wanted, names) is not None, text)


def _from_table(query: Query, name: str, alias: str, table: Table) -> _From:
    outputs = [TRUE]

    def column(wanted: str) -> Column:
        origin = table.column(wanted)
        return replace(query.supplied(origin, alias, outputs), origin=origin)

    def text() -> Expr:
        return sql("(", Expr("rows", NULL, detail=(table.selected_rows, tuple(outputs))), f") {alias}")

    return _From(name, table.schema.names, column, table.has, text)
