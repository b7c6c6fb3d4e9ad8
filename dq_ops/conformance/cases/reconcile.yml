# The rules of dq_ops/rules/reconcile.py.
# The format is described in dq_ops/conformance/case.py.
- case: reconcile with a source
  data: {amount: [10, 20, 30]}
  refs: {source: {amount: [10, 20, 30, 40]}}
  rules:
    - {rule: reconcile, name: rows, ref: source, metric: {rule: row_count}, as: ratio, min: 0.9}
    - {rule: reconcile, name: total, ref: source, metric: {rule: sum, column: amount}, as: percent, min: -50}
  expect: [{status: fail, value: 0.75}, {status: pass, value: -40.0}]
- case: reconcile by group, and against zero
  data: {g: [a, a, b], x: [1, 2, 5]}
  refs: {r: {g: [a, b, c], x: [3, 4, -7]}}
  rules:
    - {rule: reconcile, ref: r, metric: {rule: sum, column: x}, min: 0}
    - {rule: reconcile, ref: r, metric: {rule: sum, column: x}, as: difference, equals: 0, group_by: g}
    - {rule: reconcile, ref: r, metric: {rule: row_count}, min: 1, group_by: g}
    - {rule: reconcile, ref: r, metric: {rule: mean, column: x, where: g = 'a'}, ref_metric: {rule: min_value, column: x}, as: percent, min: 0}
  expect:
    - {status: fail, value: null}
    - {status: fail, message: "2 of 3 groups failed; in the worst, sum_x against r, as a difference, is 1"}
    - {groups: [{group: {g: c}, absent: false, value: 0.0, evaluated: null, failed: null}]}
    - {value: 121.42857142857143}
- case: an allowed empty table is still reconciled
  data: {x: []}
  types: {x: int64}
  refs: {r: {x: [1]}}
  suite: {allow_empty: true}
  rules: [{rule: equals_ref, ref: r}, {rule: reconcile, ref: r, metric: {rule: row_count}, min: 1}, {rule: not_null, column: typo}]
  expect: [{status: fail, failed: 1}, {status: fail}, {status: error}]
