"""The meaning of the rules in plain Python. It shares no code with dq-ops."""

import math
import operator
import re
import statistics
from collections import Counter, defaultdict
from datetime import datetime
from fractions import Fraction
from itertools import pairwise

OPS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
BOUNDS = {"min": operator.ge, "max": operator.le, "gt": operator.gt, "lt": operator.lt}
WHERES = {
    "i > 0": lambda row: row["i"] is not None and row["i"] > 0,
    "g = 'a' OR f IS NULL": lambda row: row["g"] == "a" or row["f"] is None,
    "n > 0.12": lambda row: row["n"] is not None and number(row["n"]) > Fraction("0.12"),
    "id % 3 != 0": lambda row: row["id"] % 3 != 0,
}


class Unreadable(Exception):
    pass


def number(value):
    if isinstance(value, str) and not re.fullmatch(r" *[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)? *", value):
        raise Unreadable
    return value if isinstance(value, datetime) else Fraction(str(value).strip())


def clean(row):
    return {name: None if value != value or value == "NA" else value for name, value in row.items()}


def within(value, rule):
    return all(test(value, number(rule[key])) for key, test in BOUNDS.items() if key in rule)


def cell_is_good(rule, row):
    value = row[rule["columns"][0]]
    match rule["rule"]:
        case "in_range":
            return within(number(value), rule)
        case "in_set" | "not_in_set":
            return (value in rule["values"]) == (rule["rule"] == "in_set")
        case "length":
            return within(len(value), rule)
        case "matches":
            return bool(re.fullmatch(rule["pattern"], value, re.ASCII))
        case "not_matches":
            return not re.search(rule["pattern"], value, re.ASCII)
        case "compare":
            return OPS[rule["op"]](number(value), number(row[rule["other"]]))
        case "parses_as":
            return bool(re.fullmatch(r" *[+-]?[0-9]+ *", value))


def row_verdicts(rule, rows, ref):
    """Whether each evaluated row is good, by its id."""
    kind, columns = rule["rule"], rule.get("columns", [])

    def key(row, names=columns):
        return tuple(row[name] for name in names)

    if kind in ("not_null", "is_null", "not_blank"):
        test = {
            "not_null": lambda v: v is not None,
            "is_null": lambda v: v is None,
            "not_blank": lambda v: v and v.strip(),
        }
        return {row["id"]: all(map(test[kind], key(row))) for row in rows}
    if kind in ("unique", "foreign_key", "functional_dependency"):
        rows = [row for row in rows if any(value is not None for value in key(row))]
        if kind == "foreign_key":
            return {row["id"]: key(row) in map(key, ref) for row in rows}
        others = rule.get("determines", ["id"])
        return {row["id"]: len({key(r, others) for r in rows if key(r) == key(row)}) == 1 for row in rows}
    named = [*columns, *(rule[name] for name in ("other", "order_by", "lower", "upper") if name in rule)]
    rows = [row for row in rows if None not in key(row, named)]
    if kind in ("monotonic", "sequential"):
        order = sorted(rows, key=lambda row: key(row, [rule.get("order_by", columns[0]), columns[0], "id"]))
        fits = (lambda a, b: b - a == 1) if kind == "sequential" else operator.lt if rule["strict"] else operator.le
        return {row["id"]: True for row in rows} | {b["id"]: fits(*key(a), *key(b)) for a, b in pairwise(order)}
    if kind == "no_overlap":
        ranges = sorted((*key(row, named), row["id"]) for row in rows if operator.le(*key(row, named)))
        apart = {id: all(start >= end for _, end, _ in ranges[:n]) for n, (start, _, id) in enumerate(ranges)}
        return {row["id"]: apart.get(row["id"], False) for row in rows}
    if kind == "z_score":
        values = [number(*key(row)) for row in rows]
        limit = statistics.variance(values) * number(rule["max"]) ** 2 if len(values) > 1 else 0
        return {row["id"]: (x - statistics.mean(values)) ** 2 <= limit for row, x in zip(rows, values, strict=True)}
    verdicts = {}
    for row in rows:
        try:
            verdicts[row["id"]] = cell_is_good(rule, row)
        except Unreadable:
            verdicts[row["id"]] = False
    return verdicts


def quantile(values, q):
    position = (len(values) - 1) * q
    low, high = sorted(values)[math.floor(position)], sorted(values)[math.ceil(position)]
    return low + (high - low) * (position % 1)


def entropy(values):
    return -sum(n / len(values) * math.log(n / len(values)) for n in Counter(values).values())


def metric(rule, rows):
    """None where there is no value."""
    if rule["rule"] == "row_count":
        return len(rows)
    values = [row[rule["columns"][0]] for row in rows if row[rule["columns"][0]] is not None]
    once = sum(n == 1 for n in Counter(values).values())
    if rule["rule"] == "distinct_count":
        return len(set(values))
    if not values:
        return None
    of_values = {
        "distinctness": lambda: Fraction(len(set(values)), len(values)),
        "uniqueness": lambda: Fraction(once, len(values)),
        "unique_value_ratio": lambda: Fraction(once, len(set(values))),
        "entropy": lambda: entropy(values),
    }
    if rule["rule"] in of_values:
        return of_values[rule["rule"]]()
    of_numbers = {
        "min_value": min,
        "max_value": max,
        "sum": sum,
        "mean": statistics.mean,
        "median": statistics.median,
        "quantile": lambda numbers: quantile(numbers, number(rule["q"])),
        "variance": statistics.variance,
        "stddev": statistics.stdev,
    }
    try:
        return of_numbers[rule["rule"]]([number(value) for value in values])
    except (Unreadable, statistics.StatisticsError):
        return None


def judge(rule, rows, ref, is_metric):
    """The fields of the result, and the ids of the rows that fail."""
    groups = defaultdict(list)
    for row in filter(WHERES.get(rule.get("where")), map(clean, rows)):
        groups[row[rule["group_by"]] if "group_by" in rule else None].append(row)
    if is_metric:
        values = [metric(rule, group) for group in groups.values() or [[]]]
        passed = all(value is not None and within(value, rule) for value in values)
        return {"status": "pass" if passed else "fail"} | ({} if "group_by" in rule else {"value": values[0]}), set()
    verdicts = [row_verdicts(rule, group, list(map(clean, ref))) for group in groups.values()]
    evaluated, failing = sum(map(len, verdicts)), {id for group in verdicts for id, good in group.items() if not good}
    passed = all(sum(map(bool, g.values())) >= len(g) * number(rule.get("min_pass_rate", 1)) for g in verdicts)
    status = "skip" if not evaluated else "pass" if passed else "fail"
    return {"status": status, "evaluated": evaluated, "failed": len(failing)}, failing
