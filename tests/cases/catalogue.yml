# The rest of the catalogue, nested data, groups and the bad-row budget. See test_cases.py for the format.
- case: the three ratios of distinct values
  data: {x: [a, a, b, c, null]}
  rules:
    - {rule: distinctness, column: x, min: 0}
    - {rule: uniqueness, column: x, min: 0}
    - {rule: unique_value_ratio, column: x, min: 0}
    - {rule: entropy, column: x, min: 0}
    - {rule: value_share, column: x, values: [a], min: 0}
  expect: [{value: 0.75}, {value: 0.5}, {value: 0.6666666666666666}, {value: 1.0397207708399179}, {value: 0.5}]
- case: quantiles interpolate and variance is the sample's
  data: {x: [1, 2, 3, 10]}
  rules:
    - {rule: median, column: x, min: 0}
    - {rule: quantile, column: x, q: 0.9, min: 0}
    - {rule: variance, column: x, min: 0}
    - {rule: variance, name: of_population, column: x, population: true, min: 0}
  expect: [{value: 2.5}, {value: 7.9}, {value: 16.666666666666668}, {value: 12.5}]
- case: a constant has no correlation
  data: {a: [0.1, 0.1, 0.1], b: [1.0, 2.0, 4.0], c: [2.0, 4.0, 8.0]}
  rules:
    - {rule: correlation, columns: [a, b], min: -1}
    - {rule: correlation, columns: [b, c], min: 0.99}
    - {rule: not_constant, column: a}
  expect: [{status: fail, value: null}, {status: pass, value: 1.0}, {status: fail}]
- case: mutual information
  data: {a: [x, x, y, y], b: [p, p, q, q]}
  rules: [{rule: mutual_information, columns: [a, b], min: 0}]
  expect: [{value: 0.6931471805599453}]
- case: z-score, and an aggregate inside an expression
  data: {x: [1, 1, 1, 1, 1, 1, 1, 1, 1, 50]}
  rules: [{rule: z_score, column: x, max: 2}, {rule: expression, sql: "x < 3 * avg(x)"}]
  expect: [{failed: 1}, {failed: 1}]
- case: integers in text
  data: {x: ["7", "-7", "1.5", "0x1F", "1_000", seven]}
  rules: [{rule: parses_as, column: x, type: integer}]
  expect: [{evaluated: 6, failed: 4}]
- case: dates in text
  data: {x: ["29/02/2024", "30/02/2024", "2024-02-01", "01/02/2024 junk"]}
  rules: [{rule: parses_as, column: x, type: date, format: "%d/%m/%Y"}]
  expect: [{evaluated: 4, failed: 3}]
- case: order follows order_by, not storage
  data: {t: [3, 1, 2, 4], x: [5, 1, 5, 4]}
  rules:
    - {rule: monotonic, column: x, order_by: t, direction: increasing}
    - {rule: monotonic, name: strictly, column: x, order_by: t, direction: increasing, strict: true}
  expect: [{failed: 1}, {failed: 2}]
- case: a clock change is no gap
  data: {at: ["2026-03-29T01:00:00", "2026-03-29T03:00:00", "2026-03-29T05:00:00"]}
  types: {at: timestamp}
  suite: {timezone: Europe/Paris}
  rules: [{rule: sequential, column: at, step: 1h}]
  expect: [{status: fail, failed: 1}]
- case: one long range overlaps two later ones
  data: {lo: [0, 2, 5, 10], hi: [10, 3, 6, 12]}
  rules: [{rule: no_overlap, lower: lo, upper: hi}]
  expect: [{status: fail, failed: 2}]
- case: functional dependency
  data: {zip: [a, a, b, b], city: [X, Y, Z, Z]}
  rules: [{rule: functional_dependency, columns: [zip], determines: [city]}]
  expect: [{evaluated: 4, failed: 2}]
- case: a window relative to another column
  data:
    ordered: ["2026-01-01T00:00:00", "2026-01-01T00:00:00", "2026-01-01T00:00:00"]
    shipped: ["2026-01-03T00:00:00", "2026-01-03T00:00:01", "2025-12-31T23:00:00"]
  types: {ordered: timestamp, shipped: timestamp}
  rules: [{rule: time_window, column: shipped, relative_to: ordered, start: 0d, end: 2d}]
  expect: [{evaluated: 3, failed: 2}]
- case: nested elements against their parent
  data:
    parent:
      - {age: 40, children: [{age: 10}]}
      - {age: 35, children: [{age: 7}, {age: 36}, {age: 50}]}
      - {age: 30, children: []}
  not_on: [postgresql]
  rules: [{rule: compare, column: parent.age, op: ">", other: "parent.children[*].age"}]
  expect: [{evaluated: 4, failed: 2}]
  report: {row_count: 3, bad_row_count: 1}
- case: every group must pass
  data: {g: [a, a, a, a, b, b], x: [1, 1, 1, 1, 1, null]}
  rules:
    - {rule: not_null, column: x, min_pass_rate: 0.8}
    - {rule: not_null, name: per_group, column: x, min_pass_rate: 0.8, group_by: [g]}
    - {rule: row_count, min: 1, group_by: [g], expected_groups: [a, b, c]}
  expect: [{status: pass}, {status: fail}, {status: fail}]
- case: reconcile with a source
  data: {amount: [10, 20, 30]}
  refs: {source: {amount: [10, 20, 30, 40]}}
  rules:
    - {rule: reconcile, name: rows, ref: source, metric: {rule: row_count}, as: ratio, min: 0.9}
    - {rule: reconcile, name: total, ref: source, metric: {rule: sum, column: amount}, as: percent, min: -50}
  expect: [{status: fail, value: 0.75}, {status: pass, value: -40.0}]
- case: a query for bad rows
  data: {id: [1, 2, 3], total: [5, 6, 7]}
  refs: {lines: {id: [1, 1, 2, 3], amount: [2, 3, 6, 1]}}
  rules:
    - rule: query
      name: totals
      sql: SELECT d.id FROM data d JOIN lines l ON d.id = l.id GROUP BY d.id, d.total HAVING sum(l.amount) <> d.total
  expect: [{status: fail, failed: 1}]
- case: for_each gives a result a column
  data: {amt_a: [1, -1], amt_b: [1, 1], other: [-1, -1]}
  rules: [{rule: in_range, for_each: ["amt_*"], min: 0}]
  expect: [{columns: [amt_a], failed: 1}, {columns: [amt_b], status: pass}, {rule: not_empty}]
- case: the budget counts a row once
  data: {a: [null, 1, 1, 1, 1], b: [null, 1, 1, 1, 1]}
  suite: {max_bad_rate: 0.2}
  rules: [{rule: not_null, column: a}, {rule: not_null, column: b}]
  report: {blocked: false, bad_row_count: 1}
- case: the budget adds up across rules
  data: {a: [null, 1, 1, 1, 1], b: [1, null, 1, 1, 1]}
  suite: {max_bad_rate: 0.2}
  rules: [{rule: not_null, column: a}, {rule: not_null, column: b}]
  report: {blocked: true, status: fail, bad_row_count: 2}
