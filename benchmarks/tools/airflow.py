"""Airflow's SQL check operators, executed in turn with no scheduler. Only the column checks give numbers."""

import os
from collections import defaultdict
from contextlib import suppress

from airflow.providers.common.sql.operators.sql import SQLCheckOperator, SQLColumnCheckOperator, SQLTableCheckOperator
from airflow.sdk.exceptions import AirflowException

COLUMN_CHECKS = {"not_null": "null_check", "min_value": "min", "max_value": "max", "distinct_count": "distinct_check"}
AGGREGATES = {"mean": "avg({})", "stddev": "stddev({})", "sum": "sum({})", "row_count": "count(*)"}


def within(value, rule):
    return " AND ".join(f"{value} {sign} {rule[key]}" for key, sign in (("min", ">="), ("max", "<=")) if key in rule)


def statement(rule):
    column = rule.get("column")
    match rule["rule"]:
        case "in_range":
            holds = within(column, rule)
        case "length":
            holds = within(f"length({column})", rule)
        case "in_set":
            holds = f"{column} IN {tuple(rule['values'])}"
        case "matches":
            holds = f"{column} ~ '^{rule['pattern']}$'"
        case "compare":
            holds = f"{column} {rule['op']} {rule['other']}"
        case kind:
            return within(AGGREGATES[kind].format(column), rule)
    return f"({holds}) IS NOT FALSE"


def passes(operator):
    with suppress(AirflowException):
        operator.execute({})
        return True
    return False


def postgres(url, suite):
    os.environ["AIRFLOW_CONN_SERVER"] = url
    by_column = {rule["name"]: rule for rule in suite["rules"] if rule["rule"] in COLUMN_CHECKS}
    by_table = {rule["name"]: rule for rule in suite["rules"] if rule["rule"] not in (*COLUMN_CHECKS, "unique")}
    columns, table = defaultdict(dict), {name: {"check_statement": statement(rule)} for name, rule in by_table.items()}
    for rule in by_column.values():
        bounds = {theirs: rule[ours] for ours, theirs in (("min", "geq_to"), ("max", "leq_to")) if ours in rule}
        columns[rule["column"]][COLUMN_CHECKS[rule["rule"]]] = bounds or {"equal_to": 0}
    repeats = f"SELECT 1 FROM lineitem GROUP BY {', '.join(suite['key'])} HAVING count(*) > 1"

    def check():
        passes(SQLColumnCheckOperator(task_id="columns", conn_id="server", table="lineitem", column_mapping=columns))
        passes(SQLTableCheckOperator(task_id="table", conn_id="server", table="lineitem", checks=table))
        unique = SQLCheckOperator(task_id="key", conn_id="server", sql=f"SELECT count(*) = 0 FROM ({repeats}) AS keys")
        return (
            {name: columns[rule["column"]][COLUMN_CHECKS[rule["rule"]]]["result"] for name, rule in by_column.items()}
            | {name: table[name]["success"] for name, rule in by_table.items() if rule["rule"] not in AGGREGATES}
            | {"unique": passes(unique)}
        )

    return check
