# How columns are named and found.
# The format is described in dq_ops/conformance/case.py.
- case: for_each gives a result a column
  data: {amt_a: [1, -1], amt_b: [1, 1], other: [-1, -1]}
  rules: [{rule: in_range, for_each: ["amt_*"], min: 0}]
  expect: [{columns: [amt_a], failed: 1}, {columns: [amt_b], status: pass}, {rule: not_empty}]
- case: awkward column names
  data: {net.kg: [1, -1], unit cost: [1, 1], "a`b\"c": [null, 1], select: [1, 2]}
  rules:
    - {rule: in_range, column: net.kg, min: 0}
    - {rule: expression, sql: '"unit cost" > "net.kg"'}
    - {rule: not_null, column: "a`b\"c"}
    - {rule: unique, column: select}
  expect: [{failed: 1}, {failed: 1}, {failed: 1}, {status: pass}]
- case: values stay text
  data: {x: ["O'Neil", "a\\b", "${env:HOME}", "'; --", other]}
  rules: [{rule: in_set, column: x, values: ["O'Neil", "a\\b", "${env:HOME}", "'; --"]}]
  expect: [{status: fail, evaluated: 5, failed: 1}]
- case: columns that differ only in case
  data: {a: [1, 1], A: [1, null], " b ": [null, 2]}
  rules: [{rule: not_null, column: a}, {rule: not_null, column: A}, {rule: not_null, column: B}]
  expect: [{failed: 0}, {failed: 1}, {failed: 1}]
- case: a missing column resolves to nothing else
  data: {x: [1]}
  rules:
    - {rule: expression, sql: t IS NOT NULL}
    - {rule: expression, sql: data IS NOT NULL}
    - {rule: expression, sql: c0 IS NOT NULL}
    - {rule: expression, sql: '"current_date" IS NOT NULL'}
    - {rule: expression, sql: '"status" IS NOT NULL'}
  expect: [{status: error}, {status: error}, {status: error}, {status: error}, {status: error}]
