"""Rules in Python, for a database. The different values are fetched and judged, and the verdicts go back as SQL."""

from collections.abc import Sequence

import pyarrow as pa

from dq_ops.model.errors import RuleError
from dq_ops.planner.compiler import Compiler
from dq_ops.planner.planner import Queryable
from dq_ops.sql.expr import Expr, case, concat, lit
from dq_ops.sql.python_verdicts import BAD, GOOD
from dq_ops.sql.relations import Input, exploded, filtered
from dq_ops.sql.table import DATA
from dq_ops.sql.types import BOOLEAN, TEXT, Type, decode

MOST_VALUES = 50_000
DIGEST_LENGTH = 16  # so that half of the most values fit well into Trino's million characters of SQL
TOO_MANY = (
    f"in a database, a rule in Python takes at most {MOST_VALUES:,} different values; "
    "narrow it with `where`, or check the table with the engine pandas"
)


class FetchedCalls:
    def __init__(self, engine: Queryable) -> None:
        self._engine = engine
        self._verdicts: dict[Expr, dict[str, str] | RuleError] = {}

    def spell(self, call: Expr, args: Sequence[str]) -> str:
        if call not in self._verdicts:
            try:
                self._verdicts[call] = self._judged(call)
            except RuleError as error:
                self._verdicts[call] = error
        verdicts = self._verdicts[call]
        wanted, *values = (_written(sql, arg.type) for sql, arg in zip(args, call.args, strict=True))
        if isinstance(verdicts, RuleError):
            return self._spelled(lit(str(verdicts)).only(wanted))
        return self._spelled(_looked_up(_digest(values), verdicts).only(wanted))

    def _judged(self, call: Expr) -> dict[str, str]:
        """The verdict for each digest."""
        wanted, *values = call.args
        keys = [_digest(values), *values]
        rows = exploded(filtered(Input(DATA), wanted), keys)
        distinct = Compiler(self._engine.dialect, self._engine.tables).select(rows, keys, by=keys)
        found = self._engine.fetch(f"{distinct} LIMIT {MOST_VALUES + 1}")
        if len(found) > MOST_VALUES:
            raise RuleError(TOO_MANY)
        if not found:
            return {}

        digests, *columns = (pa.array([decode(row[n], key.type) for row in found]) for n, key in enumerate(keys))
        verdicts = call.detail.verdicts(pa.repeat(True, len(found)), *columns).to_pylist()
        if verdicts[0] not in (GOOD, BAD):
            raise RuleError(verdicts[0])
        pairs = set(zip(digests.to_pylist(), verdicts, strict=True))
        by_digest = dict(pairs)
        if len(by_digest) < len(pairs):
            raise RuleError("the database cannot tell a good value from a bad one; check with the engine pandas")
        return by_digest

    def _spelled(self, expr: Expr) -> str:
        return self._engine.dialect.spell(expr, [self._spelled(arg) for arg in expr.args])


def _written(sql: str, type: Type) -> Expr:
    return Expr("sql", type, detail=sql.replace("{", "{{").replace("}", "}}"))


def _digest(values: Sequence[Expr]) -> Expr:
    """It stands for the values in SQL, which a server may log."""
    texts = [value if value.type.kind in ("text", "binary") else Expr("cast", TEXT, value) for value in values]
    digests = [Expr("md5", TEXT, text) for text in texts]
    digest = digests[0] if len(digests) == 1 else Expr("md5", TEXT, concat(*digests))
    return Expr("substring", TEXT, digest, 1, DIGEST_LENGTH)


def _looked_up(digest: Expr, verdicts: dict[str, str]) -> Expr:
    """Only the rarer verdict is listed."""
    is_mostly_good = 2 * list(verdicts.values()).count(GOOD) >= len(verdicts)
    usual, rare = (GOOD, BAD) if is_mostly_good else (BAD, GOOD)
    listed = tuple(sorted(each for each, verdict in verdicts.items() if verdict == rare))
    if not listed:
        return lit(usual)
    return case((Expr("in", BOOLEAN, digest, detail=listed), rare), otherwise=usual)
