"""The SQL in a check, as ours: its table is `data`, other tables are refs, and variables are params."""

import re
from dataclasses import dataclass

from sqlglot import exp

from dq_ops.sql.table import DATA
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.soda.variables import CLOCKS, REFERENCE, Variables, as_number
from dq_ops.suite.formats.sql import parsed, stored_tables, written

# A variable is given to the parser as a name, so that we learn where it stands.
MARK = re.compile(r"__variable_(\w+?)_ends__")
TAKES_VALUES = (exp.Binary, exp.Between, exp.In, exp.Cast, exp.Neg)


def both(*conditions: str | None) -> str | None:
    given = [condition for condition in conditions if condition]
    if len(given) < 2:
        return given[0] if given else None
    return " AND ".join(f"({each})" if re.search(r"\bOR\b", each) else each for each in given)


def ref_name(table: str) -> str:
    name = table.rpartition(".")[2]
    return f"{name}_table" if name.casefold() == DATA else name


@dataclass(frozen=True)
class UserSql:
    table: str
    """Its name, after as much of its database and schema as is known."""
    dialect: str | None
    variables: Variables

    def tree(self, text: str) -> exp.Expr:
        if not isinstance(text, str) or not text.strip():
            raise NotImportedError("its SQL is empty or is not text")
        marked = REFERENCE.sub(r"__variable_\1_ends__", text)
        if "${" in marked:
            raise NotImportedError("its SQL has a template, which is never run; use a plain variable")
        try:
            tree = parsed(marked, self.dialect).transform(self._as_param)
            if not any(_is_marked(node) for node in tree.walk()):
                return tree
        except NotImportedError:
            if marked == text:
                raise
        return parsed(str(self.variables.filled(text)), self.dialect)

    def _as_param(self, node: exp.Expr) -> exp.Expr:
        if node.is_string and MARK.search(node.name) and not isinstance(node.parent, exp.Interval):
            pieces = enumerate(MARK.split(node.name))
            parts = [_param(piece) if index % 2 else exp.Literal.string(piece) for index, piece in pieces if piece]
            joined = parts[0]
            for part in parts[1:]:
                joined = exp.DPipe(this=joined, expression=part)
            return joined if len(parts) == 1 else exp.paren(joined)
        if isinstance(node, exp.Column) and (found := MARK.fullmatch(node.name)) and self._is_value(node, found[1]):
            return _param(found[1])
        return node

    def _is_value(self, node: exp.Column, name: str) -> bool:
        """Without quotes, a variable may as well hold a column's name or a condition."""
        if node.table or node.this.quoted:
            return False
        if name in self.variables.defaults:
            return as_number(self.variables.defaults[name]) is not None and isinstance(node.parent, TAKES_VALUES)
        is_operand = isinstance(node.parent, TAKES_VALUES) and not isinstance(node.parent, exp.Connector)
        return name in CLOCKS or (is_operand and node.arg_key != "this")

    def expression(self, text: str) -> str:
        return written(self.expression_tree(text))

    def expression_tree(self, text: str) -> exp.Expr:
        """A condition or a value, over the rows of the table."""
        tree = self.tree(text)
        if tree.find(exp.Select):
            return self._with_refs(tree)
        return unqualified(tree, ref_name(self.table))

    def query(self, text: str) -> exp.Query:
        tree = self._with_refs(self.tree(text))
        if not isinstance(tree, exp.Query):
            raise NotImportedError("its SQL is not a SELECT")
        return tree.unnest()  # type: ignore[return-value]

    def is_own(self, table: exp.Table) -> bool:
        theirs = [part.name.casefold() for part in reversed(table.parts)]
        ours = reversed(self.table.casefold().split("."))
        return all(a == b or MARK.search(a) for a, b in zip(theirs, ours, strict=False))

    def _with_refs(self, tree: exp.Expr) -> exp.Expr:
        if any(cte.alias.casefold() == DATA for cte in tree.find_all(exp.CTE)):
            raise NotImportedError("its SQL has a `WITH data`, and that is our name for the table; rename it")
        schemas: dict[str, str] = {}
        for table in stored_tables(tree):
            name = table.name
            if self.is_own(table):
                ours = DATA
            elif name.casefold() == ref_name(self.table).casefold():
                ours = f"{table.db}_{name}"
            else:
                ours = ref_name(name)
            if table.db and schemas.setdefault(ours.casefold(), table.db.casefold()) != table.db.casefold():
                raise NotImportedError(f"its SQL reads two tables named `{name}`; write a `query` with a ref for each")
            if ours != name and not table.alias and _qualifies_columns(tree, name):
                table.set("alias", exp.TableAlias(this=table.this.copy()))
            table.set("this", exp.to_identifier(ours))
            table.set("db", None)
            table.set("catalog", None)
        return tree


def unqualified(tree: exp.Expr, table: str) -> exp.Expr:
    for column in tree.find_all(exp.Column):
        if column.table.casefold() == table.casefold():
            for part in ("table", "db", "catalog"):
                column.set(part, None)
    return tree


def _qualifies_columns(tree: exp.Expr, table: str) -> bool:
    return any(column.table.casefold() == table.casefold() for column in tree.find_all(exp.Column))


def _param(name: str) -> exp.Expr:
    return exp.CurrentTimestamp() if name in CLOCKS else exp.var(f":{name}")


def _is_marked(node: exp.Expr) -> bool:
    """A table's schema and database do not count, since they are dropped."""
    if isinstance(node.parent, exp.Table) and node.arg_key in ("db", "catalog"):
        return False
    return isinstance(node.args.get("this"), str) and "__variable_" in node.this.lower()
