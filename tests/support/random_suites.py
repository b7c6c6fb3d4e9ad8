"""Random tables and rules, with what the oracle says of them."""

import random
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from support import oracle

POOLS = {
    "i": (pa.int64(), [-2, -1, 0, 1, 2, 3, 4, 2**53 + 1]),
    "j": (pa.int64(), [0, 1, 2, 3, 5]),
    "f": (pa.float64(), [-1.5, -0.0, 0.0, 0.25, 1.0, 3.0, 1000.125, float("nan")]),
    "m": (pa.decimal128(12, 2), [Decimal(text) for text in ("0.10", "0.20", "-0.30", "1.00", "2.50")]),
    "n": (pa.string(), ["1", "01", " 2 ", "0.10", "-3.5", "10", "9", "NA", "0.1234567"]),
    "u": (pa.string(), ["1", "2", "3", "2.5", "1e1", str(2**53 + 1), "abc", "0x1", ""]),
    "s": (pa.string(), ["", " ", "a", "A", "ab", "a\n", "é😀", "12", "O'Neil", "a\\b", "${x}", "NA"]),
    "g": (pa.string(), ["a", "b", "c"]),
    "t": (pa.timestamp("us"), [datetime(2026, 3, 8, hour, 30) for hour in range(4)]),
}
NUMERIC = ["i", "j", "f", "m", "n", "u"]
METRICS = ["min_value", "max_value", "sum", "mean", "median", "quantile", "variance", "stddev"]
FREQUENCIES = ["distinct_count", "distinctness", "uniqueness", "unique_value_ratio", "entropy"]


def draw_table(rng):
    size = rng.choice([1, 3, 12, 25])
    columns = {"id": pa.array(rng.sample(range(100), size))}
    for name, (type, pool) in POOLS.items():
        pool = [*rng.sample(pool, rng.randint(1, len(pool))), *[None] * rng.choice([0, 1, 3])]
        columns[name] = pa.array(rng.choices(pool, k=size), type)
    return pa.table(columns)


def draw_row_rule(rng):
    pick, keys = rng.choice, rng.sample(list(POOLS), rng.randint(1, 2))
    bound = {pick(list(oracle.BOUNDS)): pick([-1, 0, 0.1, 0.25, 1, 2.5, 2**53])}
    return pick(
        [
            {"rule": pick(["not_null", "is_null", "unique"]), "columns": keys},
            {"rule": "not_blank", "columns": ["s"]},
            {"rule": "in_range", "columns": [pick(NUMERIC)], **bound},
            {"rule": "in_range", "columns": ["t"], pick(list(oracle.BOUNDS)): pick(POOLS["t"][1])},
            {
                "rule": pick(["in_set", "not_in_set"]),
                "columns": [c := pick("ijsn")],
                "values": rng.sample(POOLS[c][1], 3),
            },
            {"rule": "length", "columns": [pick("su")], pick(["min", "max"]): rng.randint(0, 3)},
            {
                "rule": pick(["matches", "not_matches"]),
                "columns": ["s"],
                "pattern": pick([r"\w+", "a.?", r"\s|\d", "^[^a]"]),
            },
            {"rule": "compare", "columns": [pick(NUMERIC)], "op": pick(list(oracle.OPS)), "other": pick("ijfm")},
            {"rule": "parses_as", "columns": [pick("nu")], "type": "integer"},
            {"rule": "foreign_key", "columns": keys, "ref": "other"},
            {"rule": "functional_dependency", "columns": keys, "determines": [pick(list(POOLS))]},
            {
                "rule": "monotonic",
                "columns": [pick("ifmtn")],
                "direction": pick(["increasing", "decreasing"]),
                "order_by": pick(["id", "j"]),
                "strict": pick([True, False]),
            },
            {"rule": "sequential", "columns": [pick("ijmn")], "step": pick([1, 1, 0.1])},
            {"rule": "no_overlap", "lower": pick("jm"), "upper": pick("in"), "gaps": pick(list(oracle.GAPS))},
            {
                "rule": "equals_ref",
                "ref": "other",
                "columns": keys,
                "direction": pick(["both", "data_in_ref", "ref_in_data"]),
                **pick([{}, {"match_on": ["j"]}, {"ref_where": "i > 0"}]),
            },
            {"rule": "z_score", "columns": [pick("jfm")], "max": pick([0.5, 1, 1.5])},
        ]
    ) | pick([{}, {}, {"min_pass_rate": pick([0.5, 0.75])}, {"severity": "warn"}])


def draw_metric_rule(rng):
    kind = rng.choice([*METRICS, *FREQUENCIES, "row_count"])
    columns = [] if kind == "row_count" else [rng.choice(NUMERIC if kind in METRICS else list(POOLS))]
    # An odd bound, so that no floating metric lands on it.
    bound = {rng.choice(list(oracle.BOUNDS)): rng.choice([-0.4321, 0.4321, 1.4321, 4.321])}
    return {"rule": kind, "columns": columns, **bound} | ({"q": rng.choice([0, 0.3, 1])} if kind == "quantile" else {})


def draw_reconcile(rng):
    kind = rng.choice(["row_count", "sum", "mean", "max_value", "distinct_count"])
    metric = {"rule": kind, "columns": [] if kind == "row_count" else [rng.choice("jmn")]}
    rule = {"rule": "reconcile", "ref": "other", "metric": metric, "as": rng.choice(["ratio", "difference", "percent"])}
    rule |= {rng.choice(list(oracle.BOUNDS)): rng.choice([-0.4321, 0, 1, 4.321])}
    return rule | rng.choice([{}, {}, {"ref_where": rng.choice(list(oracle.WHERES))}])


def draw_query(rng):
    return {"rule": "query", "sql": rng.choice(list(oracle.QUERIES))}


DRAWN = [draw_metric_rule] * 6 + [draw_row_rule] * 15 + [draw_reconcile] * 2 + [draw_query] * 2


def draw(seed):
    rng = random.Random(seed)
    table, ref, rules, wanted, reasons = draw_table(rng), draw_table(rng), [], [], {}
    for number, draw_rule in enumerate(DRAWN):
        rule = draw_rule(rng) | {"name": f"r{number}"}
        is_metric = draw_rule in (draw_metric_rule, draw_reconcile)
        rule |= {"where": rng.choice(list(oracle.WHERES))} if rng.random() < 0.3 else {}
        rule |= {"group_by": "g"} if rng.random() < 0.2 and draw_rule is not draw_query else {}
        fields, failing = oracle.judge(rule, table.to_pylist(), ref.to_pylist(), is_metric)
        if fields.get("value") is not None:
            fields["value"] = pytest.approx(float(fields["value"]), rel=1e-9, abs=1e-12)
        for id in failing if "severity" not in rule else ():
            reasons.setdefault(id, []).append(rule["name"])
        rules.append(rule)
        wanted.append(fields)
    return table, ref, {"key": ["id"], "missing_values": ["NA"], "rules": rules}, wanted, reasons
