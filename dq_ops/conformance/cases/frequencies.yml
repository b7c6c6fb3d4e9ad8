# The rules of dq_ops/rules/frequencies.py.
# The format is described in dq_ops/conformance/case.py.
- case: the three ratios of distinct values
  data: {x: [a, a, b, c, null]}
  rules:
    - {rule: distinctness, column: x, min: 0}
    - {rule: uniqueness, column: x, min: 0}
    - {rule: unique_value_ratio, column: x, min: 0}
    - {rule: entropy, column: x, min: 0}
    - {rule: value_share, column: x, values: [a], min: 0}
  expect: [{value: 0.75}, {value: 0.5}, {value: 0.6666666666666666}, {value: 1.0397207708399179}, {value: 0.5}]
- case: mutual information
  data: {a: [x, x, y, y], b: [p, p, q, q]}
  rules: [{rule: mutual_information, columns: [a, b], min: 0}]
  expect: [{value: 0.6931471805599453}]
- case: sets of values and tied modes
  data: {x: [a, a, b, b, c, null, null, null]}
  rules:
    - {rule: distinct_values, column: x, contains: [a, c]}
    - {rule: distinct_values, name: only, column: x, exactly: [a, b, z]}
    - {rule: most_common, column: x, values: [a, b]}
    - {rule: most_common, name: tied, column: x, values: [a]}
    - {rule: distinct_count, column: x, approx: true, equals: 3}
    - {rule: column_count, equals: 1}
  expect: [{status: pass}, {status: fail, value: 2, samples: [{x: c}]}, {status: pass}, {status: fail, samples: [{x: b}]}, {status: pass}, {status: pass}]
- case: distinct keys and NOT IN with nulls
  data: {a: [1, 1, 2, null], b: [null, null, 1, null]}
  refs: {r: {a: [1, null]}}
  rules:
    - {rule: distinct_count, columns: [a, b], equals: 2}
    - {rule: query, sql: SELECT a FROM data WHERE a NOT IN (SELECT a FROM r)}
    - {rule: expression, sql: "a NOT IN (2, NULL)"}
    - {rule: foreign_key, column: a, ref: r}
  expect: [{status: pass}, {failed: 1, samples: [{a: 2}]}, {evaluated: 3, failed: 1}, {failed: 1}]
