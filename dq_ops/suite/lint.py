"""What `dq-ops validate` adds to loading: SQL that would give the status `error` whatever the data."""

from dq_ops.model.errors import RuleError, SuiteError
from dq_ops.sql.user.syntax import parse
from dq_ops.sql.user.translator import vet
from dq_ops.suite import yaml
from dq_ops.suite.model import Suite
from dq_ops.suite.problems import Location

SQL_KEYS = ("where", "ref_where", "sql")


def lint(path: str) -> Suite:
    suite = Suite.from_yaml(path)
    owners: list[tuple[Location, object]] = [((), suite), *((("rules", n), rule) for n, rule in enumerate(suite.rules))]
    problems = []
    for location, owner in owners:
        for key in (key for key in SQL_KEYS if getattr(owner, key, None) is not None):
            try:
                vet(parse(getattr(owner, key)), query=key == "sql" and getattr(owner, "rule", None) == "query")
            except RuleError as error:
                problems.append(f"{yaml.read(path).place((*location, key))}: `{key}`: {error}")
    if problems:
        raise SuiteError("\n".join(problems))
    return suite
