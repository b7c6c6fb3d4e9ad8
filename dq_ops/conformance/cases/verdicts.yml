# From results to a verdict: thresholds, warnings, broken rules, empty tables and the bad-row budget.
# The format is described in dq_ops/conformance/case.py.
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
- case: an empty table blocks
  data: {x: []}
  types: {x: int64}
  rules: [{rule: not_null, column: x}]
  expect: [{status: skip}, {rule: not_empty, status: fail}]
  report: {blocked: true, status: fail, row_count: 0}
- case: an empty table where that is allowed
  data: {x: []}
  types: {x: int64}
  suite: {allow_empty: true}
  rules: [{rule: mean, column: x, min: 1}, {rule: row_count, where: "x = 3", equals: 0}]
  expect: [{status: skip}, {status: pass, value: 0}]
  report: {blocked: false}
- case: a pass rate exactly at the threshold passes
  data: {x: [1, 1, 1, 1, 1, 1, 1, null, null, null]}
  rules: [{rule: not_null, column: x, min_pass_rate: 0.7}, {rule: not_null, name: stricter, column: x, max_failed: 2}]
  expect: [{status: pass, failed: 3, value: 0.7}, {status: fail, name: stricter}]
- case: a broken rule blocks and spoils no other
  data: {x: [1, 2]}
  rules: [{rule: not_null, column: x}, {rule: not_null, column: current_date}, {rule: in_range, column: x, max: 1, severity: warn}]
  expect: [{status: pass}, {status: error}, {status: fail, failed: 1}]
  report: {status: error, blocked: true}
- case: a warning does not block
  data: {x: [1, null]}
  rules: [{rule: not_null, column: x, severity: warn}]
  report: {status: warn, blocked: false, bad_row_count: 0}
- case: the budget yields to a rule's own threshold
  data: {a: [null, 1, 1, 1], b: [null, 1, 1, 1], c: [1, 1, 1, 1]}
  suite: {max_bad_rate: 0.25}
  rules: [{rule: not_null, column: a}, {rule: not_null, column: b, max_failed: 0}, {rule: not_null, for_each: ["z*"]}]
  expect: [{status: pass, failed: 1}, {status: fail}, {status: error}, {rule: not_empty}, {rule: bad_rate, status: pass, value: 0.25}]
- case: when every rule is skipped the report warns
  data: {x: [null]}
  rules: [{rule: in_range, column: x, min: 0}, {rule: unique, column: x}, {rule: time_window, column: x, end: 0d}]
  report: {status: warn, blocked: false}
