- case: a pass rate is of the evaluated rows
  data: {x: [1, 2, 3, 50, null], g: [a, a, b, b, c]}
  rules:
    - {rule: pass_rate, name: enough, of: {rule: in_range, column: x, max: 10}, equals: 0.75}
    - {rule: pass_rate, name: too_few, of: {rule: in_range, column: x, max: 10}, min: 0.8}
    - {rule: pass_rate, name: of_all, of: {rule: not_null, column: x}, equals: 0.8}
    - {rule: pass_rate, name: selected, of: {rule: in_range, column: x, max: 10}, where: "g = 'b'", equals: 0.5}
    - {rule: pass_rate, name: grouped, of: {rule: in_range, column: x, max: 10}, group_by: g, min: 0.6, on_empty: skip}
    - {rule: pass_rate, name: none, of: {rule: in_range, column: x, max: 10}, where: "g = 'c'", min: 0.5}
    - {rule: pass_rate, name: skipped, of: {rule: in_range, column: x, max: 10}, where: "g = 'c'", min: 0.5, on_empty: skip}
  expect:
    - {status: pass}
    - {status: fail, value: 0.75}
    - {status: pass}
    - {status: pass}
    - {status: fail, value: 0.5}
    - {status: fail}
    - {status: skip}
