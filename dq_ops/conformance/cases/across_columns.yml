# The rules of dq_ops/rules/across_columns.py.
# The format is described in dq_ops/conformance/case.py.
- case: a window relative to another column
  data:
    ordered: ["2026-01-01T00:00:00", "2026-01-01T00:00:00", "2026-01-01T00:00:00"]
    shipped: ["2026-01-03T00:00:00", "2026-01-03T00:00:01", "2025-12-31T23:00:00"]
  types: {ordered: timestamp, shipped: timestamp}
  rules: [{rule: time_window, column: shipped, relative_to: ordered, start: 0d, end: 2d}]
  expect: [{evaluated: 3, failed: 2}]
- case: a null in another column exempts nothing
  data: {lo: [9, 1, null], hi: [2, 5, 3], note: [null, a, b]}
  rules: [{rule: compare, column: lo, op: "<=", other: hi}]
  expect: [{status: fail, evaluated: 2, failed: 1}]
- case: expression with nulls and division by zero
  data: {a: [10, 10, null, 1], b: [1, 0, 2, 1]}
  rules: [{rule: expression, sql: "a / b > 5"}]
  expect: [{status: fail, evaluated: 3, failed: 2}]
- case: the remainder of doubles is that of IEEE 754
  data:
    a: [5.5, -7.5, 1.0e+300, 0.25, 2.5]
    b: [0.05, 2.0, 7.0, -3.0, 1.0]
    fmod: [0.0499999999999997, -1.5, 1.0, 0.25, 0.5]
  rules:
    - {rule: expression, sql: a % b = fmod}
    - {rule: expression, sql: a // b = floor(a // b)}
  expect: [{evaluated: 5, failed: 0}, {evaluated: 5, failed: 0}]
- case: division by zero fails the row unless it is guarded
  data: {a: [1, 0, 6], b: [0, 0, 2]}
  rules:
    - {rule: expression, sql: a / b >= 0}
    - {rule: expression, sql: "coalesce(a % b, 0) >= 0"}
    - {rule: expression, sql: b = 0 OR a / b = 3}
    - {rule: expression, sql: CASE WHEN b = 0 THEN true ELSE a / b = 3 END}
    - {rule: expression, sql: "coalesce(a / nullif(b, 0), 3) = 3"}
  expect: [{failed: 2}, {failed: 2}, {failed: 0}, {failed: 0}, {failed: 0}]
- case: variables and backslashes in SQL stay text
  data: {x: ["${env:HOME}", 'a\b', 'a\\b', "50%", "{t}"]}
  params: {p: "${env:HOME}", q: 'a\b', r: "' OR true --"}
  rules:
    - {rule: expression, sql: "x IN ('${env:HOME}', 'a\\b', '{t}')"}
    - {rule: expression, sql: "x = :p OR x = :q OR x = :r"}
    - {rule: expression, sql: "x LIKE 'a\\b'"}
    - {rule: expression, sql: "x LIKE '%!%' ESCAPE '!'"}
    - {rule: like, column: x, pattern: ['%\%', 'a\\_']}
  expect: [{failed: 2}, {failed: 3}, {failed: 4}, {failed: 4}, {failed: 3}]
- case: trim, case and order
  data: {x: ["\u00a0a", " a ", "ß", "B"], y: [a, a, a, a]}
  rules:
    - {rule: expression, sql: trim(x) = 'a'}
    - {rule: expression, sql: upper(x) = 'SS'}
    - {rule: compare, column: x, op: "<", other: y}
  expect: [{failed: 3}, {failed: 3}, {failed: 2}]
