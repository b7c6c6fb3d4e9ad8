# Where a rule's failures gather.
# The format is described in dq_ops/conformance/case.py.
- case: a breakdown names the pair of values that all failures have
  data:
    carrier: [DL, DL, UA, UA, DL, DL, UA, UA, DL, DL, UA, UA, DL, DL, UA, UA, DL, DL, UA, UA, DL, DL, UA, UA, DL, DL, UA, UA, DL, DL, UA, UA]
    gate: [1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2]
    plan: [CANARY, b, b, b, CANARY, b, b, b, CANARY, b, b, b, CANARY, b, b, b, CANARY, b, b, b, CANARY, b, b, b, CANARY, b, b, b, CANARY, b, b, b]
    x: [0, 5, 5, 5, 0, 5, 5, 5, 0, 5, 5, 5, 0, 5, 5, 5, 0, 5, 5, 5, 0, 5, 5, 5, 0, 5, 5, 5, 0, 5, 5, 5]
    y: [0, 0, 0, 0, 0, 0, 0, 0, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5]
  suite: {breakdown: [carrier, gate, plan], sensitive: [plan]}
  rules: [{rule: in_range, column: x, min: 1}, {rule: in_range, column: y, min: 1}]
  expect:
    - {failed: 8, breakdown: [{segment: {carrier: DL, gate: 1}, failed: 8, evaluated: 8}]}
    - {failed: 8, breakdown: null}
  absent: [CANARY]
- case: a breakdown chooses its columns, and a missing value is a segment
  data:
    shop: [null, a, null, b, null, a, null, b, null, a, null, b, null, a, null, b, null, a, null, b, null, a, null, b]
    id: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24]
    x: [0, 5, 0, 5, 0, 5, 0, 5, 0, 5, 0, 5, 0, 5, 0, 5, 0, 5, 0, 5, 0, 5, 5, 5]
  suite: {breakdown: auto}
  rules: [{rule: in_range, column: x, min: 1}]
  expect: [{failed: 11, breakdown: [{segment: {shop: null}, failed: 11, evaluated: 12}]}]
- case: a breakdown tells text apart by its case and its spaces
  data:
    shop: [o'k, O'K, o'k, "o'k ", o'k, O'K, o'k, "o'k ", o'k, O'K, o'k, "o'k ", o'k, O'K, o'k, "o'k ", o'k, O'K, o'k, "o'k "]
    x: [0, 5, 0, 5, 0, 5, 0, 5, 0, 5, 0, 5, 0, 5, 0, 5, 0, 5, 0, 5]
  suite: {breakdown: [shop]}
  rules: [{rule: in_range, column: x, min: 1}]
  expect: [{failed: 10, breakdown: [{segment: {shop: o'k}, failed: 10, evaluated: 10}]}]
- case: a breakdown by a column that is not there leaves the verdict alone
  data: {x: [0, 5]}
  suite: {breakdown: [shop]}
  rules: [{rule: in_range, column: x, min: 1, severity: warn}]
  expect: [{status: fail, failed: 1, breakdown: null}]
  report: {status: warn}
