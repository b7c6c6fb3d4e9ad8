"""What `dq-ops validate` adds to loading: SQL that would give the status `error` whatever the data."""

from collections.abc import Iterator

from dq_ops.model.errors import RuleError, SuiteError
from dq_ops.sql.user.syntax import parse
from dq_ops.sql.user.translator import vet
from dq_ops.suite import yaml
from dq_ops.suite.model import Suite
from dq_ops.suite.problems import Location

SQL_KEYS = ("where", "ref_where", "sql")


def sql_problems(owner: object) -> Iterator[tuple[str, str]]:
    """Of a suite or a rule: each key whose SQL cannot run, and why."""
    for key in SQL_KEYS:
        sql = getattr(owner, key, None)
        if sql is None:
            continue
        try:
            vet(parse(sql), query=key == "sql" and getattr(owner, "rule", None) == "query")
        except RuleError as error:
            yield key, str(error)


def lint(path: str) -> Suite:
    suite = Suite.from_yaml(path)
    owners: list[tuple[Location, object]] = [((), suite), *((("rules", n), rule) for n, rule in enumerate(suite.rules))]
    problems = [
        f"{yaml.read(path).place((*location, key))}: `{key}`: {problem}"
        for location, owner in owners
        for key, problem in sql_problems(owner)
    ]
    if problems:
        raise SuiteError("\n".join(problems))
    return suite
