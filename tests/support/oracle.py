"""The meaning of the rules in plain Python. It shares no code with dq-ops."""

import math
import operator
import re
import statistics
from collections import Counter, defaultdict
from contextlib import suppress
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
    "u > 1": lambda row: row["u"] is not None and number(row["u"]) > 1,
    "f % 0.4 < 0.22": lambda row: row["f"] is not None and math.fmod(row["f"], 0.4) < 0.22,
}
GAPS = {"allowed": operator.ge, "forbidden": operator.eq, "required": operator.gt}


def present(rows, name):
    return [row[name] for row in rows if row[name] is not None]


def by(rows, name):
    return grouped({"group_by": name}, rows).values()


def falls(rows):
    values = [row["i"] for row in sorted(rows, key=lambda row: row["id"])]
    return sum(None not in pair and pair[1] < pair[0] for pair in pairwise(values))


QUERIES = {
    "SELECT d.id FROM data d JOIN other o ON d.j = o.i": lambda rows, ref: sum(
        present(ref, "i").count(j) for j in present(rows, "j")
    ),
    "SELECT id FROM data ANTI JOIN other USING (s)": lambda rows, ref: sum(
        row["s"] not in present(ref, "s") for row in rows
    ),
    "SELECT id FROM data WHERE m NOT IN (SELECT m FROM other)": lambda rows, ref: sum(
        m not in present(ref, "m") for m in present(rows, "m")
    ),
    "SELECT d.id FROM data d JOIN other o ON d.n = o.j": lambda rows, ref: sum(
        present(ref, "j").count(number(n)) for n in present(rows, "n")
    ),
    "SELECT f, g FROM data EXCEPT SELECT f, g FROM other": lambda rows, ref: len(
        {(row["f"], row["g"]) for row in rows} - {(row["f"], row["g"]) for row in ref}
    ),
    "SELECT g FROM data GROUP BY g HAVING sum(m) > 1": lambda rows, ref: sum(
        sum(present(group, "m")) > 1 for group in by(rows, "g")
    ),
    "SELECT t FROM data GROUP BY t HAVING count(DISTINCT f) > 1": lambda rows, ref: sum(
        len(set(present(group, "f"))) > 1 for group in by(rows, "t")
    ),
    "SELECT id FROM data QUALIFY i < lag(i) OVER (PARTITION BY g ORDER BY id)": lambda rows, ref: sum(
        map(falls, by(rows, "g"))
    ),
    "SELECT id FROM data WHERE j > (SELECT avg(j) FROM other)": lambda rows, ref: sum(
        j * len(present(ref, "j")) > sum(present(ref, "j")) for j in present(rows, "j")
    ),
}
"""How many rows each returns."""


class Unreadable(Exception):
    pass


def number(value):
    if isinstance(value, str) and not re.fullmatch(r" *[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)? *", value):
        raise Unreadable
    return value if isinstance(value, datetime) else Fraction(str(value).strip())


def ordinal(value):
    return Fraction((value - datetime.min).total_seconds()) if isinstance(value, datetime) else number(value)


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


def among_neighbours(rule, rows):
    """A row that cannot be read fails, and is nobody's neighbour."""
    kind, verdicts, placed = rule["rule"], {row["id"]: False for row in rows}, []
    names = [rule["lower"], rule["upper"]] if kind == "no_overlap" else [rule.get("order_by"), *rule["columns"]]
    sign = -1 if rule.get("direction") == "decreasing" else 1
    for row in rows:
        with suppress(Unreadable):
            *order, value = (ordinal(row[name]) for name in names if name)
            if kind != "no_overlap" or order[0] <= value:
                placed.append((order, sign * value, row["doubtful"], row["id"]))
    placed.sort()
    for n, (order, value, _, id) in enumerate(placed):
        earlier = [each[1] for each in placed[:n]]
        if not earlier:
            verdicts[id] = True
        elif kind == "no_overlap":
            verdicts[id] = GAPS[rule.get("gaps", "allowed")](order[0], max(earlier))
        elif kind == "sequential":
            verdicts[id] = value - earlier[-1] == number(rule.get("step", 1))
        else:
            verdicts[id] = earlier[-1] < value if rule["strict"] else earlier[-1] <= value
    return verdicts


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
    if kind in ("monotonic", "sequential", "no_overlap"):
        return among_neighbours(rule, rows)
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


def selected(where, rows):
    """Cleaned. A row in which `where` meets an unreadable value is selected, and marked as doubtful."""
    for row in map(clean, rows):
        try:
            if where is None or WHERES[where](row):
                yield row | {"doubtful": False}
        except Unreadable:
            yield row | {"doubtful": True}


def grouped(rule, rows):
    groups = defaultdict(list)
    for row in rows:
        groups[row[rule["group_by"]] if "group_by" in rule else None].append(row)
    return groups


def reconciled(rule, ours, theirs):
    """A side that has no row of a group has a count of 0, and no other metric."""
    ours, theirs = metric(rule["metric"], ours), metric(rule["metric"], theirs)
    if ours is None or theirs is None:
        return None
    if rule["as"] == "difference":
        return ours - theirs
    if not theirs:
        return None
    return Fraction(ours) / theirs if rule["as"] == "ratio" else Fraction(100 * (ours - theirs)) / abs(theirs)


def judge_metric(rule, rows, ref):
    ours, theirs = grouped(rule, rows), grouped(rule, ref)
    if any(row["doubtful"] for row in rows + ref):
        return {"status": "fail", "value": None}
    if rule["rule"] == "reconcile":
        values = [reconciled(rule, ours[group], theirs[group]) for group in {*ours, *theirs} or [None]]
    else:
        values = [metric(rule, group) for group in ours.values() or [[]]]
    passed = all(value is not None and within(value, rule) for value in values)
    return {"status": "pass" if passed else "fail"} | ({} if "group_by" in rule else {"value": values[0]})


def against_ref(rule, rows, ref):
    """For `equals_ref`: how many rows are evaluated, how many fail, and the ids of the data's bad rows."""
    match_on, direction = rule.get("match_on", []), rule["direction"]

    def content(row):
        return tuple(row[name] for name in [*match_on, *rule["columns"]])

    ours = Counter(content(row) for row in rows if not row["doubtful"])
    theirs = Counter(map(content, ref))
    if direction == "ref_in_data":
        return len(ref), (theirs - ours).total(), set()
    bad = [row for row in rows if content(row) in ours - theirs or row["doubtful"]]
    if direction == "data_in_ref":
        return len(rows), len(bad), {row["id"] for row in bad}
    width = len(match_on) or None
    lacking = Counter(values[:width] for values in (theirs - ours).elements())
    unpaired = (lacking - Counter(content(row)[:width] for row in bad)).total()
    return len(rows) + unpaired, len(bad) + unpaired, {row["id"] for row in bad}


def tally(rule, rows, ref):
    """Of one group: how many rows are evaluated, how many fail, and the ids of the bad ones."""
    if rule["rule"] == "equals_ref":
        return against_ref(rule, rows, ref)
    doubtful = {row["id"] for row in rows if row["doubtful"]}
    verdicts = row_verdicts(rule, rows, ref)
    failing = {id for id, good in verdicts.items() if not good or id in doubtful}
    return len(verdicts), len(failing), failing


def judge_rows(rule, rows, ref):
    ours = grouped(rule, rows)
    if rule["rule"] == "equals_ref":
        theirs = grouped(rule, ref)
        tallies = [tally(rule, ours[group], theirs[group]) for group in {*ours, *theirs}]
    else:
        tallies = [tally(rule, group, ref) for group in ours.values()]
    least = number(rule.get("min_pass_rate", 1))
    passed = all(evaluated - failed >= evaluated * least for evaluated, failed, _ in tallies)
    evaluated = sum(evaluated for evaluated, _, _ in tallies)
    status = "skip" if not evaluated else "pass" if passed else "fail"
    fields = {"status": status, "evaluated": evaluated, "failed": sum(failed for _, failed, _ in tallies)}
    return fields, {id for _, _, ids in tallies for id in ids}


def judge(rule, rows, ref, is_metric):
    """The fields of the result, and the ids of the rows that fail."""
    rows = list(selected(rule.get("where"), rows))
    ref = list(selected(rule.get("ref_where"), ref))
    if rule["rule"] == "query":
        if any(row["doubtful"] for row in rows):
            return {"status": "fail"}, set()
        count = QUERIES[rule["sql"]](rows, ref)
        return {"status": "fail" if count else "pass", "failed": count}, set()
    if is_metric:
        return judge_metric(rule, rows, ref if rule["rule"] == "reconcile" else []), set()
    return judge_rows(rule, rows, ref)
