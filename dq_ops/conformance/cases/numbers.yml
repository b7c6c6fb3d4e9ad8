# What every rule makes of NaN, infinity, large integers, decimals and numbers in text.
# The format is described in dq_ops/conformance/case.py.
- case: NaN is missing, in counts and in metrics
  data: {x: [2.0, .nan, 7.0]}
  rules: [{rule: not_null, column: x}, {rule: max_value, column: x, max: 10}, {rule: in_range, column: x, min: 0, max: 10}]
  expect: [{status: fail, evaluated: 3, failed: 1}, {status: pass, value: 7.0}, {status: pass, evaluated: 2}]
- case: integers beyond 2^53
  data: {x: [9007199254740993, 5]}
  rules: [{rule: max_value, column: x, max: 9007199254740992}, {rule: in_range, column: x, max: 9007199254740992}]
  expect: [{status: fail, value: 9007199254740993}, {status: fail, failed: 1}]
- case: a float32 at its bound
  data: {x: [0.1, 0.05]}
  types: {x: float32}
  rules: [{rule: in_range, column: x, max: 0.1}]
  expect: [{status: pass, evaluated: 2}]
- case: unreadable numbers fail
  data: {x: ["10", " 12 ", "1e1", abc, "0x1F", "1_0", null]}
  rules: [{rule: in_range, column: x, min: 0, max: 100}, {rule: mean, column: x, min: 0}]
  expect: [{status: fail, evaluated: 6, failed: 3}, {status: fail}]
- case: text is ordered as what most of it is
  data: {a: ["9", "10", x, "2"], b: ["10", "9", "5", "2.0"], d: ["2026-01-02", "2026-01-01T10:00", "2026-01-01", junk], e: ["2026-01-03", "2026-01-01", "2026-01-01", "2026-01-01"]}
  rules:
    - {rule: compare, column: a, op: "<=", other: b}
    - {rule: compare, column: a, op: "=", other: b}
    - {rule: compare, column: d, op: "<=", other: e}
    - {rule: expression, sql: "e - DATE '2026-01-01' < 2"}
    - {rule: expression, sql: "coalesce(a + 0, 1) > 0"}
    - {rule: not_null, column: b, where: a > 100}
    - {rule: mean, column: b, where: a > 1, min: 0}
  expect: [{failed: 2}, {failed: 3}, {failed: 2}, {failed: 1}, {failed: 1}, {evaluated: 1, failed: 1}, {status: fail}]
- case: digits are never ordered as text
  data: {a: ["9", x, y], b: ["10", x, y], t: ["9:00", "9:30", "11:00"], u: ["10:00", "10:00", "10:00"], d: [31/01/2024, 31/01/2024, 31/01/2024], e: [01/02/2024, 01/02/2024, 01/02/2024]}
  rules: [{rule: compare, column: a, op: ">=", other: b}, {rule: compare, column: t, op: ">", other: u}, {rule: compare, column: d, op: ">", other: e}]
  expect: [{failed: 1}, {failed: 2}, {failed: 3}]
- case: an exponent does not round the other numbers of its column
  data: {x: ["9007199254740993", "1e2", " -1.50E+1 ", ".5e-2"]}
  rules:
    - {rule: in_range, column: x, max: 9007199254740992}
    - {rule: max_value, column: x, max: 9007199254740992}
    - {rule: sum, column: x, equals: "9007199254741078.005"}
  expect: [{failed: 1}, {status: fail}, {status: pass}]
- case: numbers that no one type holds still compare exactly
  data: {x: ["9007199254740993", "9.007199254740992e15", "-1e300", "1e-400", "0"]}
  refs: {r: {x: [9007199254740992, 0]}}
  rules:
    - {rule: in_range, column: x, max: 9007199254740992}
    - {rule: in_set, column: x, values: [9007199254740992, 0]}
    - {rule: foreign_key, column: x, ref: r}
    - {rule: max_value, column: x, max: 9007199254740992}
  expect: [{failed: 1}, {failed: 3}, {failed: 3}, {status: fail}]
- case: NaN is not hidden by Parquet's statistics
  data: {x: [1.0, .nan, 2.0], y: [1, null, 1]}
  suite: {where: x IS NULL OR x > 5}
  rules: [{rule: not_null, column: y}, {rule: max_value, column: x, max: 9}]
  expect: [{evaluated: 1, failed: 1}, {status: fail, value: null}]
- case: NaN is not above zero, and spoils no mean
  data: {x: [-1.0, .nan, -3.0]}
  rules: [{rule: row_count, where: x > 0, equals: 0}, {rule: mean, column: x, max: 0}]
  expect: [{status: pass}, {value: -2.0}]
- case: infinity is a value, but no metric
  data: {x: [1.0, .inf, 3.0]}
  rules:
    - {rule: in_range, column: x, max: 1.0e+308}
    - {rule: mean, column: x, min: 0}
    - {rule: stddev, column: x, min: 0}
    - {rule: max_value, column: x, min: 0}
    - {rule: min_value, column: x, min: 0}
    - {rule: parses_as, column: x, type: number}
    - {rule: z_score, column: x, max: 9}
  expect:
    - {failed: 1, samples: [{x: inf}]}
    - {status: fail, value: null}
    - {status: fail, value: null}
    - {status: fail, value: null}
    - {status: pass, value: 1.0}
    - {failed: 1}
    - {failed: 1}
- case: float32 is compared as float32 and summed as double
  data: {x: [0.1, 16777216.0, 1.0, 1.0]}
  types: {x: float32}
  rules:
    - {rule: in_range, column: x, gt: 0.1}
    - {rule: in_set, column: x, values: [0.1, 1]}
    - {rule: min_value, column: x, equals: 0.1}
    - {rule: sum, column: x, gt: 16777218}
  expect: [{failed: 1}, {failed: 1}, {status: pass, value: 0.1}, {status: pass}]
- case: integers beyond 2^53 against floats, exponents and text
  data: {n: [9007199254740993, 1], f: [9007199254740992.0, 1.0], t: ["9007199254740993", "1"]}
  rules:
    - {rule: expression, sql: n <= 9.007199254740992e15}
    - {rule: compare, column: n, op: "=", other: f}
    - {rule: in_range, column: t, max: 9007199254740992}
    - {rule: sum, column: t, equals: 9007199254740994}
    - {rule: in_range, column: n, min: 1.5, max: 1.0e+30}
  expect: [{failed: 1}, {failed: 1}, {failed: 1}, {status: pass}, {failed: 1}]
- case: integer arithmetic does not wrap
  data: {a: [9000000000000000000, 2]}
  rules: [{rule: expression, sql: a + a > 0 AND a * 3 > a}, {rule: mean, column: a, equals: 4500000000000000001}]
  expect: [{failed: 0}, {status: pass}]
- case: the mean of decimals is not rounded
  data: {x: ["0.0001", "0.0000", "0.0000"]}
  types: {x: decimal}
  rules: [{rule: mean, column: x, gt: 0.0000333333333333, lt: 0.0000333333333334}, {rule: in_range, column: x, max: 0.00009}]
  expect: [{status: pass}, {failed: 1}]
- case: decimals in text are exact
  data: {price: ["0.10", "0.20"], n: ["3", "3"], off: ["0.15", "0.15"], total: ["0.255", "0.51"], fine: ["0.1000000000000000001", "0.1"]}
  rules:
    - {rule: sum, column: price, equals: 0.3}
    - {rule: expression, sql: price * n * (1 - "off") = total}
    - {rule: in_range, column: fine, max: 0.1}
  expect: [{status: pass}, {failed: 0}, {failed: 1}]
