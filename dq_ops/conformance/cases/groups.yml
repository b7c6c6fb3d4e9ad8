# Rules with `group_by`.
# The format is described in dq_ops/conformance/case.py.
- case: every group must pass
  data: {g: [a, a, a, a, b, b], x: [1, 1, 1, 1, 1, null]}
  rules:
    - {rule: not_null, column: x, min_pass_rate: 0.8}
    - {rule: not_null, name: per_group, column: x, min_pass_rate: 0.8, group_by: [g]}
    - {rule: row_count, min: 1, group_by: [g], expected_groups: [a, b, c]}
  expect: [{status: pass}, {status: fail}, {status: fail}]
- case: the worst groups, missing among them
  data: {g: [a, a, b, b, null, c], x: [1, null, null, null, null, 9]}
  rules:
    - {rule: not_null, column: x, group_by: g, min_pass_rate: 0.5, expected_groups: [a, z]}
    - {rule: mean, column: x, group_by: g, max: 5, where: x IS NOT NULL}
    - {rule: distinct_count, column: x, group_by: g, min: 1}
    - {rule: unique, column: g, group_by: x}
    - {rule: row_count, group_by: g, where: x = 100, equals: 0}
  expect:
    - status: fail
      evaluated: 6
      failed: 4
      groups:
        - {group: {g: z}, absent: true, value: null, evaluated: null, failed: null}
        - {group: {g: b}, absent: false, value: 0.0, evaluated: 2, failed: 2}
        - {group: {g: null}, absent: false, value: 0.0, evaluated: 1, failed: 1}
    - {status: fail, value: 9.0, groups: [{group: {g: c}, absent: false, value: 9.0, evaluated: null, failed: null}]}
    - {status: fail, message: "2 of 4 groups failed; in the worst, distinct count is 0"}
    - {failed: 2}
    - {status: pass}
- case: windows and aggregates stay inside their group and their where
  data: {g: [a, a, a, b, b, b], t: [1, 2, 3, 1, 2, 4], x: [1, 9, 3, 300, 200, 100]}
  rules:
    - {rule: monotonic, column: x, order_by: t, group_by: g}
    - {rule: monotonic, name: skipping, column: x, order_by: t, where: g = 'a' AND t != 2}
    - {rule: monotonic, name: falling, column: x, order_by: t, group_by: g, direction: decreasing}
    - {rule: sequential, column: t, group_by: g}
    - {rule: expression, sql: x <= avg(x), group_by: g}
    - {rule: z_score, column: x, max: 1, group_by: g}
  expect: [{failed: 3}, {evaluated: 2, failed: 0}, {failed: 1}, {failed: 1}, {failed: 2}, {failed: 1}]
- case: each group of huge numbers has its own scale
  data: {g: [a, a, a, a, b, b, b, b], x: [1.0e+200, 1.0e+200, 1.0e+200, 9.0e+200, 1.0, 1.0, 1.0, 9.0]}
  rules: [{rule: z_score, column: x, max: 1.4, group_by: g}, {rule: stddev, column: x, min: 5, group_by: g}]
  expect: [{failed: 2}, {status: fail, value: 4.0}]
