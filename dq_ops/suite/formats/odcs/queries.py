"""Quality entries in SQL: a query that gives one value, and what that must be."""

import re

from sqlglot import exp

from dq_ops.sql.table import DATA
from dq_ops.suite.formats import sql
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.odcs.contract import Contract, Part
from dq_ops.suite.formats.odcs.scope import Given, Scope
from dq_ops.suite.formats.odcs.thresholds import Threshold, threshold_of

# By the type of server. The others hold files or messages, whose SQL is read as DuckDB's.
DIALECTS = {
    "athena": "athena", "bigquery": "bigquery", "clickhouse": "clickhouse", "databricks": "databricks",
    "dremio": "dremio", "duckdb": "duckdb", "exasol": "exasol", "glue": "athena", "hive": "hive", "impala": "hive",
    "mysql": "mysql", "oracle": "oracle", "postgres": "postgres", "postgresql": "postgres", "presto": "presto",
    "redshift": "redshift", "snowflake": "snowflake", "sqlserver": "tsql", "synapse": "tsql", "teradata": "teradata",
    "trino": "trino",
}  # fmt: skip
# Their integers divide without a fraction, or may, and SQLGlot has no dialect for them.
WITHOUT_DIALECT = ("cloudsql", "db2", "denodo", "hana", "informix", "ingres", "vectorwise", "vertica", "zen")
PLACEHOLDER = re.compile(r"""(["`]?)\$?\{(\w+)\}\1""")
FOR_TABLE = ("object", "table", "model")
FOR_COLUMN = ("property", "column", "field")
FOR_NAMESPACE = ("schema", "dataset", "database", "catalog", "project")
OWN_NAMESPACE = "own_namespace"


def dialects_of(scope: Scope) -> list[str | None]:
    if scope.drafts.dialect:
        return [scope.drafts.dialect]
    types = [str(server.get("type")).lower() for server in scope.contract.root.children("servers")]
    dialects = sorted({DIALECTS[type] for type in types if type in DIALECTS})
    unknown = [type for type in types if type in WITHOUT_DIALECT]
    if unknown and not dialects:
        raise NotImportedError(f"the SQL of {unknown[0]} cannot be read; import it with the nearest `--dialect`")
    return [*dialects] or [None]


def _filled(query: str, table: Part, column: str | None, dialect: str | None) -> str:
    def name_for(found: re.Match[str]) -> str:
        word = found[2]
        if word in FOR_NAMESPACE:
            return OWN_NAMESPACE
        if word in FOR_TABLE:
            name = table.name
        elif word in FOR_COLUMN and column and "[*]" not in column:
            name = column
        elif word in FOR_COLUMN:
            raise NotImportedError(f"{found[0]} stands for no column here")
        elif "$" in found[0]:
            raise NotImportedError(f"its SQL has the variable {found[0]}; write the value")
        else:
            return found[0]  # such as the {3} of a pattern
        return exp.to_identifier(name, quoted=True).sql(dialect=dialect or "duckdb")

    return PLACEHOLDER.sub(name_for, query)


def _namespaces(contract: Contract) -> set[str]:
    servers = contract.root.children("servers")
    return {str(server.get(key)).lower() for server in servers for key in FOR_NAMESPACE if server.get(key)}


def _ref_name(scope: Scope, node: exp.Table) -> str:
    """`data` for the table itself. One of the same name in another schema is another table."""
    namespace = node.db.lower()
    stated = _namespaces(scope.contract)
    if stated and namespace not in {"", OWN_NAMESPACE, *stated}:
        return f"{node.db}_{node.name}"
    for table in [scope.table, *scope.contract.tables]:
        if node.name.lower() in (table.name.lower(), table.physical_name.lower().rpartition(".")[2]):
            return DATA if table is scope.table else table.name
    return node.name


def _point_at_refs(tree: exp.Expr, scope: Scope) -> None:
    own_names = {each.alias.lower() for each in tree.find_all(exp.CTE)}
    namespaces: dict[str, str] = {}
    for node in list(tree.find_all(exp.Table)):
        name = _ref_name(scope, node)
        is_shadowed = node.name.lower() in own_names and not node.db
        if is_shadowed and name != DATA:
            continue
        if is_shadowed or name.lower() in own_names or (name == DATA) != _is_own(scope, node, name):
            raise NotImportedError(f"its SQL uses the name {name!r} for two things; rename one")
        if namespaces.setdefault(name, node.db.lower()) != node.db.lower():
            raise NotImportedError(f"its SQL reads {node.name!r} from two schemas; state the server's `schema`")
        if not node.alias and name != node.name:
            node.set("alias", exp.TableAlias(this=node.this.copy()))
        node.set("this", exp.to_identifier(name))
        node.set("db", None)
        node.set("catalog", None)


def _is_own(scope: Scope, node: exp.Table, name: str) -> bool:
    """False for another table that happens to be called `data`."""
    own = (scope.table.name.lower(), scope.table.physical_name.lower().rpartition(".")[2])
    return name == DATA and node.name.lower() in own


def _is_plain_aggregate(select: exp.Select) -> bool:
    """One aggregate over the table itself, with at most a WHERE."""
    clauses = {key for key, value in select.args.items() if value}
    tables = list(select.find_all(exp.Table))
    return (
        clauses <= {"expressions", "from_", "where"}
        and [table.name for table in tables] == [DATA]
        and len(list(select.find_all(exp.Select))) == 1
        and not select.find(exp.Window)
        and select.expressions[0].find(exp.AggFunc) is not None
    )


def _counts_rows(value: exp.Expr) -> bool:
    return isinstance(value, exp.Count) and isinstance(value.this, exp.Star | exp.Literal)


def _as_aggregate(select: exp.Select, threshold: Threshold) -> Given:
    [table] = select.find_all(exp.Table)
    for column in select.find_all(exp.Column):
        if column.table.lower() == table.alias_or_name.lower():
            column.set("table", None)
    value = select.expressions[0].unalias()
    where = sql.written(select.args["where"].this) if select.args.get("where") else None
    if _counts_rows(value) and where and threshold.is_ceiling:
        return {"rule": "expression", "sql": f"({where}) IS NOT TRUE", "max_failed": threshold.most or None}
    if _counts_rows(value) and not threshold.outside:
        return {"rule": "row_count", "where": where, **threshold.bounds}
    return threshold.on_aggregate(sql.written(value)) | {"where": where}


def judged_query(select: str, threshold: Threshold) -> Given:
    """A query that returns a row unless `select` gives a `result`, and each that it gives is accepted."""
    counts = f"min(result) AS result, count(*) AS results, count_if({threshold.condition('result')}) AS accepted"
    judged = f"SELECT {counts} FROM ({select}) AS measured"
    return {"rule": "query", "sql": f"SELECT result FROM ({judged}) AS judged WHERE results = 0 OR accepted < results"}


def _as_query(select: exp.Select, threshold: Threshold) -> Given:
    value = select.expressions[0]
    if not isinstance(value, exp.Alias | exp.Column):
        value = value.replace(exp.alias_(value.copy(), "result"))
    name = exp.to_identifier(value.alias_or_name, quoted=True).sql(dialect="duckdb")
    text = sql.written(select)
    if value.alias_or_name != "result":  # its own clauses may use the name that it has
        text = f"SELECT {name} AS result FROM ({text}) AS given"
    return judged_query(text, threshold)


def _rules(scope: Scope, query: str, threshold: Threshold, dialect: str | None) -> list[Given]:
    select = sql.parsed(query, dialect).unnest()
    if not isinstance(select, exp.Select) or len(select.expressions) != 1 or select.is_star:
        raise NotImportedError("its SQL must be a SELECT of one value")
    _point_at_refs(select, scope)
    if not _is_plain_aggregate(select):
        return [_as_query(select, threshold) | {"on_empty": "run"}]
    is_count = isinstance(select.expressions[0].unalias(), exp.Count)
    rule = _as_aggregate(select, threshold)
    if rule["rule"] == "row_count" or (is_count and threshold.accepts(0)):
        return [rule]
    return [rule, *scope.needs_rows()]


def sql_rules(scope: Scope, entry: Part, column: str | None) -> list[Given]:
    query = entry.valid("query", "DataQuality")
    if not query:
        raise NotImportedError("it has no `query`")
    threshold = threshold_of(entry)
    dialects = dialects_of(scope)
    first, *others = (_rules(scope, _filled(query, scope.table, column, each), threshold, each) for each in dialects)
    if any(other != first for other in others):
        names = " and ".join(map(str, dialects))
        raise NotImportedError(f"its SQL differs between the servers' dialects, {names}; import it with `--dialect`")
    return first
