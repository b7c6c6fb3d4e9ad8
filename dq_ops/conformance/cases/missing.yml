# The rules of dq_ops/rules/missing.py.
# The format is described in dq_ops/conformance/case.py.
- case: a column of nulls
  data: {x: [null, null, null]}
  types: {x: int64}
  rules: [{rule: not_null, column: x}, {rule: in_range, column: x, min: 0}, {rule: mean, column: x, min: -5}]
  expect: [{status: fail, failed: 3}, {status: skip, evaluated: 0}, {status: fail, value: null}]
- case: rows are counted, not cells
  data: {a: [null, 2, 3], b: [1, null, 3]}
  rules: [{rule: not_null, columns: [a, b]}, {rule: not_null, name: either, columns: [a, b], require: any}]
  expect: [{status: fail, evaluated: 3, failed: 2}, {status: pass}]
- case: missing values by token and by pattern
  data: {x: [NA, "-999", "-999.0", n/a, "5", " ", null], n: [-999, 1, 1, 1, 1, 1, 1]}
  suite: {missing_values: [NA, -999], missing_pattern: "(?i)N/A"}
  rules:
    - {rule: not_null, column: x}
    - {rule: not_blank, column: x}
    - {rule: is_null, column: n}
    - {rule: not_null, name: own, column: x, missing_values: ["5"]}
    - {rule: expression, sql: x IS NOT NULL}
    - {rule: has_values, column: x}
    - {rule: has_values, name: none, column: x, where: n IS NULL}
  expect: [{failed: 5}, {failed: 6}, {failed: 6}, {failed: 3}, {failed: 5}, {status: pass, value: 2}, {status: fail, value: 0}]
